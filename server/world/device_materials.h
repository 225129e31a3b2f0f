// A scene's materials and images on a device.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/device/shared_memory.h"
#include "server/world/content_change.h"

namespace remora {

// `rgba` is the image on the device.
TextureView ViewOfTexture(const Texture& texture, const Image& image, const Buffer<uint8_t>& rgba);

class DeviceMaterials {
 public:
  explicit DeviceMaterials(Device& device);

  // An image that no material reads any more is freed once no state holds it.
  void Update(const Scene& scene, const ContentChange& content);

  void Fill(SurfaceView& view, Holds& holds) const;

 private:
  using Images =
      absl::flat_hash_map<std::shared_ptr<const Image>, std::shared_ptr<const Buffer<uint8_t>>>;

  // True if a material is new to them.
  bool NoteVertexColors(const Scene& scene, const std::vector<int>& meshes);
  TextureView Upload(const BoundTexture& texture, Images& images);

  Device& device_;
  Uploader uploader_;
  std::shared_ptr<Buffer<float>> linear_from_srgb_ = std::make_shared<Buffer<float>>();
  std::shared_ptr<const Images> images_ = std::make_shared<Images>();
  std::vector<bool> uses_vertex_color_;  // It is never cleared: other facets have white corners.
  Array<const MaterialView> materials_;
  Holds holds_;
};

}  // namespace remora
