find_package(tomlplusplus CONFIG REQUIRED)
find_library(REMORA_GRPC_REFLECTION grpc++_reflection REQUIRED)
find_path(REMORA_GRPC_PROTOS grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)

# gRPC serves health checks without their descriptors, which reflection needs to describe them.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(health ${generated}/grpc/health/v1/health.pb.cc ${generated}/grpc/health/v1/health.pb.h)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${health}
  COMMAND protobuf::protoc -I${REMORA_GRPC_PROTOS} --cpp_out=${generated} grpc/health/v1/health.proto
  VERBATIM)
remora_library(remora_health_messages SOURCES ${health} PUBLIC protobuf::libprotobuf)
target_include_directories(remora_health_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_compile_options(remora_health_messages PRIVATE -O1 -w)

remora_library(remora_rpc
  SOURCES admission.cc asset_receiver.cc certificate.cc endpoint.cc gate.cc grpc_entrance.cc
          grpc_log.cc keyring.cc listener.cc server.cc server_call.cc service.cc
          service_entrance.cc streams.cc
  PUBLIC remora_digest remora_host remora_token
  PRIVATE remora_health_messages remora_memory remora_service ${REMORA_GRPC_REFLECTION}
          absl::strings absl::synchronization OpenSSL::SSL remora_web_port remora_wording
          tomlplusplus::tomlplusplus)

# From this release on, gRPC writes to Abseil's log instead of its own.
if(gRPC_VERSION VERSION_GREATER_EQUAL 1.65)
  set_source_files_properties(grpc_log.cc PROPERTIES COMPILE_DEFINITIONS REMORA_GRPC_LOGS_TO_ABSEIL)
  target_link_libraries(remora_rpc PRIVATE absl::log_globals absl::log_initialize
                                           absl::log_sink_registry)
endif()
