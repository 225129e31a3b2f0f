# Reflection probes as shaders read them, with no Vulkan and no stream.
remora_library(remora_reflect
  SOURCES prefilter.cc probe_index.cc probe_set.cc probe_slots.cc shaded_probe.cc sources.cc
  PUBLIC remora_probe_codec absl::flat_hash_map
  PRIVATE absl::btree)
