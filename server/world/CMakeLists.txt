find_package(TBB CONFIG REQUIRED)

remora_library(remora_world
  SOURCES built_tree.cc content_change.cc device_cache.cc device_materials.cc device_meshes.cc
          device_scene.cc direct_meter.cc edit_checker.cc emitter_tree.cc flat_rig.cc
          focus_finder.cc geometry.cc glow_sources.cc glows.cc interests.cc job_passes.cc
          lamp_tree.cc light_tree.cc lighting.cc merged_scene.cc placement.cc pooled_array.cc
          poser.cc preparations.cc settling.cc shares.cc tick_planner.cc trees.cc work_queues.cc
          device_glosses.cc picture_tracer.cc probe_choice.cc probe_keeper.cc probe_tracer.cc world.cc
          world_memory.cc
  PUBLIC remora_maths remora_probe_codec absl::statusor
  PRIVATE remora_kernels remora_memory remora_scene remora_sky absl::flat_hash_map
          absl::flat_hash_set absl::strings TBB::tbb)
