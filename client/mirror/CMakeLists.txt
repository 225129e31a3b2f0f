set(shaders ${PROJECT_SOURCE_DIR}/shaders)

# The GPU's table, on a borrowed device.
remora_library(remora_mirror
  SOURCES compute.cc device.cc table.cc
  PUBLIC remora_client_headers remora_maths absl::statusor
  PRIVATE absl::strings)
remora_shaders(remora_mirror ${shaders}/mirror_apply.comp ${shaders}/mirror_evict.comp)

if(REMORA_TOOLS)
  # A device of our own, for the programs and tests.
  remora_library(remora_gpu SOURCES gpu.cc PUBLIC remora_mirror Vulkan::Vulkan)

  remora_library(remora_light_meter SOURCES light_meter.cc PUBLIC remora_client remora_gpu)
  remora_shaders(remora_light_meter light_meter.comp)
endif()
