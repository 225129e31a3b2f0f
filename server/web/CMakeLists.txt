find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)

# Of server/rpc it uses only headers: what a transport implements, and where it listens.
remora_library(remora_web_port
  SOURCES byte_stream.cc call_socket.cc connection.cc guard.cc json.cc page.cc site.cc
          web_server.cc
  PUBLIC absl::statusor
  PRIVATE remora_digest remora_host remora_memory remora_messages remora_wording absl::strings
          Boost::headers OpenSSL::SSL ZLIB::ZLIB)
# Asio and Beast take longer to compile at higher levels, and their time goes to system calls.
set_source_files_properties(byte_stream.cc connection.cc web_server.cc
  PROPERTIES COMPILE_OPTIONS -O1)
