find_package(nlohmann_json CONFIG REQUIRED)

remora_test(swarm_test SOURCES swarm_test.cc LIBRARIES remora_swarm_bvh nlohmann_json::nlohmann_json)
add_dependencies(swarm_test remora-server remora_cli)
