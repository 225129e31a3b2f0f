# The protocol, with no gRPC and no thread.
remora_library(remora_session_machine
  SOURCES change_queue.cc outbox.cc pager.cc probe_replica.cc replica.cc request_queue.cc
          session_machine.cc
  PUBLIC remora_cache_file remora_reflect
  PRIVATE absl::flat_hash_set absl::strings)

remora_library(remora_client_stream
  SOURCES call_runner.cc connection.cc grpc_channel.cc grpc_transport.cc miss_rays.cc proxy.cc
          session.cc
  PUBLIC remora_session_machine absl::flat_hash_set absl::function_ref
  PRIVATE absl::random_random absl::strings remora_grpc Threads::Threads)
