// Decides which lights get shadow maps, what each map covers, and where in the atlas it lies.
#pragma once

#include <vector>

#include "client/preview/render_scene.h"

namespace remora::preview {

// The left half of the atlas holds the cascades of the brightest directional light. All other
// lights share the right half, in tiles that shrink as they grow in number. Larger values give
// sharper shadows, or shadows to more lights, for more memory and drawing time.
inline constexpr int kAtlasWidth = 2 * kAtlasHeight;
inline constexpr int kMaxCascades = 4;
inline constexpr int kMaxSharedTiles = 256;  // A point light takes six.

// Two equal tiles of one geometry have the same content, so a tile is redrawn only as it changes.
struct ShadowTile {
  dmat4 world_to_clip{1};
  ivec2 corner{0};
  int size = 0;
  double texel_m = 0;  // At a clip w of 1.

  bool operator==(const ShadowTile&) const = default;
};

struct LightPlan {
  std::vector<LightData> lights;  // Relative to the camera.
  std::vector<ShadowTile> tiles;
  int unshadowed = 0;  // Lights that got no tile: those that matter least at the camera.
};

LightPlan PlanLights(const RenderScene& scene, const Camera& camera);

}  // namespace remora::preview
