// A scene's materials and images on a device.
#pragma once

#include <memory>
#include <vector>

#include "kernels/device/shared_memory.h"
#include "server/scene/scene.h"

namespace remora {

class DeviceMaterials {
 public:
  DeviceMaterials(Device& device, const Scene& scene);

  // Whether the facets and emitters that were made for one serve the other.
  static bool MapsAlike(const Material& a, const Material& b);
  // Whether both stop the same rays.
  static bool StopsAlike(const Material& a, const Material& b);

  // For a scene with the same meshes and images, and materials that map alike.
  void Update(const Scene& scene);

  // What Triangle::has_holes says. It stays as the first scene had it.
  [[nodiscard]] bool HadHoles(int material) const { return had_holes_[material]; }

  void Fill(SurfaceView& view, Holds& holds) const;

 private:
  struct Images {
    std::vector<Buffer<uint8_t>> texels;  // Empty where no material reads one.
    Buffer<float> linear_from_srgb;
  };

  TextureView Upload(const Scene& scene, const Texture& texture);

  Device& device_;
  Uploader uploader_;
  std::shared_ptr<Images> images_ = std::make_shared<Images>();
  std::vector<bool> uses_vertex_color_;
  std::vector<bool> had_holes_;
  bool has_unmarked_holes_ = false;
  Array<const MaterialView> materials_;
  Holds holds_;
};

}  // namespace remora
