// The parts of a scene's materials that only a reference picture reads, on a device.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "kernels/device/device.h"
#include "server/scene/scene.h"

namespace remora {

// Images are uploaded a piece at a time, so that ticks can come between. After an error of the
// device it is of no more use.
class DeviceGlosses {
 public:
  explicit DeviceGlosses(Device& device) : device_(device) {}

  // Keeps the images that the scene still reads.
  void Follow(const Scene& scene);

  // False if nothing was left to upload.
  bool UploadPiece();

  // By material. Complete once UploadPiece has nothing left.
  [[nodiscard]] const GlossView* view() const { return glosses_.data(); }

 private:
  struct Texels {
    Buffer<uint8_t> rgba;
    size_t uploaded = 0;
  };
  using Images = absl::flat_hash_map<std::shared_ptr<const Image>, Texels>;

  DataMap Bind(const Texture& texture, const Texture& base_color, Images& last);

  Device& device_;
  decltype(Scene::materials) materials_;
  decltype(Scene::images) scene_images_;
  Images images_;
  Buffer<GlossView> glosses_;
};

}  // namespace remora
