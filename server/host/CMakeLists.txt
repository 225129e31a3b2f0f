find_package(civetweb CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

remora_library(remora_host
  SOURCES animation.cc asset_store.cc direct_queries.cc download.cc edit_request.cc edit_saver.cc
          edit_store.cc host.cc hosted_world.cc hosted_world_files.cc hosted_world_stats.cc log.cc
          metrics.cc outage.cc reference_queries.cc restore_edits.cc roster.cc upload.cc
          world_budget.cc world_cache.cc world_spec.cc
  PUBLIC remora_cache_file remora_publisher remora_scene_edit remora_world absl::time
  PRIVATE remora_baker remora_digest absl::strings civetweb::civetweb nlohmann_json::nlohmann_json
          PkgConfig::prometheus PkgConfig::sqlite remora_wording spdlog::spdlog)
