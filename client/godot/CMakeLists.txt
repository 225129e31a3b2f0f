# The Godot plug-in. The target remora_godot builds it, and the component godot installs it as
# addons/remora. pack.sh does both on the small library.
set(REMORA_GODOT "" CACHE FILEPATH "A Godot 4.6, which writes the header for the extension")
if(NOT REMORA_GODOT)
  return()
endif()

add_custom_command(OUTPUT gdextension_interface.h
  COMMAND ${REMORA_GODOT} --headless --quiet --dump-gdextension-interface
  VERBATIM)

add_library(remora_godot_extension MODULE EXCLUDE_FROM_ALL
  native/binding.cc native/edit.cc native/extension.cc native/files.cc native/geometry.cc
  native/script_client.cc native/variant.cc gdextension_interface.h)
target_include_directories(remora_godot_extension PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(remora_godot_extension SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(remora_godot_extension PRIVATE remora_shared remora_client_headers)
set_target_properties(remora_godot_extension PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON
  CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH $ORIGIN
  OUTPUT_NAME remora-godot
  UNITY_BUILD ON)
if(WIN32)
  set_target_properties(remora_godot_extension PROPERTIES PREFIX "")
else()
  # Godot has a C++ library of its own, which this one's must not mix with.
  target_link_options(remora_godot_extension PRIVATE LINKER:--exclude-libs,ALL)
endif()

remora_translate(godot ${CMAKE_CURRENT_BINARY_DIR}/remora.gdshaderinc)
add_custom_target(remora_godot DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/remora.gdshaderinc)
add_dependencies(remora_godot remora_godot_extension)

# As remora.gdextension names it.
string(TOLOWER addons/remora/bin/${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} binaries)
set(part COMPONENT godot EXCLUDE_FROM_ALL)
install(DIRECTORY addons DESTINATION . ${part})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/remora.gdshaderinc ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION addons/remora ${part})
install(FILES native/remora.gdextension DESTINATION addons/remora/bin ${part})
install(TARGETS remora_godot_extension remora_shared
  LIBRARY DESTINATION ${binaries} ${part} NAMELINK_SKIP
  RUNTIME DESTINATION ${binaries} ${part})
