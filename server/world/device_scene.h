// A scene as the kernels see it.
#pragma once

#include <optional>
#include <vector>

#include "server/world/geometry.h"
#include "server/world/lighting.h"

namespace remora {

// What an edit means for the cache.
struct SceneChange {
  std::vector<Aabb> moved;  // Where triangles came or went.
  float similarity = 0;     // How far the paths so far still tell of the light, from 0 to under 1.
};

// A lattice origin near the middle of a scene, with no cell face on a round number.
dvec3 ChooseOrigin(const Scene& scene, float cell_size_m);

class DeviceScene {
 public:
  DeviceScene(Device& device, dvec3 origin_m)
      : device_(device), geometry_(device, origin_m), lighting_(device, origin_m) {}

  // Empty if no light can have changed. On an error the last scene stays.
  absl::StatusOr<std::optional<SceneChange>> Set(const Scene& scene);

  [[nodiscard]] SceneView view() const { return {geometry_.view(), lighting_.view()}; }

 private:
  SceneChange Replace(const Scene& scene);
  SceneChange Update(const Scene& scene);
  void UploadEmitters(const Scene& scene);

  Device& device_;
  Geometry geometry_;
  Lighting lighting_;
  std::optional<Scene> scene_;
  bool has_moving_emitters_ = false;
};

}  // namespace remora
