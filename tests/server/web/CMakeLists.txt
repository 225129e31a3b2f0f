find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)

remora_test(web_test
  SOURCES ../rpc/fixture.cc ../uptime/running_server.cc ../uptime/sockets.cc calls_test.cc
          guards_test.cc limits_test.cc links_test.cc web_client.cc web_fixture.cc
  LIBRARIES remora_client_edits remora_grpc remora_rpc remora_web_port Boost::headers OpenSSL::SSL
            ZLIB::ZLIB)
add_dependencies(web_test remora-server remora_cli)
