# The key, cell and filter maths, as C++ headers.
add_library(remora_maths INTERFACE)
target_include_directories(remora_maths INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(remora_maths INTERFACE glm::glm)
