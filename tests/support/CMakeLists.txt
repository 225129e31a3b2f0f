remora_library(remora_test_support
  SOURCES paths.cc server_process.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE absl::strings)
