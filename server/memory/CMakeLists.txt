remora_library(remora_memory
  SOURCES budget.cc out_of_memory.cc usable_memory.cc
  PUBLIC absl::function_ref absl::status absl::strings)
