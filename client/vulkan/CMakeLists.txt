# Buffers, pipelines and handles on a borrowed device.
remora_library(remora_vulkan
  SOURCES compute.cc device.cc
  PUBLIC remora_client_headers absl::statusor
  PRIVATE absl::strings)

if(REMORA_TOOLS)
  # A device of our own, for the programs and tests.
  remora_library(remora_gpu SOURCES gpu.cc PUBLIC remora_vulkan Vulkan::Vulkan)
endif()
