set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS remora/v1/*.proto)
foreach(proto IN LISTS protos)
  cmake_path(GET proto STEM name)
  set(outputs ${generated}/remora/v1/${name}.pb.cc ${generated}/remora/v1/${name}.pb.h)
  list(APPEND messages ${outputs})
  set(plugin)
  if(name STREQUAL service AND NOT REMORA_SMALL)
    set(stubs ${generated}/remora/v1/service.grpc.pb.cc ${generated}/remora/v1/service.grpc.pb.h)
    list(APPEND outputs ${stubs})
    set(plugin --grpc_out=${generated} --plugin=protoc-gen-grpc=${REMORA_GRPC_PLUGIN})
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${plugin} ${proto}
    DEPENDS ${protos}
    VERBATIM)
endforeach()

# Every message, with no gRPC: #include "remora/v1/NAME.pb.h".
remora_library(remora_messages SOURCES ${messages} PUBLIC protobuf::libprotobuf)
target_include_directories(remora_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
remora_gcc_options(remora_messages PRIVATE -O1 -w)
set_target_properties(remora_messages PROPERTIES UNITY_BUILD OFF)  # protoc reuses static names.

# The service's stubs: #include "remora/v1/service.grpc.pb.h".
if(stubs)
  remora_library(remora_service SOURCES ${stubs} PUBLIC remora_messages remora_grpc)
  remora_gcc_options(remora_service PRIVATE -O1 -w)
endif()

add_subdirectory(codec)
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # All that has a thread_local links the codec.
  target_sources(remora_codec PRIVATE mingw/thread_exit.cc)
  set_property(SOURCE mingw/thread_exit.cc TARGET_DIRECTORY remora_codec
    PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()
add_subdirectory(files)
add_subdirectory(digest)
add_subdirectory(rig)
add_subdirectory(sky)
add_subdirectory(wording)
if(REMORA_SERVER OR REMORA_TOOLS)
  add_subdirectory(token)
endif()
