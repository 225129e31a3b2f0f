remora_test(world_test
  SOURCES cache_test.cc edit_test.cc light_test.cc repeat_test.cc rooms.cc share_test.cc
          wall_test.cc
  LIBRARIES remora_test_world)
