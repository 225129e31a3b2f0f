find_package(meshoptimizer CONFIG REQUIRED)
pkg_check_modules(openexr REQUIRED IMPORTED_TARGET OpenEXR)
pkg_check_modules(encoders REQUIRED IMPORTED_TARGET draco libwebp stb)

remora_library(remora_test_forms
  SOURCES forms.cc ../../fuzz/scene_fuzz.cc
  PUBLIC remora_test_glb
  PRIVATE absl::strings meshoptimizer::meshoptimizer PkgConfig::encoders)
foreach(library remora_test_forms remora_test_glb)
  # They make the fuzzer's inputs, so there they must be quick, and their coverage is of no use.
  target_compile_options(${library} PRIVATE $<IF:$<BOOL:${REMORA_FUZZ}>,-fno-sanitize=fuzzer-no-link,-O0>)
endforeach()

remora_test(scene_test
  SOURCES content_test.cc editor_test.cc enclosures_test.cc forms_test.cc game_scene.cc
    incremental_test.cc load_test.cc meshopt_test.cc panorama_test.cc player_test.cc
    saved_cameras_test.cc shared_map_test.cc
  LIBRARIES remora_cache_file remora_scene_edit remora_test_forms remora_test_world
    PkgConfig::encoders PkgConfig::openexr)
# Options are filled in part, by name.
target_compile_options(scene_test PRIVATE -Wno-missing-field-initializers)

remora_fuzzer(scene_fuzzer SOURCES ../../fuzz/scene_fuzzer.cc LIBRARIES remora_test_forms)
