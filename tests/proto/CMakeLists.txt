remora_test(proto_test
  SOURCES brick_test.cc cache_file_test.cc demand_test.cc probe_test.cc ../fuzz/codec_fuzz.cc
  LIBRARIES remora_test_cells absl::strings xxHash::xxhash)

remora_test(daylight_test
  SOURCES daylight_test.cc
  LIBRARIES remora_sky)

foreach(name brick_decoder_fuzzer cache_file_fuzzer)
  remora_fuzzer(${name}
    SOURCES ../fuzz/${name}.cc ../fuzz/codec_fuzz.cc
    LIBRARIES remora_test_cells xxHash::xxhash)
endforeach()
