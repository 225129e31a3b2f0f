find_package(OpenSSL REQUIRED)

# What only the WebSocket has. The programs named *_websocket_test cover what it shares with gRPC.
remora_test(websocket_test
  SOURCES ../../server/rpc/fixture.cc ../../server/uptime/running_server.cc
          ../../server/uptime/sockets.cc calls_test.cc fake_names.cc opening_test.cc
          socket_fixture.cc
  LIBRARIES remora_client_edits remora_rpc remora_test_stream OpenSSL::Crypto ${CMAKE_DL_LIBS})
set_target_properties(websocket_test PROPERTIES REMORA_CARRIER remora_websocket_carrier)
add_dependencies(websocket_test remora-server)

# The tests that need only the public API, with the file that `./run small` made as their client.
# tests/hosts/small/run builds and runs it.
set(REMORA_SMALL_LIBRARY ${PROJECT_SOURCE_DIR}/build-small/linux/remora-small/lib/libremora-small.so
  CACHE FILEPATH "The small library that small_library_suite tests")
remora_objects_of(api client_test api_test c_caller)
remora_objects_of(edits live_edits_test
  c_game command_test content_test limits_test players_test queue_test reference_test)
add_executable(small_library_suite EXCLUDE_FROM_ALL ${api} ${edits} ../../support/over_websocket.cc)
target_link_libraries(small_library_suite
  PRIVATE ${REMORA_SMALL_LIBRARY} remora_test_glb remora_test_stream remora_token absl::strings
          GTest::gmock_main)
# One of them also makes calls of its own.
set_target_properties(small_library_suite PROPERTIES REMORA_CARRIER remora_websocket_carrier)
add_dependencies(small_library_suite remora-server remora-websocket)
