find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

find_library(REMORA_CSV_LIBRARY csv REQUIRED)
find_path(REMORA_CSV_INCLUDE_DIR csv.h REQUIRED)
remora_library(remora_points_csv
  SOURCES points_csv.cc
  PUBLIC absl::statusor glm::glm
  PRIVATE absl::strings remora_wording ${REMORA_CSV_LIBRARY})
target_include_directories(remora_points_csv SYSTEM PRIVATE ${REMORA_CSV_INCLUDE_DIR})

# The `remora` program. Its target has another name, since `remora` is the package's.
add_executable(remora_cli
  connection_flags.cc edit.cc gltf_files.cc main.cc output.cc probe.cc remote_command.cc source.cc
  stats.cc worlds.cc)
set_target_properties(remora_cli PROPERTIES OUTPUT_NAME remora)
set_property(SOURCE main.cc PROPERTY
  COMPILE_DEFINITIONS REMORA_VERSION="${PROJECT_VERSION}" $<$<BOOL:${REMORA_SMALL}>:REMORA_SMALL>)
# CLI11 takes three times as long to compile with optimisation.
set_property(SOURCE main.cc PROPERTY COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
target_link_libraries(remora_cli
  PRIVATE remora_client remora_edits_file remora_points_csv remora_wording absl::str_format
          absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json)
remora_use_utf8(remora_cli)

if(REMORA_SMALL)
  target_sources(remora_cli PRIVATE no_own_server.cc probe_reader_cpu.cc)
  return()
endif()

target_sources(remora_cli PRIVATE probe_reader_vulkan.cc pull.cc push.cc share.cc token.cc)
target_link_libraries(remora_cli PRIVATE remora_digest remora_light_meter remora_token)

remora_library(remora_swarm_bvh SOURCES swarm_bvh.cc PUBLIC remora_maths PRIVATE absl::inlined_vector)
target_sources(remora_cli PRIVATE swarm.cc swarm_misses.cc swarm_scenery.cc swarm_walker.cc)
target_link_libraries(remora_cli PRIVATE remora_swarm_bvh absl::synchronization)

target_sources(remora_cli PRIVATE picture_flags.cc render.cc view.cc)
target_link_libraries(remora_cli PRIVATE remora_viewer)

target_sources(remora_cli PRIVATE export.cc)
target_link_libraries(remora_cli PRIVATE remora_light_export)

target_sources(remora_cli PRIVATE own_server.cc $<TARGET_OBJECTS:remora_messages>)
target_include_directories(remora_cli PRIVATE ${PROJECT_SOURCE_DIR}/proto/include)
target_link_libraries(remora_cli PRIVATE ${CMAKE_DL_LIBS})
target_link_options(remora_cli PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/proto/messages.list)
set_target_properties(remora_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
