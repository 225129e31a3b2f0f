// libFuzzer's entry points for flattening a scene. It needs no corpus. Give it -max_len=65536.
#include "tests/fuzz/scene_fuzz.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  remora::test::CheckSceneBytes({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Changes to bytes seldom get past the JSON parser, so most changes are to the JSON's values.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  if (seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  char* text = reinterpret_cast<char*>(data);
  return remora::test::MutateScene({text, size}, seed).copy(text, max_size);
}
