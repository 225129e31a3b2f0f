find_package(CLI11 CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(openexr REQUIRED IMPORTED_TARGET OpenEXR)
pkg_check_modules(scene_libraries REQUIRED IMPORTED_TARGET draco libwebp stb)

remora_library(remora_scene
  SOURCES
    built_in.cc exr.cc files.cc hierarchy.cc images.cc load.cc panorama_sun.cc placement.cc
    posing.cc shapes.cc text.cc transform.cc
    gltf/accessor.cc gltf/document.cc gltf/draco.cc gltf/json.cc gltf/json_tree.cc
    gltf/materials.cc gltf/meshes.cc gltf/meshopt.cc gltf/reader.cc
  PUBLIC absl::flat_hash_map absl::statusor glm::glm remora_memory remora_rig
  PRIVATE absl::flat_hash_set absl::inlined_vector absl::str_format absl::strings
    meshoptimizer::meshoptimizer nlohmann_json::nlohmann_json PkgConfig::scene_libraries
    remora_wording PkgConfig::openexr)

remora_library(remora_scene_edit
  SOURCES
    asset_index.cc catalog.cc content_difference.cc content_draft.cc difference.cc draft.cc
    edit_targets.cc edit_values.cc enclosures.cc
    editor.cc exporter.cc fingerprint.cc footprint.cc indexed_scene.cc messages.cc
    node_draft.cc open_scene.cc originals.cc overrides.cc place_edits.cc quota.cc registrar.cc
    replay.cc rights.cc saved_cameras.cc saved_edits.cc values.cc
    assets/asset.cc assets/geometry_asset.cc assets/model.cc
  PUBLIC absl::flat_hash_set remora_messages remora_scene
  PRIVATE absl::strings xxHash::xxhash remora_cache_file remora_codec remora_digest
    remora_edits_file remora_sky)

remora_library(remora_scene_flags SOURCES flags.cc PUBLIC remora_scene PRIVATE CLI11::CLI11)
target_compile_options(remora_scene_flags PRIVATE -O0)  # CLI11 is slow to optimise, for no gain.
