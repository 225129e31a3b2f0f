remora_test(uptime_test
  SOURCES ../rpc/fixture.cc certificate_test.cc crowd_test.cc proxy_test.cc revocation_test.cc
          running_server.cc sockets.cc stall_test.cc
  LIBRARIES remora_client_edits remora_grpc remora_rpc)
add_dependencies(uptime_test remora-server remora_cli)
