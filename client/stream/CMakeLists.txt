# The protocol, with no gRPC and no thread.
remora_library(remora_session_machine
  SOURCES change_queue.cc outbox.cc pager.cc probe_replica.cc replica.cc request_queue.cc
          session_machine.cc
  PUBLIC remora_cache_file remora_reflect
  PRIVATE absl::flat_hash_set absl::strings)

# What the carriers have in common.
remora_library(remora_carrier_base
  SOURCES carrier.cc proxy.cc
  PUBLIC absl::statusor
  PRIVATE remora_wording absl::strings $<$<PLATFORM_ID:Windows>:ws2_32>)

remora_library(remora_client_stream
  SOURCES call_runner.cc connection.cc miss_rays.cc session.cc
  PUBLIC remora_carrier_base remora_session_machine absl::flat_hash_set absl::function_ref
  PRIVATE absl::random_random absl::strings Threads::Threads)

if(REMORA_SMALL)
  set(usual_carrier remora_websocket_carrier)
else()
  set(usual_carrier remora_grpc_carrier)
  add_subdirectory(grpc)
endif()
if(REMORA_SMALL OR (REMORA_TESTS AND REMORA_SERVER))
  add_subdirectory(websocket)
endif()

# A program or shared library may name another carrier in its property REMORA_CARRIER.
set(carrier $<TARGET_PROPERTY:REMORA_CARRIER>)
target_link_libraries(remora_client_stream
  INTERFACE $<IF:$<BOOL:${carrier}>,${carrier},${usual_carrier}>)
