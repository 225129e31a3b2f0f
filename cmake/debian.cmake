# The Debian packages that `./run package` has CPack make. Each holds a component of install.cmake,
# and a second one with the files that only make sense on Debian.

# remora_debian_package(NAME COMPONENT SECTION DESCRIPTION)
macro(remora_debian_package name component section description)
  install(FILES deploy/debian/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name}
    COMPONENT ${component}_debian EXCLUDE_FROM_ALL)
  list(APPEND CPACK_COMPONENTS_ALL ${component} ${component}_debian)
  string(TOUPPER ${component} key)
  set(CPACK_COMPONENT_${key}_GROUP ${component})
  set(CPACK_COMPONENT_${key}_DEBIAN_GROUP ${component})
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${key}_PACKAGE_SECTION ${section})
  set(CPACK_DEBIAN_${key}_DESCRIPTION ${description})
endmacro()

remora_debian_package(remora-server server graphics
  "The server, with its systemd unit. It path-traces glTF scenes on an NVIDIA GPU
or on the CPU, and streams their indirect light to clients.")
remora_debian_package(remora-tools tools graphics
  "The command remora, which views, renders, probes and edits a scene's light,
and remora-bake, which computes that light ahead of time.")
remora_debian_package(libremora${PROJECT_VERSION_MAJOR} client_library libs
  "The client library, which mirrors a server's light on a Vulkan device.")
remora_debian_package(libremora-server${PROJECT_VERSION_MAJOR} server_library libs
  "The server as a library, which runs in the process of a game or an editor.")
remora_debian_package(libremora-dev development libdevel
  "Headers and shaders for both libraries, with files for CMake and pkg-config.")

set(service COMPONENT server_debian EXCLUDE_FROM_ALL)
install(FILES deploy/remora.service DESTINATION lib/systemd/system ${service})
install(FILES deploy/debian/default DESTINATION /etc/default RENAME remora ${service})
install(FILES deploy/debian/worlds.toml DESTINATION /etc/remora ${service})
install(FILES deploy/haproxy.cfg deploy/envoy.yaml
  DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/remora-server/examples ${service})
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA
  PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The Remora authors <authors@remora.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "global illumination as a service")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian_relations.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/client)
include(CPack)
