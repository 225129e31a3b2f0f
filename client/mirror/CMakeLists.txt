set(shaders ${PROJECT_SOURCE_DIR}/shaders)

# The GPU's table, on a borrowed device.
remora_library(remora_mirror
  SOURCES probe_buffer.cc table.cc
  PUBLIC remora_maths remora_reflect remora_vulkan
  PRIVATE absl::strings)
remora_shaders(remora_mirror ${shaders}/mirror_apply.comp ${shaders}/mirror_evict.comp)

# The same in host memory, with no Vulkan.
remora_library(remora_host_table
  SOURCES host_buffer.cc host_probes.cc host_table.cc
  PUBLIC remora_client_headers remora_maths remora_reflect)

if(REMORA_TOOLS)
  remora_library(remora_light_meter SOURCES light_meter.cc PUBLIC remora_client remora_gpu)
  remora_shaders(remora_light_meter light_meter.comp reflection_meter.comp)
endif()
