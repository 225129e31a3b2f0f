#include "client/preview/light_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace remora::preview {
namespace {

// A spot light whose cone is wider gets a cube of tiles. Larger wastes its one tile on its rim, and
// smaller spends six tiles where one would do.
constexpr double kWidestSpotRad = 1.05;
// A tile covers at least this cone. Larger wastes texels, and zero has no projection.
constexpr float kNarrowestSpotRad = 0.01f;
// The margin of a tile, as shadows.glsl's kShadowBorder. Wider wastes texels, and narrower lets the
// filter read the next tile.
constexpr int kBorderTexels = 8;
// The shared half of the atlas has at least this many tiles a side. More blur the shadows of a few
// lights, and fewer make their tiles slow to draw.
constexpr int kMinTilesAcross = 3;
// Lamps within about this distance of the camera are ranked by intensity alone. Larger ignores
// where the camera is, and smaller lets a dim lamp beside it take a bright one's shadow.
constexpr double kSurroundingsM = 3;

// The sun's maps cover the scene's box and a margin: this share of its size from its centre, plus
// this much. More wastes texels, and less clips the surfaces on the box.
constexpr double kSunCoverShare = 0.51;
constexpr double kSunMarginM = 0.05;
// Half the side of the first cascade. Larger blurs near shadows, and smaller redraws it more often.
constexpr double kFirstCascadeM = 2.5;
// Each cascade is this many times as wide as the last. More shows the step between them, and less
// leaves most of a large scene to the last one.
constexpr double kMinCascadeGrowth = 2;
constexpr double kMaxCascadeGrowth = 5;
// A cascade is left out unless the whole scene is this many times as wide. Larger loses sharpness
// in a small scene, and smaller draws two maps that are nearly the same.
constexpr double kMinCascadeGain = 1.4;

bool NeedsCube(const Light& light) {
  return light.kind == LightKind::kPoint || light.kind == LightKind::kRectangle ||
         (light.kind == LightKind::kSpot && light.outer_cone_rad > kWidestSpotRad);
}

// Roughly the lux that a light gives to the camera's surroundings.
double Importance(const Light& light, const Camera& camera) {
  const double intensity = RemoraLuminance(light.intensity);
  if (light.kind == LightKind::kDirectional) return intensity;
  const dvec3 apart_m = light.position_m - camera.position_m;
  return intensity / (dot(apart_m, apart_m) + kSurroundingsM * kSurroundingsM);
}

// The scene as a directional light sees it: x and y across the light, z along it.
struct SunSpace {
  SunSpace(const RenderScene& scene, const Light& light) {
    const Basis basis = MakeBasis(light.direction);
    axes = {basis.right, basis.down, basis.forward};
    center_m = (scene.low_m + scene.high_m) / 2.0 * axes;
    const glm::dmat3 reach(abs(basis.right), abs(basis.down), abs(basis.forward));
    half_m = (scene.high_m - scene.low_m) * reach * kSunCoverShare + kSunMarginM;
  }

  [[nodiscard]] double radius_m() const { return std::max(half_m.x, half_m.y); }

  // A square across the light, through the whole depth of the scene.
  [[nodiscard]] ShadowTile Tile(glm::dvec2 middle_m, double half_side_m, int size) const {
    const dmat4 rows(dvec4(axes[0], -middle_m.x) / half_side_m,
                     dvec4(axes[1], -middle_m.y) / half_side_m,
                     dvec4(-axes[2], center_m.z + half_m.z) / (2 * half_m.z), dvec4(0, 0, 0, 1));
    return {.world_to_clip = transpose(rows), .size = size, .texel_m = 2 * half_side_m / size};
  }

  [[nodiscard]] ShadowTile Whole(int size) const { return Tile(center_m, radius_m(), size); }

