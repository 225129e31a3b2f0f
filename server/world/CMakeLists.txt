find_package(TBB CONFIG REQUIRED)

remora_library(remora_world
  SOURCES device_cache.cc device_materials.cc device_scene.cc edit_checker.cc focus_finder.cc
          geometry.cc glows.cc interests.cc lamp_tree.cc light_tree.cc lighting.cc placement.cc
          settling.cc tick_planner.cc trees.cc work_queues.cc world.cc
          direct_meter.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE remora_kernels remora_scene remora_sky absl::flat_hash_map absl::strings TBB::tbb)
