# Bricks, their bytes, and the values in the stream's messages.
remora_library(remora_codec
  SOURCES brick.cc brick_decoder.cc brick_encoder.cc compression.cc demand.cc wire.cc
  PUBLIC remora_maths remora_messages absl::flat_hash_map absl::statusor
  PRIVATE absl::strings PkgConfig::xxhash PkgConfig::zstd)
