find_package(tomlplusplus CONFIG REQUIRED)
find_library(REMORA_GRPC_REFLECTION grpc++_reflection REQUIRED)

remora_library(remora_rpc
  SOURCES endpoint.cc gate.cc keyring.cc server.cc service.cc subscription.cc
  PUBLIC remora_host remora_token
  PRIVATE remora_service ${REMORA_GRPC_REFLECTION} absl::strings OpenSSL::SSL
          tomlplusplus::tomlplusplus)
