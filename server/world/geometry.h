// A scene's triangles and materials on a device, kept up to date through edits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/device/device.h"
#include "server/scene/scene.h"

namespace remora {

// An instance starts in the still layer. The first time that it moves, its triangles there are
// switched off and it joins the moving layer, which alone is built again.
class Geometry {
 public:
  Geometry(Device& device, dvec3 origin_m);

  // Uploads all of a scene.
  void Replace(const Scene& scene);

  // Whether Update can get from one scene to the other.
  static bool CanUpdate(const Scene& from, const Scene& to);

  // Uploads what differs. Returns where triangles came or went.
  std::vector<Aabb> Update(const Scene& from, const Scene& to);

  // The triangles that emit, in the order of their ids.
  [[nodiscard]] std::vector<Emitter> Emitters(const Scene& scene, std::vector<float>& powers) const;

  [[nodiscard]] SurfaceView view() const;

 private:
  struct Placement {
    Instance instance;
    uint32_t first_triangle;  // An id.
    uint32_t triangles;
    Aabb box;
  };

  void UploadMaterials(const Scene& scene);
  void BuildLayer(int layer, const Scene& scene, std::span<const Instance> instances);

  Device& device_;
  dvec3 origin_m_;
  std::vector<Buffer<uint8_t>> images_;  // Empty where no material reads one.
  Buffer<MaterialView> materials_;
  Buffer<float> linear_from_srgb_;
  Buffer<Facet> facets_[kLayers];
  absl::flat_hash_map<uint64_t, Placement> placements_;  // Of the visible instances.
  bool some_left_still_layer_ = false;
};

}  // namespace remora
