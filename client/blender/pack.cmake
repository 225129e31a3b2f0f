# Writes the add-on's zip, with no compiler: cmake -DZIP=FILE -P pack.cmake
#
# The zip carries the library websocket-client, which Blender lacks. -DWEBSOCKET_DIR, and
# -DWEBSOCKET_LICENCES for a list of files, name another copy than that of python3-websocket.
cmake_minimum_required(VERSION 3.25)
set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
if(NOT WEBSOCKET_DIR)
  set(WEBSOCKET_DIR /usr/lib/python3/dist-packages/websocket)
  set(WEBSOCKET_LICENCES
    /usr/share/doc/python3-websocket/copyright /usr/share/common-licenses/Apache-2.0)
endif()
if(NOT EXISTS ${WEBSOCKET_DIR}/_core.py)
  message(FATAL_ERROR "The Blender add-on needs python3-websocket, or -DWEBSOCKET_DIR")
endif()

cmake_path(ABSOLUTE_PATH ZIP)
set(stage ${ZIP}.content)
file(REMOVE_RECURSE ${stage})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/remora ${root}/LICENSE DESTINATION ${stage}
  PATTERN __pycache__ EXCLUDE)
file(RENAME ${stage}/LICENSE ${stage}/remora/LICENSE)

file(GLOB library ${WEBSOCKET_DIR}/_*.py)
list(FILTER library EXCLUDE REGEX "/_wsdump.py$")
file(COPY ${library} ${WEBSOCKET_LICENCES} DESTINATION ${stage}/remora/websocket)

file(STRINGS ${root}/CMakeLists.txt project REGEX "^project")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" VERSION "${project}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/blender_manifest.toml.in
  ${stage}/remora/blender_manifest.toml @ONLY)

execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf ${ZIP} --format=zip remora
  WORKING_DIRECTORY ${stage} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${stage})
