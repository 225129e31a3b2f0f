# Copy this folder anywhere. It builds against an installed Remora, and needs no graphics API.
cmake_minimum_required(VERSION 3.25)
project(remora_host_example LANGUAGES C)

if(NOT TARGET remora::client)
  find_package(remora REQUIRED)
endif()

add_executable(remora-host-example main.c)
target_compile_features(remora-host-example PRIVATE c_std_11)
target_link_libraries(remora-host-example PRIVATE remora::client)
