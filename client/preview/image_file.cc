#include "client/preview/image_file.h"

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <stb_image_write.h>
#include <stb_truetype.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/preview/font.h"

namespace remora::preview {
namespace {

void Blend(Bitmap& bitmap, ivec2 pixel, vec3 color, float opacity) {
  if (pixel != clamp(pixel, ivec2(0), bitmap.size - 1)) return;
  glm::u8vec4& texel = bitmap.at(pixel.x, pixel.y);
  texel = glm::u8vec4(mix(vec3(texel), color * 255.0f, opacity) + 0.5f, 255);
}

void Fill(Bitmap& bitmap, ivec2 low, ivec2 high, vec3 color, float opacity) {
  for (int y = low.y; y < high.y; ++y) {
    for (int x = low.x; x < high.x; ++x) Blend(bitmap, {x, y}, color, opacity);
  }
}

// Writes ASCII in white, centred on a point of its baseline.
void Write(Bitmap& bitmap, const std::string& text, ivec2 middle, int height) {
  stbtt_fontinfo font;
  stbtt_InitFont(&font, FontFile().data(), 0);
  const float scale = stbtt_ScaleForPixelHeight(&font, static_cast<float>(height));
  const auto advance = [&](char letter) {
    int units = 0;
    stbtt_GetCodepointHMetrics(&font, letter, &units, nullptr);
    return static_cast<float>(units) * scale;
  };
  auto pen = static_cast<float>(middle.x);
  for (const char letter : text) pen -= advance(letter) / 2;
  for (const char letter : text) {
    ivec2 size;
    ivec2 offset;
    uint8_t* coverage = stbtt_GetCodepointBitmapSubpixel(&font, scale, scale, fract(pen), 0, letter,
                                                         &size.x, &size.y, &offset.x, &offset.y);
    const ivec2 corner = ivec2(floor(pen), middle.y) + offset;
    for (int i = 0; i < size.x * size.y; ++i) {
      Blend(bitmap, corner + ivec2(i % size.x, i / size.x), vec3(1),
            static_cast<float>(coverage[i]) / 255);
    }
    stbtt_FreeBitmap(coverage, nullptr);
    pen += advance(letter);
  }
}

}  // namespace

absl::StatusOr<ImageFormat> FormatFor(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension != ".png" && extension != ".exr") {
    return absl::InvalidArgumentError(absl::StrCat(path.string(), " must end in .png or .exr"));
  }
  std::error_code error;
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), error)) {
    return absl::NotFoundError(absl::StrCat("there is no folder ", path.parent_path().string()));
  }
  return extension == ".png" ? ImageFormat::kPng : ImageFormat::kExr;
}

absl::Status WritePng(const std::filesystem::path& path, const Bitmap& bitmap) {
  const std::vector<glm::u8vec3> rgb(bitmap.texels.begin(), bitmap.texels.end());
  // stb's own file writer doesn't notice a full disk.
  std::ofstream file(path, std::ios::binary);
  const auto append = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  if (file &&
      stbi_write_png_to_func(append, &file, bitmap.size.x, bitmap.size.y, 3, rgb.data(), 0) != 0) {
    file.close();
    if (file) return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, absl::StrCat("can't write ", path.string()));
}

absl::Status WriteExr(const std::filesystem::path& path, const FloatImage& image) {
  Imf::Header header(image.size.x, image.size.y);
  Imf::FrameBuffer slices;
  for (int c = 0; c < 3; ++c) {
    const std::string name(1, "RGB"[c]);
    header.channels().insert(name, Imf::Channel(Imf::FLOAT));
    slices.insert(name, Imf::Slice::Make(Imf::FLOAT, &image.texels[0][c], header.dataWindow(),
                                         sizeof(vec4), sizeof(vec4) * image.size.x));
  }
  // The library ends a file in a destructor, which doesn't notice a full disk.
  Imf::StdOSStream bytes;
  try {
    Imf::OutputFile output(bytes, header);
    output.setFrameBuffer(slices);
    output.writePixels(image.size.y);
  } catch (const std::exception& error) {
    return absl::UnknownError(absl::StrCat("can't write ", path.string(), ": ", error.what()));
  }
  std::ofstream file(path, std::ios::binary);
  file << bytes.str();
  file.close();
  if (file) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("can't write ", path.string()));
}

void PaintLegend(const Legend& legend, Bitmap& bitmap) {
  // A line of text is this share of the picture's shorter side, within these heights, and the bar
  // is this many lines long. A larger legend hides the picture, and a smaller one can't be read.
  constexpr int kLinesPerSide = 40;
  constexpr int kMinLinePixels = 9;
  constexpr int kMaxLinePixels = 64;
  constexpr int kBarLines = 28;
  const int line = std::clamp(std::min(bitmap.size.x, bitmap.size.y) / kLinesPerSide,
                              kMinLinePixels, kMaxLinePixels);
  const int width = std::min(kBarLines * line, bitmap.size.x - 4 * line);
  if (width < 2 || bitmap.size.y < 8 * line) return;
  const ivec2 bar((bitmap.size.x - width) / 2, bitmap.size.y - 3 * line);
  Fill(bitmap, bar - 2 * line, bar + ivec2(width + 2 * line, 5 * line / 2), vec3(0.08f), 0.85f);
  Write(bitmap, legend.title, bar + ivec2(width / 2, -2 * line / 3), line);
  for (int x = 0; x < width; ++x) {
    const float place = static_cast<float>(x * (kPaletteSize - 1)) / static_cast<float>(width);
    const auto stop = static_cast<size_t>(place);
    Fill(bitmap, bar + ivec2(x, 0), bar + ivec2(x + 1, line),
         mix(legend.palette[stop], legend.palette[stop + 1], fract(place)), 1);
  }
  const int gaps = static_cast<int>(legend.labels.size()) - 1;
  for (int i = 0; i <= gaps; ++i) {
    const ivec2 tick = bar + ivec2(i * (width - 1) / gaps, line);
    Fill(bitmap, tick, tick + ivec2(1, line / 5), vec3(1), 1);
    Write(bitmap, legend.labels[i], tick + ivec2(0, line + line / 8), line);
  }
}

}  // namespace remora::preview
