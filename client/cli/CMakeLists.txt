find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# The `remora` program. Its target has another name, since `remora` is the package's.
add_executable(remora_cli
  connection_flags.cc edit.cc gltf_files.cc main.cc output.cc pull.cc push.cc remote_command.cc
  share.cc stats.cc token.cc worlds.cc)
set_target_properties(remora_cli PROPERTIES OUTPUT_NAME remora)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS REMORA_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0)  # CLI11 takes three times as long to compile with optimisation.
target_link_libraries(remora_cli
  PRIVATE remora_client_edits remora_digest remora_edits_file remora_token remora_wording
          absl::str_format absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json)

target_sources(remora_cli PRIVATE probe.cc source.cc)
target_link_libraries(remora_cli PRIVATE remora_light_meter remora_points_csv)

remora_library(remora_swarm_bvh SOURCES swarm_bvh.cc PUBLIC remora_maths PRIVATE absl::inlined_vector)
target_sources(remora_cli PRIVATE swarm.cc swarm_misses.cc swarm_scenery.cc swarm_walker.cc)
target_link_libraries(remora_cli PRIVATE remora_swarm_bvh absl::synchronization)

find_library(REMORA_CSV_LIBRARY csv REQUIRED)
remora_library(remora_points_csv
  SOURCES points_csv.cc
  PUBLIC absl::statusor glm::glm
  PRIVATE absl::strings remora_wording ${REMORA_CSV_LIBRARY})

target_sources(remora_cli PRIVATE picture_flags.cc render.cc view.cc)
target_link_libraries(remora_cli PRIVATE remora_viewer)

target_sources(remora_cli PRIVATE export.cc)
target_link_libraries(remora_cli PRIVATE remora_light_export)

target_sources(remora_cli PRIVATE own_server.cc $<TARGET_OBJECTS:remora_messages>)
target_include_directories(remora_cli PRIVATE ${PROJECT_SOURCE_DIR}/proto/include)
target_link_libraries(remora_cli PRIVATE ${CMAKE_DL_LIBS})
target_link_options(remora_cli PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/proto/messages.list)
set_target_properties(remora_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
