remora_library(remora_test_support SOURCES paths.cc PUBLIC remora_maths absl::statusor)
