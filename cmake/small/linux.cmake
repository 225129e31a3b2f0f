# The toolchain for Linux on this machine's own processor.
include(${CMAKE_CURRENT_LIST_DIR}/isolation.cmake)
