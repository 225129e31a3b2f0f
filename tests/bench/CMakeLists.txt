find_package(benchmark CONFIG REQUIRED)
find_package(embree CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# A saved truth is keyed by the path tracer's source. Whole folders are hashed, since a file too
# many only costs tracing again, and a file too few lets a stale truth through.
file(GLOB_RECURSE tracer_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels/*
  ${PROJECT_SOURCE_DIR}/proto/sky/*
  ${PROJECT_SOURCE_DIR}/server/scene/images.*
  ${PROJECT_SOURCE_DIR}/server/world/*
  ${PROJECT_SOURCE_DIR}/shaders/*
  ${PROJECT_SOURCE_DIR}/tests/support/path_tracer.*)
list(APPEND tracer_sources ${CMAKE_CURRENT_SOURCE_DIR}/ground_truth.cc)
set(tracer_hash ${CMAKE_CURRENT_BINARY_DIR}/tracer_source_hash.inc)
add_custom_command(
  OUTPUT ${tracer_hash}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${tracer_hash} "-DSOURCES=${tracer_sources}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/hash_sources.cmake
  DEPENDS ${tracer_sources} hash_sources.cmake
  VERBATIM)

# What bench_test tests: the truth, the check against the goals, and the worker process.
remora_library(remora_bench_method
  SOURCES check.cc ground_truth.cc smooth_normals.cc truth_store.cc view_points.cc worker.cc
          ${tracer_hash}
  PUBLIC remora_test_world
  PRIVATE embree remora_cache_file remora_digest remora_kernels remora_scene_edit absl::strings
          nlohmann_json::nlohmann_json)
target_compile_definitions(remora_bench_method PRIVATE REMORA_EMBREE=${embree_VERSION_MAJOR})
target_include_directories(remora_bench_method PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

remora_test(bench_test
  SOURCES check_test.cc ground_truth_test.cc worker_test.cc
  LIBRARIES remora_bench_method)

add_executable(remora-bench
  busy_hall.cc hall.cc harness.cc main.cc player.cc table_reader.cc timed_world.cc
  public_mesh.cc troublemakers.cc vulkan_tracer.cc world_mirror.cc
  content_bench.cc day_bench.cc host_mirror_bench.cc neighbour_bench.cc saving_bench.cc
  bake_bench.cc client_bench.cc crowd_bench.cc instance_bench.cc light_bench.cc load_bench.cc
  motion_bench.cc queue_bench.cc ray_bench.cc reflection_bench.cc simplified_bench.cc
  stream_bench.cc view_bench.cc)
target_link_libraries(remora-bench PRIVATE
  remora_bench_method remora_client_harness remora_codec remora_kernels remora_preview
  remora_scene_edit remora_test_glb remora_test_stream absl::cleanup absl::flat_hash_map
  absl::strings benchmark::benchmark meshoptimizer::meshoptimizer nlohmann_json::nlohmann_json)
remora_shaders(remora-bench
  cast.rchit cast.rgen cast.rmiss client_shade.comp reflection_shade.comp
  ${PROJECT_SOURCE_DIR}/client/mirror/light_meter.comp)
add_dependencies(remora-bench remora-bake remora-server remora_cli)

# What is measured lies in the libraries.
foreach(target remora_bench_method remora-bench)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
endforeach()

if(CMAKE_CUDA_COMPILER)
  target_sources(remora-bench PRIVATE table_bench.cu)
  target_link_libraries(remora-bench PRIVATE CUDA::cudart_static)
else()
  target_sources(remora-bench PRIVATE no_table_bench.cc)
endif()
