find_package(nlohmann_json CONFIG REQUIRED)
remora_library(remora_token
  SOURCES token.cc
  PUBLIC absl::statusor absl::time
  PRIVATE remora_digest absl::strings nlohmann_json::nlohmann_json)
