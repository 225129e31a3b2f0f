// Makes a panorama of a scene's physical sky.
#pragma once

#include <array>
#include <memory>

#include "client/preview/render_scene.h"
#include "remora/sky.h"

namespace remora::preview {

class SkyPainter {
 public:
  // Gives the scene its description's physical sky, if that is on. It paints only one that differs
  // from the last.
  absl::Status Paint(RenderScene& scene);

  // Of the last scene.
  [[nodiscard]] RemoraDaylight daylight() const { return model_.daylight(); }

 private:
  SkyModel model_;
  std::array<vec3, 4> painted_for_{};
  std::shared_ptr<const FloatImage> panorama_;
};

}  // namespace remora::preview
