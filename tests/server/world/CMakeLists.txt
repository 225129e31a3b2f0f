remora_test(world_test
  SOURCES cache_test.cc edit_test.cc light_test.cc repeat_test.cc rooms.cc share_test.cc
          wall_test.cc
  LIBRARIES remora_test_world)

remora_test(instance_test
  SOURCES content_test.cc instance_test.cc pooled_array_test.cc pose_test.cc
  LIBRARIES remora_test_world remora_kernels)
# The linker may take these files' copies of the kernels' inline functions for the whole program.
set_source_files_properties(content_test.cc instance_test.cc pose_test.cc
  PROPERTIES COMPILE_OPTIONS -O2)

remora_test(motion_test
  SOURCES change_test.cc flat.cc mover_test.cc rooms.cc settling_test.cc
  LIBRARIES remora_test_world)

remora_test(sources_test
  SOURCES choice_test.cc coplanar_test.cc interests_test.cc tick_planner_test.cc
  LIBRARIES remora_test_world remora_kernels)

remora_test(detail_test
  SOURCES detail_test.cc flat.cc rare_light_test.cc rooms.cc
  LIBRARIES remora_test_world)

remora_test(lighting_test
  SOURCES direct_test.cc flat.cc reference_test.cc rooms.cc shadow_test.cc sky_test.cc tint_test.cc
  LIBRARIES remora_test_world remora_kernels remora_sky)
