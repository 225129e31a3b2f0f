find_package(glfw3 CONFIG REQUIRED)
pkg_check_modules(imgui REQUIRED IMPORTED_TARGET imgui)

remora_library(remora_viewer
  SOURCES controls.cc editor.cc fields.cc gui.cc lights_panel.cc nodes_panel.cc overlay.cc plots.cc
          scene_follower.cc sidebar.cc viewer.cc widgets.cc window.cc
  PUBLIC remora_preview
  PRIVATE absl::str_format absl::time glfw PkgConfig::imgui)
target_compile_definitions(remora_viewer PRIVATE GLFW_INCLUDE_NONE)
target_compile_options(remora_viewer PRIVATE -O1)  # Panels are not worth the time that -O2 takes.
remora_shaders(remora_viewer ui.frag ui.vert)
