#include "server/scene/images.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <webp/decode.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>

#include "absl/strings/str_cat.h"
#include "proto/wording/wrong_kind.h"
#include "server/scene/exr.h"
#include "server/scene/limits.h"

namespace remora {
namespace {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
template <typename T>
using Malloced = std::unique_ptr<T, Free>;

const uint8_t* FileBytes(std::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

int FileLength(std::string_view file) {
  return static_cast<int>(std::min<size_t>(file.size(), std::numeric_limits<int>::max()));
}

// stb reads many more formats than glTF allows, and those are its least tested code.
bool IsPngOrJpeg(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with("\xff\xd8\xff");
}

absl::Status DamagedImage() { return absl::InvalidArgumentError("is damaged or cut short"); }

absl::Status CheckPanoramaSize(int64_t width, int64_t height, uint64_t max_height) {
  if (width < 1 || height < 1) return DamagedImage();
  if (static_cast<uint64_t>(height) <= max_height &&
      static_cast<uint64_t>(width) <= 2 * max_height) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      "has ", width, " x ", height, " texels; the limit is ", 2 * max_height, " x ", max_height));
}

absl::StatusOr<Panorama> Mended(absl::StatusOr<Panorama> panorama) {
  if (!panorama.ok()) return panorama;
  float brightest = 0;
  for (const glm::vec3 texel : panorama->texels) {
    for (int c = 0; c < 3; ++c) {
      if (texel[c] <= kMaxLightQuantity) brightest = std::max(brightest, texel[c]);
    }
  }
  for (glm::vec3& texel : panorama->texels) {
    for (int c = 0; c < 3; ++c) texel[c] = texel[c] > 0 ? std::min(texel[c], brightest) : 0;
  }
  return panorama;
}

// Feeds stb a file and then filler: its run-length loop never ends on the zeros that it would
// otherwise read from a cut file, and it does not report the cut.
struct HdrSource {
  std::string_view rest;
  bool overrun = false;

  static int Read(void* self, char* out, int size) {
    auto& source = *static_cast<HdrSource*>(self);
    if (source.rest.empty()) {
      source.overrun = true;
      std::memset(out, 0x81, size);
      return size;
    }
    const size_t count = source.rest.copy(out, size);
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void Skip(void* /*self*/, int /*count*/) {}
  static int AtEnd(void* self) { return static_cast<HdrSource*>(self)->overrun ? 1 : 0; }
};

absl::StatusOr<Panorama> DecodeHdr(std::string_view file, uint64_t max_height) {
  int width = 0;
  int height = 0;
  int channels = 0;
  stbi_info_from_memory(FileBytes(file), FileLength(file), &width, &height, &channels);
  if (auto status = CheckPanoramaSize(width, height, max_height); !status.ok()) return status;
  HdrSource source{file};
  const stbi_io_callbacks io{HdrSource::Read, HdrSource::Skip, HdrSource::AtEnd};
  const Malloced<float> rgb(stbi_loadf_from_callbacks(&io, &source, &width, &height, &channels, 3));
  if (!rgb || source.overrun) return DamagedImage();
  const auto* texels = reinterpret_cast<const glm::vec3*>(rgb.get());
  return Panorama{width, height, {texels, texels + static_cast<size_t>(width) * height}};
}

}  // namespace

absl::StatusOr<glm::ivec2> ImageSize(std::string_view file) {
  glm::ivec2 size{0};
  int channels = 0;
  if (IsPngOrJpeg(file)) {
    stbi_info_from_memory(FileBytes(file), FileLength(file), &size.x, &size.y, &channels);
  } else if (WebPGetInfo(FileBytes(file), file.size(), &size.x, &size.y) == 0) {
    return NameWrongKind("", file, FileKind::kImage,
                         absl::InvalidArgumentError("is not a PNG, JPEG or WebP file"));
  }
  if (size.x < 1 || size.y < 1) return DamagedImage();
  return size;
}

absl::StatusOr<Image> DecodeImage(std::string_view file) {
  Image image;
  int channels = 0;
  const bool webp = !IsPngOrJpeg(file);
  const Malloced<uint8_t> rgba(
      webp ? WebPDecodeRGBA(FileBytes(file), file.size(), &image.width, &image.height)
           : stbi_load_from_memory(FileBytes(file), FileLength(file), &image.width, &image.height,
                                   &channels, 4));
  if (!rgba) return DamagedImage();
  image.rgba.assign(rgba.get(), rgba.get() + size_t{4} * image.width * image.height);
  if (!webp) image.file = file;
  return image;
}

std::string EncodePng(const Image& image) {
  std::string png;
  const auto append = [](void* out, void* data, int size) {
    static_cast<std::string*>(out)->append(static_cast<char*>(data), size);
  };
  stbi_write_png_to_func(append, &png, image.width, image.height, 4, image.rgba.data(), 0);
  return png;
}

absl::StatusOr<Panorama> DecodePanorama(std::string_view file, uint64_t max_height) {
  if (file.starts_with("#?R")) return Mended(DecodeHdr(file, max_height));
  if (file.starts_with("\x76\x2f\x31\x01")) {
    return Mended(DecodeExr(file, [&](int64_t width, int64_t height) {
      return CheckPanoramaSize(width, height, max_height);
    }));
  }
  return NameWrongKind("", file, FileKind::kPanorama,
                       absl::InvalidArgumentError("is not a Radiance HDR or OpenEXR file"));
}

}  // namespace remora
