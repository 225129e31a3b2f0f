remora_test(server_test
  SOURCES access_test.cc cache_test.cc commands_test.cc fixture.cc host_test.cc operation_test.cc
          roster_test.cc soak_test.cc
  LIBRARIES remora_client_stream remora_rpc)
add_dependencies(server_test remora-server remora_cli)
remora_websocket_test(server_websocket_test server_test access_test commands_test fixture)

if(REMORA_SANITIZE STREQUAL thread)
  # Protobuf's headers would give a map another layout than its library has.
  set_source_files_properties(operation_test.cc PROPERTIES COMPILE_OPTIONS -U__SANITIZE_THREAD__)
endif()
