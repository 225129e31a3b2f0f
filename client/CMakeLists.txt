find_package(Vulkan REQUIRED)

set(REMORA_SHADER_DIR ${PROJECT_SOURCE_DIR}/shaders CACHE INTERNAL "The folder of remora.glsl")
include(${PROJECT_SOURCE_DIR}/cmake/shaders.cmake)

# The public headers. Vulkan's structs are meant to be filled in part, by name.
add_library(remora_client_headers INTERFACE)
target_include_directories(remora_client_headers INTERFACE include)
target_link_libraries(remora_client_headers INTERFACE Vulkan::Headers)
target_compile_options(remora_client_headers
  INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-Wno-missing-field-initializers>)

# The C++ and C APIs.
remora_library(remora_client
  SOURCES c_api.cc client.cc client_scene.cc mirror/mirror.cc mirror/miss_gatherer.cc
  PUBLIC remora_client_stream remora_mirror absl::inlined_vector
  PRIVATE absl::flat_hash_set absl::strings)
remora_shaders(remora_client ${REMORA_SHADER_DIR}/mirror_misses.comp)

set(folders stream mirror)
if(REMORA_TOOLS)
  list(APPEND folders preview cli)
endif()
foreach(folder IN LISTS folders)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
