# The page, where the server looks for it, and the library in dist/. npm works in this folder.
find_program(REMORA_NPM npm)
if(NOT REMORA_NPM)
  message(FATAL_ERROR "The page needs npm. Install it, or leave the page out with -DREMORA_WEB=OFF")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS page/* src/* tools/*
  ../preview/shaders/* ${PROJECT_SOURCE_DIR}/proto/remora/* ${REMORA_SHADER_DIR}/*.glsl
  ${REMORA_SHADER_DIR}/translate/*.py ${REMORA_SHADER_DIR}/translate/*.in)
list(FILTER sources EXCLUDE REGEX /src/generated/)

set(page ${PROJECT_BINARY_DIR}/share/remora/web)
add_custom_command(
  OUTPUT ${page}/index.html
  COMMAND ${REMORA_NPM} run --silent setup
  COMMAND ${CMAKE_COMMAND} -E env PROTOC=$<TARGET_FILE:protobuf::protoc>
          ${REMORA_NPM} run --silent generate
  COMMAND ${REMORA_NPM} run --silent build -- ${page}
  DEPENDS ${sources} package.json package-lock.json tsconfig.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the page and the web library"
  VERBATIM)
add_custom_target(remora_web ALL DEPENDS ${page}/index.html)
install(DIRECTORY ${page} DESTINATION ${CMAKE_INSTALL_DATADIR}/remora COMPONENT server)
