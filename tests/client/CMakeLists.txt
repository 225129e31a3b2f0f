remora_library(remora_client_harness
  SOURCES mirror/harness.cc
  PUBLIC remora_light_meter
  PRIVATE absl::flat_hash_set)

remora_test(client_test
  SOURCES api_test.cc c_caller.c cli/probe_test.cc mirror/mirror_test.cc mirror/table_test.cc
          scene_test.cc
  LIBRARIES remora_client_harness remora_edits_file remora_scene_edit remora_test_glb absl::strings)
remora_shaders(client_test mirror/keys.comp)
add_dependencies(client_test remora_cli remora-example remora-server)
remora_websocket_test(client_websocket_test client_test api_test c_caller scene_test)

remora_test(host_mirror_test
  SOURCES mirror/engine_copy.cc mirror/host_mirror_test.cc mirror/host_table_test.cc
  LIBRARIES remora_client_harness remora_host_table remora_scene_edit remora_test_glb
            remora_test_stream)
add_dependencies(host_mirror_test remora-host-example remora-server)

remora_test(reflection_test
  SOURCES reflect/light_test.cc reflect/served_test.cc reflect/stream_test.cc
          shaders/languages_test.cc
  LIBRARIES remora_client_harness remora_publisher remora_scene_edit remora_test_glb
            remora_test_world absl::strings)
add_dependencies(reflection_test remora_cli remora-bake remora-server remora_translations)
remora_shaders(reflection_test shaders/calls.comp)
target_include_directories(reflection_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
function(embed_hlsl name stage)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${name})
  add_custom_command(
    OUTPUT ${name}.inc
    COMMAND ${REMORA_GLSLC} -fshader-stage=${stage} --target-env=vulkan1.1 -O -Werror -mfmt=num
            -I ${REMORA_TRANSLATED_DIR} ${source} -o ${name}.inc
    DEPENDS ${source} ${REMORA_TRANSLATED_DIR}/remora.hlsl
    VERBATIM)
  target_sources(reflection_test PRIVATE ${name}.inc)
endfunction()
embed_hlsl(calls.hlsl compute)
embed_hlsl(pixel.hlsl fragment)
add_test(NAME opengl_shader_test
  COMMAND ${REMORA_GLSLC} --target-env=opengl -Werror -I ${REMORA_SHADER_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/shaders/opengl.frag -o opengl.frag.spv)

remora_test(outdoor_test
  SOURCES moving_spot_test.cc sky_test.cc
  LIBRARIES remora_client remora_scene_edit remora_test_glb)
add_dependencies(outdoor_test remora-server)

remora_test(local_server_test SOURCES local_server_test.cc LIBRARIES remora::server)
target_compile_options(local_server_test PRIVATE -Wno-missing-field-initializers)
add_dependencies(local_server_test remora_cli)

foreach(way installed fetched)
  add_test(NAME example_${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build_example.sh ${way} ${PROJECT_BINARY_DIR})
endforeach()

# The small library's hosts build and run it. Here the compiler and the linter check it.
add_library(small_library_visitor OBJECT ../hosts/small/visitor.c)
target_link_libraries(small_library_visitor PRIVATE remora::client)
