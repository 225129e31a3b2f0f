# The key, cell and filter maths, as C++ headers.
add_library(remora_maths INTERFACE)
target_include_directories(remora_maths INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(remora_maths INTERFACE glm::glm)

# remora_translate(LANGUAGE OUTPUT)
# Writes remora.glsl in one of the languages of translate/.
function(remora_translate language output)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB sources CONFIGURE_DEPENDS
    ${folder}/remora*.glsl ${folder}/translate/*.py ${folder}/translate/*.in)
  cmake_path(GET output PARENT_PATH destination)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${destination}
    COMMAND ${Python3_EXECUTABLE} -B -m translate ${language} --out ${output}
    DEPENDS ${sources}
    WORKING_DIRECTORY ${folder}
    VERBATIM)
endfunction()

set(REMORA_TRANSLATED_DIR ${PROJECT_BINARY_DIR}/share/remora/shaders
  CACHE INTERNAL "The folder of remora.hlsl, remora.metal and remora.wgsl")
foreach(language hlsl metal wgsl)
  remora_translate(${language} ${REMORA_TRANSLATED_DIR}/remora.${language})
  list(APPEND translations ${REMORA_TRANSLATED_DIR}/remora.${language})
endforeach()
add_custom_target(remora_translations DEPENDS ${translations})
