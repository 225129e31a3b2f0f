# The server as a library. Protocol Buffers ends a process that has a message twice, so this library
# takes the messages from libremora, which must come first on its link line.
add_library(remora_local_server SHARED local_server.cc)
add_library(remora::server ALIAS remora_local_server)
target_link_libraries(remora_local_server PUBLIC remora_shared PRIVATE remora_server_flags)
target_link_options(remora_local_server
  PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(remora_local_server PROPERTIES
  EXPORT_NAME server
  INSTALL_RPATH $ORIGIN
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  OUTPUT_NAME remora-server
  SOVERSION ${PROJECT_VERSION_MAJOR}
  VERSION ${PROJECT_VERSION})

# `remora view house.glb` opens it by name.
if(TARGET remora_cli)
  add_dependencies(remora_cli remora_local_server)
  set_property(TARGET remora_cli APPEND PROPERTY BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR})
endif()
