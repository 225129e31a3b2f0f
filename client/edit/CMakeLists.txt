find_path(REMORA_UTF8_INCLUDE_DIR utf8cpp/utf8.h REQUIRED)

# A client's edits and their order, with no thread.
remora_library(remora_client_edits
  SOURCES assets.cc batch.cc edit_machine.cc motion.cc motion_order.cc upload.cc
  PUBLIC remora_client_headers remora_client_stream absl::flat_hash_map
  PRIVATE remora_digest absl::strings)
target_include_directories(remora_client_edits SYSTEM PUBLIC ${REMORA_UTF8_INCLUDE_DIR})
