remora_library(remora_cache_file
  SOURCES cache_file.cc probe_pages.cc system_files_posix.cc system_files_windows.cc
  PUBLIC remora_codec remora_probe_codec
  PRIVATE absl::random_random absl::strings xxHash::xxhash remora_wording)

if(REMORA_SERVER OR REMORA_TOOLS OR REMORA_SMALL_PROGRAMS)
  find_package(nlohmann_json CONFIG REQUIRED)
  remora_library(remora_edits_file
    SOURCES edits_file.cc
    PUBLIC remora_messages absl::statusor
    PRIVATE absl::strings nlohmann_json::nlohmann_json remora_wording)
endif()
