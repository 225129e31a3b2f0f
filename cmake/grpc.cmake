# Finds Protocol Buffers, and gives gRPC as the target remora_grpc unless the build is small.
#
# Releases that come with CMake packages are found through those. They depend on most of Abseil,
# which CMake's own FindProtobuf does not link and which pkgconf 1.8 takes many minutes to resolve. Debian
# and Ubuntu have no such package for Protocol Buffers.
find_package(Protobuf CONFIG QUIET)
set(protobuf_has_package ${Protobuf_FOUND})
if(NOT protobuf_has_package)
  find_package(Protobuf MODULE REQUIRED)
endif()
if(NOT TARGET protobuf::protoc)  # A cross build runs this machine's.
  find_program(REMORA_PROTOC protoc REQUIRED)
  add_executable(protobuf::protoc IMPORTED)
  set_target_properties(protobuf::protoc PROPERTIES IMPORTED_LOCATION ${REMORA_PROTOC})
endif()
if(REMORA_SMALL)
  return()
endif()

add_library(remora_grpc INTERFACE)
if(protobuf_has_package)
  find_package(gRPC CONFIG REQUIRED)
  target_link_libraries(remora_grpc INTERFACE gRPC::grpc++)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
  target_link_libraries(remora_grpc INTERFACE PkgConfig::grpc)
endif()
find_program(REMORA_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
