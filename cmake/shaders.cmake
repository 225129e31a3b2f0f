# remora_shaders(TARGET FILE...)
# Compiles GLSL for Vulkan 1.1, with Remora's shader headers on the include path. The target embeds
# the SPIR-V of blur.comp like this:
#
#   constexpr uint32_t kBlur[] = {
#   #include "blur.comp.inc"
#   };
function(remora_shaders target)
  find_program(REMORA_GLSLC glslc REQUIRED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_spirv)
  set(outputs)
  file(MAKE_DIRECTORY ${folder})
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(output ${folder}/${name}.inc)
    set(environment --target-env=vulkan1.1)
    if(name MATCHES "\\.r(gen|chit|miss)$")
      set(environment --target-env=vulkan1.2 --target-spv=spv1.4)
    endif()
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${REMORA_GLSLC} ${environment} -O -Werror -mfmt=num -MD -MF ${output}.d
              -I ${REMORA_SHADER_DIR} ${source} -o ${output}
      DEPENDS ${source}
      DEPFILE ${output}.d
      VERBATIM)
    list(APPEND outputs ${output})
  endforeach()
  # A target of their own lets the call come from another folder than the target's.
  string(MAKE_C_IDENTIFIER "${target}_spirv_${name}" compiled)
  add_custom_target(${compiled} DEPENDS ${outputs})
  add_dependencies(${target} ${compiled})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
