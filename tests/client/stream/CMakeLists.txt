find_package(nlohmann_json CONFIG REQUIRED)

remora_test(session_test SOURCES session_test.cc LIBRARIES remora_test_glb remora_test_stream)
add_dependencies(session_test remora-server remora_cli)

remora_benchmark(
  SOURCES ../../bench/stream_bench.cc
  LIBRARIES nlohmann_json::nlohmann_json remora_test_stream remora_test_world)
add_dependencies(remora-bench remora-server remora_cli)
