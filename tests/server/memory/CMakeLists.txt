remora_test(memory_test
  SOURCES budget_test.cc device_test.cc growth.cc scene_test.cc served_test.cc ../rpc/fixture.cc
  LIBRARIES remora_client_stream remora_kernels remora_rpc remora_test_glb)
add_dependencies(memory_test remora-server remora_cli)
if(REMORA_SANITIZE)
  target_compile_definitions(memory_test PRIVATE REMORA_SANITIZED)
endif()
