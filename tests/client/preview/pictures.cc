#include "tests/client/preview/pictures.h"

#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <arpa/inet.h>
#include <stb_image.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

namespace remora::test {

preview::Bitmap ReadPng(const std::string& path) {
  ivec2 size(0);
  auto* texels =
      reinterpret_cast<glm::u8vec4*>(stbi_load(path.c_str(), &size.x, &size.y, nullptr, 4));
  if (texels == nullptr) return {};
  preview::Bitmap bitmap{size, {texels, texels + static_cast<ptrdiff_t>(size.x) * size.y}};
  std::free(texels);
  return bitmap;
}

preview::FloatImage ReadExr(const std::string& path) {
  Imf::InputFile input(path.c_str());
  const Imath::Box2i box = input.header().dataWindow();
  const ivec2 size(box.size().x + 1, box.size().y + 1);
  preview::FloatImage image{size, std::vector(static_cast<size_t>(size.x) * size.y, vec4(1))};
  Imf::FrameBuffer slices;
  for (int c = 0; c < 3; ++c) {
    slices.insert(std::string(1, "RGB"[c]), Imf::Slice::Make(Imf::FLOAT, &image.texels[0][c], box,
                                                             sizeof(vec4), sizeof(vec4) * size.x));
  }
  input.setFrameBuffer(slices);
  input.readPixels(box.min.y, box.max.y);
  return image;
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
