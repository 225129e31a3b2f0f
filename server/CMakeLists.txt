add_subdirectory(scene)
add_subdirectory(world)
add_subdirectory(bake)
add_subdirectory(stream)
add_subdirectory(host)
add_subdirectory(rpc)

find_package(CLI11 CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
add_executable(remora-server server_flags.cc server_main.cc)
target_compile_definitions(remora-server PRIVATE REMORA_VERSION="${PROJECT_VERSION}")
target_compile_options(remora-server PRIVATE -O0)  # Only flags are parsed here.
target_link_libraries(remora-server
  PRIVATE remora_rpc remora_scene_flags CLI11::CLI11 tomlplusplus::tomlplusplus)
