find_package(Boost 1.74 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

remora_library(remora_websocket_carrier
  SOURCES diagnosis.cc name_lookup.cc socket_pool.cc steps.cc system_roots.cc tcp_link.cc tls.cc
          web_call.cc web_connection.cc web_socket.cc web_transport.cc
  PRIVATE remora_carrier_base remora_wording absl::strings Boost::headers
          nlohmann_json::nlohmann_json OpenSSL::SSL protobuf::libprotobuf Threads::Threads
          ${CMAKE_DL_LIBS})

if(WIN32)
  target_link_libraries(remora_websocket_carrier PRIVATE crypt32 mswsock ws2_32)
  target_compile_definitions(remora_websocket_carrier
    PRIVATE BOOST_ALL_NO_LIB BOOST_SYSTEM_USE_UTF8)
endif()
# Its time goes to system calls, and its templates would take more room and longer to compile.
remora_gcc_options(remora_websocket_carrier PRIVATE -Os)
