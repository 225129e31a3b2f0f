find_package(embree CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

remora_library(remora_kernels
  SOURCES scene/bvh_builder.cc scene/top_level.cc device/cpu/cpu_device.cc
  PUBLIC remora_maths absl::function_ref absl::statusor
  PRIVATE embree TBB::tbb absl::inlined_vector)
target_compile_definitions(remora_kernels PRIVATE REMORA_EMBREE=${embree_VERSION_MAJOR})
# No fused multiply-adds, which would open cracks between triangles. No errno, so sqrt is inlined.
target_compile_options(remora_kernels PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno>")

if(CMAKE_CUDA_COMPILER)
  target_sources(remora_kernels PRIVATE device/cuda/cuda_device.cu)
  target_compile_options(remora_kernels PUBLIC "$<$<COMPILE_LANGUAGE:CUDA>:${REMORA_CUDA_FLAGS}>")
  target_link_libraries(remora_kernels PRIVATE CUDA::cudart_static)
else()
  target_sources(remora_kernels PRIVATE device/cuda/no_cuda.cc)
endif()
