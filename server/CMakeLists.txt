add_subdirectory(scene)
add_subdirectory(world)
add_subdirectory(stream)
