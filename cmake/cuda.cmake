# Turns CUDA on if a toolkit of version 12.8 or later is present.

# For a project that needs CMake 3.25, Debian 12's module marks nvToolsExt as deprecated, and fails
# if the toolkit no longer has that library.
block(SCOPE_FOR VARIABLES PROPAGATE CUDAToolkit_FOUND CUDAToolkit_NVCC_EXECUTABLE)
  set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
  find_package(CUDAToolkit 12.8 QUIET)
endblock()
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit 12.8 or later: building the CPU back end alone")
  return()
endif()

# Turing, Ampere and Ada, Hopper, both Blackwells, and PTX for what comes after.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120 CACHE STRING "GPUs to build for")
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake 3.25.1 does not know it.

# 20012 is about the annotations on GLM's defaulted functions.
set(REMORA_CUDA_FLAGS --use_fast_math --expt-relaxed-constexpr -diag-suppress=20012)
# Source lines, for profilers and sanitizers, are most of the kernels' size.
list(APPEND REMORA_CUDA_FLAGS $<$<CONFIG:Debug,RelWithDebInfo>:-lineinfo>)
if(REMORA_WERROR)
  list(APPEND REMORA_CUDA_FLAGS -Werror=all-warnings)
endif()
