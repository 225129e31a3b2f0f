# The Blender add-on, as a zip to install from Blender's preferences.
set(REMORA_WEBSOCKET_DIR /usr/lib/python3/dist-packages/websocket
  CACHE PATH "The Python package websocket-client, which goes into the Blender add-on")
set(REMORA_WEBSOCKET_LICENCES
  /usr/share/doc/python3-websocket/copyright /usr/share/common-licenses/Apache-2.0
  CACHE STRING "The files that hold its licence")
if(NOT EXISTS ${REMORA_WEBSOCKET_DIR}/_core.py)
  message(STATUS "No Blender add-on: it needs python3-websocket, or REMORA_WEBSOCKET_DIR")
  return()
endif()

set(zip ${PROJECT_BINARY_DIR}/share/remora/remora-blender.zip)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS remora/*.py)
add_custom_command(OUTPUT ${zip}
  COMMAND ${CMAKE_COMMAND} -DZIP=${zip} -DWEBSOCKET_DIR=${REMORA_WEBSOCKET_DIR}
          "-DWEBSOCKET_LICENCES=${REMORA_WEBSOCKET_LICENCES}" -P ${CMAKE_CURRENT_SOURCE_DIR}/pack.cmake
  DEPENDS ${sources} blender_manifest.toml.in pack.cmake ${PROJECT_SOURCE_DIR}/CMakeLists.txt
  VERBATIM)
add_custom_target(remora_blender ALL DEPENDS ${zip})
install(FILES ${zip} DESTINATION ${CMAKE_INSTALL_DATADIR}/remora COMPONENT tools)
