find_package(glfw3 CONFIG REQUIRED)
pkg_check_modules(imgui REQUIRED IMPORTED_TARGET imgui)

remora_library(remora_viewer
  SOURCES comparison.cc controls.cc editor.cc fields.cc file_dialog.cc gizmo_painter.cc gizmos.cc
          gui.cc handles.cc lights_panel.cc muting.cc nodes_panel.cc overlay.cc plots.cc
          scene_follower.cc sidebar.cc sky_panel.cc view_panel.cc viewer.cc viewport.cc widgets.cc
          window.cc
  PUBLIC remora_preview
  PRIVATE absl::str_format absl::time glfw PkgConfig::imgui remora_light_export)
target_compile_definitions(remora_viewer PRIVATE GLFW_INCLUDE_NONE)
target_compile_options(remora_viewer PRIVATE -O1)  # Panels are not worth the time that -O2 takes.
remora_shaders(remora_viewer ui.frag ui.vert)
