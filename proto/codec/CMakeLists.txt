# Bricks, their bytes, and the values in the stream's messages.
remora_library(remora_codec
  SOURCES brick.cc brick_codec.cc compression.cc demand.cc format1/decoder.cc format1/encoder.cc
          format2/codec.cc format2/distributions.cc wire.cc
  PUBLIC remora_maths remora_messages absl::flat_hash_map absl::statusor
  PRIVATE absl::strings xxHash::xxhash zstd::libzstd)

# Reflection probes and their bytes.
remora_library(remora_probe_codec
  SOURCES probe.cc probe_codec.cc
  PUBLIC remora_maths absl::statusor
  PRIVATE xxHash::xxhash)
