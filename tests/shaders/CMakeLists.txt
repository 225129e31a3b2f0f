find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME translate_test
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/translate_test.py)
