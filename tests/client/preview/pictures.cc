#include "tests/client/preview/pictures.h"

#include <arpa/inet.h>
#include <stb_image.h>
#include <tinyexr.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

namespace remora::test {
namespace {

template <typename Texel>
preview::Raster<Texel> Adopt(void* memory, ivec2 size) {
  if (memory == nullptr) return {};
  const auto* texels = static_cast<const Texel*>(memory);
  preview::Raster<Texel> raster{size, {texels, texels + static_cast<ptrdiff_t>(size.x) * size.y}};
  std::free(memory);
  return raster;
}

}  // namespace

preview::Bitmap ReadPng(const std::string& path) {
  ivec2 size(0);
  void* texels = stbi_load(path.c_str(), &size.x, &size.y, nullptr, 4);
  return Adopt<glm::u8vec4>(texels, size);
}

preview::FloatImage ReadExr(const std::string& path) {
  ivec2 size(0);
  float* texels = nullptr;
  LoadEXR(&texels, &size.x, &size.y, path.c_str(), nullptr);
  return Adopt<vec4>(texels, size);
}

preview::Bitmap ReadScreen(const std::string& path, ivec2 corner, ivec2 size) {
  // An XWD file: a header of big-endian words, a colour table, then rows of BGRX.
  std::ifstream file(path, std::ios::binary);
  std::array<uint32_t, 25> header{};
  file.read(reinterpret_cast<char*>(header.data()), sizeof(header));
  const int64_t start = ntohl(header[0]) + int64_t{12} * ntohl(header[19]);
  const int64_t row_bytes = ntohl(header[12]);
  preview::Bitmap bitmap{size, std::vector<glm::u8vec4>(static_cast<size_t>(size.x) * size.y)};
  for (int y = 0; y < size.y; ++y) {
    file.seekg(start + (corner.y + y) * row_bytes + int64_t{4} * corner.x);
    file.read(reinterpret_cast<char*>(&bitmap.at(0, y)), int64_t{4} * size.x);
  }
  for (glm::u8vec4& texel : bitmap.texels) std::swap(texel.r, texel.b);
  return file ? bitmap : preview::Bitmap{};
}

vec3 MeanColor(const preview::Bitmap& bitmap) {
  dvec3 sum(0);
  for (const glm::u8vec4& texel : bitmap.texels) sum += dvec3(texel);
  return sum / static_cast<double>(bitmap.texels.size());
}

float MeanDifference(const preview::Bitmap& a, const preview::Bitmap& b) {
  double sum = 0;
  for (size_t i = 0; i < a.texels.size(); ++i) {
    sum += dot(abs(dvec3(a.texels[i]) - dvec3(b.texels.at(i))), dvec3(1.0 / 3));
  }
  return static_cast<float>(sum / static_cast<double>(a.texels.size()));
}

int CountColor(const preview::Bitmap& bitmap, ivec3 color) {
  return static_cast<int>(std::ranges::count_if(
      bitmap.texels, [&](glm::u8vec4 texel) { return ivec3(texel) == color; }));
}

}  // namespace remora::test
