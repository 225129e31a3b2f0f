# Copy this folder anywhere. It builds against an installed Remora or, given
# -DREMORA_GIT_URL=URL, fetches and builds the client library itself.
cmake_minimum_required(VERSION 3.25)
project(remora_example LANGUAGES CXX)

if(REMORA_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(remora GIT_REPOSITORY ${REMORA_GIT_URL} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(remora)
elseif(NOT TARGET remora::client)
  find_package(remora REQUIRED)
endif()
find_package(Vulkan REQUIRED)

add_executable(remora-example main.cc)
target_link_libraries(remora-example PRIVATE remora::client Vulkan::Vulkan)
target_compile_options(remora-example PRIVATE -Wno-missing-field-initializers)
remora_shaders(remora-example floor.comp)

add_subdirectory(host)

# The game runs its own server, which a fetched Remora lacks.
if(TARGET remora::server OR REMORA_SERVER)
  add_executable(remora-game game/main.cc)
  target_link_libraries(remora-game PRIVATE remora::client remora::server)
  target_compile_options(remora-game PRIVATE -Wno-missing-field-initializers)
endif()