  glm::dmat3 axes{1};
  dvec3 center_m{0};
  dvec3 half_m{0};
};

// Ever larger squares ahead of the camera, the last over the whole scene. They move in large steps
// of whole texels, so they are seldom redrawn and their shadows don't crawl.
std::vector<ShadowTile> Cascades(const RenderScene& scene, const Light& light,
                                 const Camera& camera) {
  constexpr int kSize = kAtlasHeight / 2;
  const SunSpace space(scene, light);
  const double outside_m =
      length(camera.position_m - clamp(camera.position_m, scene.low_m, scene.high_m));
  double half_side_m =
      kFirstCascadeM * std::exp2(std::ceil(std::log2(std::max(outside_m / kFirstCascadeM, 1.0))));
  const double growth =
      std::clamp(std::pow(space.radius_m() / half_side_m, 1.0 / (kMaxCascades - 1)),
                 kMinCascadeGrowth, kMaxCascadeGrowth);

  std::vector<ShadowTile> tiles;
  while (tiles.size() + 1 < kMaxCascades && half_side_m * kMinCascadeGain < space.radius_m()) {
    const double step_m = half_side_m / 2;
    const glm::dvec2 ahead_m = (camera.position_m + camera.forward * step_m) * space.axes;
    tiles.push_back(space.Tile(round(ahead_m / step_m) * step_m, half_side_m, kSize));
    half_side_m *= growth;
  }
  tiles.push_back(space.Whole(kSize));
  for (int i = 0; ShadowTile & tile : tiles) {
    tile.corner = ivec2(i % 2, i / 2) * kSize;
    ++i;
  }
  return tiles;
}

ShadowTile Frustum(dvec3 position_m, dvec3 forward, double extent, int size) {
  extent /= 1 - 2.0 * kBorderTexels / size;
  return {.world_to_clip = Perspective(position_m, MakeBasis(forward), glm::dvec2(extent)),
          .size = size,
          .texel_m = 2 * extent / size};
}

std::vector<ShadowTile> SharedTiles(const RenderScene& scene, const Light& light, int size) {
  if (light.kind == LightKind::kDirectional) return {SunSpace(scene, light).Whole(size)};
  if (!NeedsCube(light)) {
    const double extent = std::tan(std::max(light.outer_cone_rad, kNarrowestSpotRad));
    return {Frustum(light.position_m, light.direction, extent, size)};
  }
  std::vector<ShadowTile> faces;
  for (int face = 0; face < 6; ++face) {
    dvec3 forward(0);
    forward[face / 2] = face % 2 == 0 ? 1 : -1;
    faces.push_back(Frustum(light.position_m, forward, 1, size));
  }
  return faces;
}

LightData Describe(const Light& light, const Camera& camera) {
  LightData data{};
  data.position = light.position_m - camera.position_m;
  data.range_m = light.range_m;
  data.direction = light.direction;
  data.kind = static_cast<int>(light.kind);
  data.intensity = light.intensity;
  data.is_cube = NeedsCube(light) ? 1 : 0;
  data.half_width = light.half_width_m;
  data.half_height = light.half_height_m;
  data.radius = light.radius;
  data.casts_shadow = light.casts_shadow ? 1 : 0;
  data.cone_offset = 1;
  if (light.kind == LightKind::kSpot) {
    const float outer = std::cos(light.outer_cone_rad);
    data.cone_scale = 1 / std::max(std::cos(light.inner_cone_rad) - outer, 1e-5f);
    data.cone_offset = -outer * data.cone_scale;
  }
  return data;
}

}  // namespace

LightPlan PlanLights(const RenderScene& scene, const Camera& camera) {
  const std::vector<Light>& lights = scene.lights;
  std::vector<size_t> ranked(lights.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](size_t i) { return Importance(lights[i], camera); });

  LightPlan plan;
  size_t sun = std::numeric_limits<size_t>::max();
  std::vector<bool> shares_atlas(lights.size());
  int wanted = 0;
  for (const size_t i : ranked) {
    if (!lights[i].casts_shadow) continue;
    const int tiles = NeedsCube(lights[i]) ? 6 : 1;
    if (lights[i].kind == LightKind::kDirectional && sun >= lights.size()) {
      sun = i;
    } else if (wanted + tiles <= kMaxSharedTiles) {
      shares_atlas[i] = true;
      wanted += tiles;
    } else {
      ++plan.unshadowed;
    }
  }

  // Tiles are handed out in the scene's order, so that they stay put while the ranking changes.
  const int across = std::max(static_cast<int>(std::ceil(std::sqrt(wanted))), kMinTilesAcross);
  const int size = kAtlasHeight / across / 4 * 4;
  int next = 0;
  for (size_t i = 0; i < lights.size(); ++i) {
    std::vector<ShadowTile> tiles;
    if (i == sun) tiles = Cascades(scene, lights[i], camera);
    if (shares_atlas[i]) {
      tiles = SharedTiles(scene, lights[i], size);
      for (ShadowTile& tile : tiles) {
        tile.corner = ivec2(kAtlasHeight, 0) + ivec2(next % across, next / across) * size;
        ++next;
      }
    }
    LightData& data = plan.lights.emplace_back(Describe(lights[i], camera));
    data.first_tile = static_cast<int>(plan.tiles.size());
    data.tiles = static_cast<int>(tiles.size());
    plan.tiles.insert(plan.tiles.end(), tiles.begin(), tiles.end());
  }
  return plan;
}

}  // namespace remora::preview
