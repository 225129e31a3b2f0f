remora_library(remora_test_support
  SOURCES paths.cc server_process.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE absl::strings)

find_package(nlohmann_json CONFIG REQUIRED)
remora_library(remora_test_glb SOURCES write_glb.cc PUBLIC nlohmann_json::nlohmann_json remora_scene)
remora_library(remora_test_world
  SOURCES accuracy.cc lit_world.cc path_tracer.cc walker.cc
  PUBLIC remora_world remora_scene remora_test_support
  PRIVATE remora_kernels absl::strings)

remora_library(remora_test_cells SOURCES sample_cells.cc PUBLIC remora_cache_file)
remora_library(remora_test_stream
  SOURCES loopback_proxy.cc stream_client.cc
  PUBLIC remora_client_stream remora_test_cells remora_test_support Threads::Threads)

# remora_objects_of(RESULT TEST [FILE...])
# The objects of a test program: all, or those of the sources with these names.
function(remora_objects_of result test)
  list(JOIN ARGN "|" names)
  set(${result} "$<FILTER:$<TARGET_OBJECTS:${test}>,INCLUDE,(${names})\\.cc?\\.o$>" PARENT_SCOPE)
endfunction()

# remora_websocket_test(NAME TEST [FILE...])
# The same tests over the WebSocket. Their objects are linked a second time.
function(remora_websocket_test name test)
  remora_objects_of(objects ${test} ${ARGN})
  get_target_property(libraries ${test} LINK_LIBRARIES)
  remora_test(${name}
    SOURCES ${objects} ${PROJECT_SOURCE_DIR}/tests/support/over_websocket.cc
    LIBRARIES ${libraries})
  set_target_properties(${name} PROPERTIES REMORA_CARRIER remora_websocket_carrier)
  add_dependencies(${name} remora-server remora-websocket)
endfunction()

# The `remora` program with that carrier, whose commands make every kind of call.
find_package(CLI11 CONFIG REQUIRED)
add_executable(remora-websocket $<TARGET_OBJECTS:remora_cli>)
get_target_property(libraries remora_cli LINK_LIBRARIES)
target_link_libraries(remora-websocket PRIVATE ${libraries})
set_target_properties(remora-websocket PROPERTIES
  LINKER_LANGUAGE CXX REMORA_CARRIER remora_websocket_carrier)
