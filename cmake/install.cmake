# What `cmake --install` gives: the programs, and the two libraries as the package `remora`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(program remora_cli remora-server remora-bake)
  if(TARGET ${program})
    install(TARGETS ${program} COMPONENT programs)
  endif()
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/remora)
set(shader_dir ${CMAKE_INSTALL_DATADIR}/remora/shaders)

install(TARGETS remora_shared EXPORT remora-targets)
if(TARGET remora_local_server)
  install(TARGETS remora_local_server EXPORT remora-targets)
endif()
install(DIRECTORY client/include/remora proto/include/remora TYPE INCLUDE)
install(DIRECTORY shaders/ DESTINATION ${shader_dir} FILES_MATCHING PATTERN "remora*.glsl")
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/remora)

configure_package_config_file(cmake/remora-config.cmake.in package/remora-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS shader_dir)
write_basic_package_version_file(package/remora-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT remora-targets NAMESPACE remora:: DESTINATION ${package_dir})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES cmake/shaders.cmake DESTINATION ${package_dir})
