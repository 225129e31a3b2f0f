remora_test(messages_test
  SOURCES damage_test.cc terminal_test.cc wrong_kind_test.cc
  LIBRARIES remora_client remora_wording absl::strings)
add_dependencies(messages_test remora_cli remora-bake remora-server)
