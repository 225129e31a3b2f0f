#include <cstddef>
#include <cstdint>

#include "tests/fuzz/codec_fuzz.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  remora::test::PlantSeeds(*argc, *argv, remora::test::CacheFileSeeds());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  remora::test::FuzzCacheFile({reinterpret_cast<const char*>(data), size});
  return 0;
}
