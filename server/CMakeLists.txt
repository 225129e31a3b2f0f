add_subdirectory(memory)
add_subdirectory(scene)
add_subdirectory(world)
add_subdirectory(bake)
add_subdirectory(stream)
add_subdirectory(host)
add_subdirectory(web)
add_subdirectory(rpc)

find_package(CLI11 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
remora_library(remora_server_flags
  SOURCES server_flags.cc
  PUBLIC remora_rpc
  PRIVATE remora_scene_flags remora_wording CLI11::CLI11 tomlplusplus::tomlplusplus)
target_compile_definitions(remora_server_flags PRIVATE REMORA_VERSION="${PROJECT_VERSION}")
target_compile_options(remora_server_flags PRIVATE -O0)  # Only flags are parsed here.

add_executable(remora-server server_main.cc)
target_link_libraries(remora-server PRIVATE remora_server_flags remora_wording)

add_subdirectory(local)
