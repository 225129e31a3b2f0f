remora_library(remora_mirror
  SOURCES compute.cc device.cc
  PUBLIC remora_client_headers remora_maths absl::statusor
  PRIVATE absl::strings)

if(REMORA_TOOLS)
  remora_library(remora_gpu SOURCES gpu.cc PUBLIC remora_mirror Vulkan::Vulkan)
endif()
