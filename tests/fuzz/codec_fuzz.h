// What the fuzzers and their quick seeded tests do with bytes. Each aborts on a broken promise.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace remora::test {

// Each returns whether the bytes were accepted in some form.
bool FuzzBrickDecoder(std::string_view bytes);
bool FuzzCacheFile(std::string_view bytes);

// Valid inputs to start from.
std::vector<std::string> BrickDecoderSeeds();
std::vector<std::string> CacheFileSeeds();

// Writes them into the first folder on a fuzzer's command line, which is its corpus.
void PlantSeeds(int argc, char** argv, const std::vector<std::string>& seeds);

}  // namespace remora::test
