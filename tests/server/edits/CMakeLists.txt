remora_test(saved_edits_test
  SOURCES replay_test.cc restart_test.cc store_test.cc ../rpc/fixture.cc ../scene/game_scene.cc
  LIBRARIES remora_client_stream remora_host remora_test_glb remora_test_world)
add_dependencies(saved_edits_test remora-server remora_cli)
# Scenes are filled in part, by name.
target_compile_options(saved_edits_test PRIVATE -Wno-missing-field-initializers)
