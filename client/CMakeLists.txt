# The library takes Vulkan's functions from its user, so only the tools need the loader.
if(NOT REMORA_TOOLS AND NOT TARGET Vulkan::Headers)
  find_package(VulkanHeaders CONFIG QUIET)
endif()
if(REMORA_TOOLS OR NOT TARGET Vulkan::Headers)
  find_package(Vulkan REQUIRED)
endif()

set(REMORA_SHADER_DIR ${PROJECT_SOURCE_DIR}/shaders CACHE INTERNAL "The folder of remora.glsl")
include(${PROJECT_SOURCE_DIR}/cmake/shaders.cmake)

# The public headers. Vulkan's structs are meant to be filled in part, by name.
add_library(remora_client_headers INTERFACE)
target_include_directories(remora_client_headers INTERFACE include)
target_link_libraries(remora_client_headers INTERFACE Vulkan::Headers)
remora_gcc_options(remora_client_headers INTERFACE -Wno-missing-field-initializers)

# The C++ and C APIs.
remora_library(remora_client
  SOURCES c_api.cc call_queue.cc calls.cc client.cc edit/edit_queue.cc edit/edits.cc
          mirror/feed.cc mirror/host_c_api.cc mirror/host_mirror.cc
          mirror/mirror.cc mirror/miss_gatherer.cc scene/asset_loader.cc scene/asset_view.cc
          scene/chunks.cc scene/current_scene.cc scene/owned_scene.cc scene/save_edits.cc ticket.cc
          worlds.cc
  PUBLIC remora_client_edits remora_client_stream remora_mirror absl::inlined_vector
  PRIVATE remora_host_table absl::cleanup absl::flat_hash_set absl::strings)
target_sources(remora_client PRIVATE reference.cc sky.cc)
target_link_libraries(remora_client PRIVATE remora_sky remora_wording)
remora_shaders(remora_client ${REMORA_SHADER_DIR}/mirror_misses.comp)

# The same as one shared library, which hides its dependencies: what other projects link. It has
# all the messages, since libremora-server takes them from it.
include(GNUInstallDirs)
add_library(remora_shared SHARED $<TARGET_OBJECTS:remora_client> $<TARGET_OBJECTS:remora_messages>)
add_library(remora::client ALIAS remora_shared)
target_include_directories(remora_shared INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/proto/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(remora_shared INTERFACE cxx_std_20)
target_link_libraries(remora_shared PRIVATE remora_client)
set_target_properties(remora_shared PROPERTIES EXPORT_NAME client LINKER_LANGUAGE CXX)
if(REMORA_SMALL)
  set_target_properties(remora_shared PROPERTIES OUTPUT_NAME remora-small)
else()
  set_target_properties(remora_shared PROPERTIES
    OUTPUT_NAME remora SOVERSION ${PROJECT_VERSION_MAJOR} VERSION ${PROJECT_VERSION})
endif()
include(exports.cmake)

add_subdirectory(reflect)
add_subdirectory(stream)
add_subdirectory(edit)
add_subdirectory(vulkan)
add_subdirectory(mirror)
add_subdirectory(godot)
if(REMORA_TOOLS)
  add_subdirectory(preview)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(blender)
endif()
if(REMORA_SMALL_PROGRAMS)
  add_subdirectory(cli)
  add_subdirectory(examples/host)
endif()
if(REMORA_WEB)
  add_subdirectory(web)
endif()
