# remora_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...])
# An internal static library, whose headers are included by their path from the project's root.
function(remora_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# remora_gcc_options(TARGET PRIVATE|INTERFACE OPTION...)
# Options of GCC and Clang, which MSVC would refuse.
function(remora_gcc_options target scope)
  if(NOT MSVC)
    target_compile_options(${target} ${scope} "$<$<COMPILE_LANGUAGE:C,CXX>:${ARGN}>")
  endif()
endfunction()

# remora_use_utf8(PROGRAM)
# On Windows too, its arguments, its environment and the paths that it opens are UTF-8.
function(remora_use_utf8 program)
  if(MSVC)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/windows/utf8.manifest)
  elseif(WIN32)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/windows/utf8.rc)
  endif()
endfunction()

# remora_test(NAME SOURCES ... LIBRARIES ...)
# A GoogleTest program in bin/, which CTest runs whole.
function(remora_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} remora_test_support GTest::gmock_main)
  # Test bodies spend their time in the libraries, and compile in half the time like this.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# remora_fuzzer(NAME SOURCES ... LIBRARIES ...)
# A libFuzzer program in bin/, under REMORA_FUZZ. A source defines LLVMFuzzerTestOneInput.
function(remora_fuzzer name)
  if(NOT REMORA_FUZZ)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} -fsanitize=fuzzer)
endfunction()
