find_package(TBB CONFIG REQUIRED)

remora_library(remora_baker
  SOURCES baker.cc darkness.cc hidden.cc plan.cc quality.cc reach.cc reflections.cc sites.cc store.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set remora_cache_file remora_scene_edit remora_world
  PRIVATE remora_kernels TBB::tbb absl::str_format absl::strings)

find_package(CLI11 CONFIG REQUIRED)
add_executable(remora-bake bake_flags.cc main.cc)
target_compile_definitions(remora-bake PRIVATE REMORA_VERSION="${PROJECT_VERSION}")
target_compile_options(remora-bake PRIVATE -O0)
target_link_libraries(remora-bake
  PRIVATE remora_baker remora_scene_flags remora_wording absl::str_format CLI11::CLI11)
