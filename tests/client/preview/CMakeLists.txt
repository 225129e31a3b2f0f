remora_test(preview_test
  SOURCES artist_test.cc camera_test.cc editor_test.cc handles_test.cc light_export_test.cc
          render_scene_test.cc render_test.cc renderer_test.cc
          scene_loader_test.cc view_test.cc
  LIBRARIES remora_viewer remora_codec remora_messages remora_scene_edit remora_test_glb
            remora_light_export remora_preview_test_images)
add_dependencies(preview_test remora_cli remora-server)

pkg_check_modules(openexr REQUIRED IMPORTED_TARGET OpenEXR)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
remora_library(remora_preview_test_images
  SOURCES pictures.cc
  PUBLIC remora_preview
  PRIVATE PkgConfig::stb PkgConfig::openexr)
