# What `cmake --install` gives: the programs, and the two libraries as the package `remora`. Each
# component is the content of one Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/remora)
set(shader_dir ${CMAKE_INSTALL_DATADIR}/remora/shaders)

# A library, with the files through which CMake and pkg-config find it wherever it is moved.
function(remora_install_library target component pc_name)
  install(TARGETS ${target} EXPORT remora-targets
    LIBRARY COMPONENT ${component} NAMELINK_COMPONENT development)
  get_target_property(pc_library ${target} OUTPUT_NAME)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
    BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE to_prefix)
  foreach(kind LIBDIR INCLUDEDIR DATADIR)
    cmake_path(APPEND pc_${kind} "\${prefix}" ${CMAKE_INSTALL_${kind}})
  endforeach()
  configure_file(cmake/${pc_name}.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()

# A component that stands for several others.
function(remora_install_together name)
  install(CODE "
    foreach(CMAKE_INSTALL_COMPONENT ${ARGN})
      include(\"\${CMAKE_CURRENT_LIST_FILE}\")
    endforeach()
    set(CMAKE_INSTALL_COMPONENT ${name})" COMPONENT ${name} EXCLUDE_FROM_ALL)
endfunction()

remora_install_library(remora_shared client_library remora)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/remora COMPONENT development)
if(REMORA_TOOLS OR REMORA_SMALL_PROGRAMS)
  install(TARGETS remora_cli COMPONENT tools)
endif()
if(REMORA_SMALL_PROGRAMS)
  set_target_properties(remora-host-example PROPERTIES
    INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  install(TARGETS remora-host-example COMPONENT tools)
endif()
if(REMORA_SERVER)
  install(TARGETS remora-server COMPONENT server)
  install(TARGETS remora-bake COMPONENT tools)
  remora_install_library(remora_local_server server_library remora-server)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(DIRECTORY client/include/remora proto/include/remora TYPE INCLUDE)
install(DIRECTORY shaders/ DESTINATION ${shader_dir}
  FILES_MATCHING PATTERN "remora*.glsl" PATTERN translate EXCLUDE)
install(DIRECTORY ${REMORA_TRANSLATED_DIR}/ DESTINATION ${shader_dir})
add_dependencies(remora_shared remora_translations) # So that whoever has built it can install.
configure_package_config_file(cmake/remora-config.cmake.in package/remora-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS shader_dir)
write_basic_package_version_file(package/remora-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT remora-targets NAMESPACE remora:: DESTINATION ${package_dir})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES cmake/shaders.cmake DESTINATION ${package_dir})

remora_install_together(programs server tools)
remora_install_together(library client_library server_library development)
