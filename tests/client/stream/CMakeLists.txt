find_package(nlohmann_json CONFIG REQUIRED)

remora_test(session_test SOURCES session_test.cc LIBRARIES remora_test_glb remora_test_stream)
add_dependencies(session_test remora-server remora_cli)
remora_websocket_test(session_websocket_test session_test)

remora_test(session_machine_test
  SOURCES change_queue_test.cc session_machine_test.cc
  LIBRARIES remora_session_machine remora_test_cells)
