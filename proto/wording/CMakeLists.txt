find_path(REMORA_UTF8_INCLUDE_DIR utf8cpp/utf8.h REQUIRED)
remora_library(remora_wording
  SOURCES printable.cc uri_escapes.cc wrong_kind.cc
  PUBLIC absl::status
  PRIVATE absl::str_format absl::strings)
target_include_directories(remora_wording SYSTEM PRIVATE ${REMORA_UTF8_INCLUDE_DIR})
