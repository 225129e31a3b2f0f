remora_test(kernels_test
  SOURCES bvh_test.cc cell_test.cc sampling_test.cc table_test.cc
  LIBRARIES remora_kernels)
set_source_files_properties(bvh_test.cc sampling_test.cc PROPERTIES COMPILE_OPTIONS -O1)

if(CMAKE_CUDA_COMPILER)
  target_sources(kernels_test PRIVATE cuda_keys.cu)
  target_link_libraries(kernels_test PRIVATE CUDA::cudart_static)
  target_compile_definitions(kernels_test PRIVATE REMORA_HAS_CUDA)
endif()
