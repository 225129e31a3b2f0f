remora_library(remora_world
  SOURCES device_cache.cc device_scene.cc geometry.cc interests.cc lighting.cc tick_planner.cc
          work_queues.cc world.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE remora_kernels absl::flat_hash_map absl::strings)
