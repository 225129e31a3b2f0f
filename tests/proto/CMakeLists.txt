remora_test(proto_test
  SOURCES brick_test.cc cache_file_test.cc ../fuzz/codec_fuzz.cc
  LIBRARIES remora_test_cells absl::strings PkgConfig::xxhash)
