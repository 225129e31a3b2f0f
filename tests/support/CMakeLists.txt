remora_library(remora_test_support
  SOURCES paths.cc server_process.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE absl::strings)

find_package(nlohmann_json CONFIG REQUIRED)
remora_library(remora_test_glb SOURCES write_glb.cc PUBLIC nlohmann_json::nlohmann_json remora_scene)
remora_library(remora_test_world
  SOURCES accuracy.cc lit_world.cc path_tracer.cc walker.cc
  PUBLIC remora_world remora_scene remora_test_support
  PRIVATE remora_kernels absl::strings)

remora_library(remora_test_cells SOURCES sample_cells.cc PUBLIC remora_cache_file)
remora_library(remora_test_stream
  SOURCES loopback_proxy.cc stream_client.cc
  PUBLIC remora_client_stream remora_test_cells remora_test_support Threads::Threads)
