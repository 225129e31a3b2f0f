pkg_check_modules(openexr REQUIRED IMPORTED_TARGET OpenEXR)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
find_file(REMORA_FONT DejaVuSans.ttf PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu REQUIRED)

# The renderer, which needs no display.
remora_library(remora_preview
  SOURCES appearance.cc assets.cc camera.cc font.cc geometry_store.cc gpu_scene.cc graphics.cc
          image_file.cc light_plan.cc passes.cc poser.cc render_scene.cc renderer.cc
          scene_loader.cc sky_painter.cc still.cc
  PUBLIC remora_client remora_gpu remora_rig
  PRIVATE absl::str_format PkgConfig::stb PkgConfig::openexr)
target_compile_definitions(remora_preview PRIVATE REMORA_FONT_PATH="${REMORA_FONT}")
remora_shaders(remora_preview
  shaders/glass.frag shaders/mesh.vert shaders/resolve.comp shaders/shade.comp
  shaders/shadow.frag shaders/shadow.vert shaders/surface.frag shaders/tint.frag)

# A scene's lights as glTF.
find_package(nlohmann_json CONFIG REQUIRED)
remora_library(remora_light_export
  SOURCES light_export.cc
  PUBLIC remora_preview
  PRIVATE nlohmann_json::nlohmann_json remora_cache_file)

add_subdirectory(window)
