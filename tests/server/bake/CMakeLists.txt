remora_test(bake_test SOURCES baker_test.cc LIBRARIES remora_baker remora_test_glb remora_test_world)
# Options are filled in part, by name.
target_compile_options(bake_test PRIVATE -Wno-missing-field-initializers)
add_dependencies(bake_test remora-bake)
