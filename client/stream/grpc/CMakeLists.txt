remora_library(remora_grpc_carrier
  SOURCES grpc_channel.cc grpc_connection.cc grpc_transport.cc
  PRIVATE remora_carrier_base remora_grpc protobuf::libprotobuf absl::strings)
