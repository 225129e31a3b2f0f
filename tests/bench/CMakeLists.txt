find_package(benchmark CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_executable(remora-bench
  bake_bench.cc client_bench.cc harness.cc light_bench.cc load_bench.cc ray_bench.cc stream_bench.cc
  view_bench.cc vulkan_tracer.cc)
target_link_libraries(remora-bench PRIVATE
  remora_client_harness remora_codec remora_kernels remora_preview remora_test_glb
  remora_test_stream remora_test_world absl::strings benchmark::benchmark
  meshoptimizer::meshoptimizer nlohmann_json::nlohmann_json)
# What is measured lies in the libraries.
target_compile_options(remora-bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
remora_shaders(remora-bench cast.rchit cast.rgen cast.rmiss client_shade.comp)
add_dependencies(remora-bench remora-bake remora-server remora_cli)

if(CMAKE_CUDA_COMPILER)
  target_sources(remora-bench PRIVATE table_bench.cu)
  target_link_libraries(remora-bench PRIVATE CUDA::cudart_static)
endif()
