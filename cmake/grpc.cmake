# Finds Protocol Buffers, and gives gRPC as the target remora_grpc.
#
# Releases that come with CMake packages are found through those. They depend on most of Abseil,
# which CMake's own FindProtobuf does not link and which pkgconf 1.8 takes many minutes to resolve. Debian
# and Ubuntu have no such package for Protocol Buffers.
add_library(remora_grpc INTERFACE)
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND)
  find_package(gRPC CONFIG REQUIRED)
  target_link_libraries(remora_grpc INTERFACE gRPC::grpc++)
else()
  find_package(Protobuf MODULE REQUIRED)
  pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
  target_link_libraries(remora_grpc INTERFACE PkgConfig::grpc)
endif()
find_program(REMORA_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
