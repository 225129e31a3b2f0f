remora_test(edit_machine_test
  SOURCES batch_test.cc edit_machine_test.cc motion_test.cc
  LIBRARIES remora_client_edits absl::strings)

remora_test(live_edits_test
  SOURCES c_game.c command_test.cc content_test.cc limits_test.cc players_test.cc queue_test.cc
          reference_test.cc ticket_test.cc
  LIBRARIES remora_client_harness remora_test_glb remora_test_stream remora_token absl::strings)
add_dependencies(live_edits_test remora_cli remora-server)
remora_websocket_test(live_edits_websocket_test live_edits_test)

remora_test(game_test SOURCES game_test.cc LIBRARIES absl::strings)
add_dependencies(game_test remora-game)
