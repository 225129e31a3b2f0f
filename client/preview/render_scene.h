// A scene as the preview draws it. A render scene never changes: an edit makes a new one, which
// shares the geometry and images of the last.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <glm/gtc/type_precision.hpp>

#include "absl/status/statusor.h"
#include "client/preview/camera.h"
#include "proto/rig/rig.h"
#include "remora/scene_types.h"

namespace remora::preview {

struct Vertex {
  vec3 position{0};
  vec3 normal{0};  // Zero for a flat triangle.
  vec4 uvs{0};     // Both sets.
  glm::u16vec4 color{0xffff};
};

struct Geometry {
  std::vector<Vertex> vertices;
  std::vector<uint32_t> indices;
  vec3 low{0};
  vec3 high{0};
  std::shared_ptr<const Rig> rig;  // Null if no pose moves it.
  bool colored = false;            // Its vertices have colours.
};

// Rows from the top.
template <typename Texel>
struct Raster {
  ivec2 size{0};
  std::vector<Texel> texels;

  Texel& at(int x, int y) { return texels[static_cast<size_t>(y) * size.x + x]; }
  [[nodiscard]] const Texel& at(int x, int y) const {
    return texels[static_cast<size_t>(y) * size.x + x];
  }
};
using Bitmap = Raster<glm::u8vec4>;
using FloatImage = Raster<vec4>;

enum class Wrap : uint8_t { kRepeat, kClamp, kMirror };

struct Texture {
  std::shared_ptr<const Bitmap> bitmap;  // Null reads as white.
  Wrap wrap_u = Wrap::kRepeat;
  Wrap wrap_v = Wrap::kRepeat;

  bool operator==(const Texture&) const = default;
};

struct Material {
  MaterialData data{};
  std::array<Texture, 4> textures;  // Colour, normal, emission, metallic and roughness.

  bool operator==(const Material& other) const;
  [[nodiscard]] bool is_glass() const { return data.blends != 0 || data.transmission > 0; }
  [[nodiscard]] bool is_cut_out() const { return data.alpha_cutoff > 0; }
};

// One placed copy of one primitive.
struct Instance {
  std::shared_ptr<const Geometry> geometry;
  uint32_t material = 0;
  uint32_t node = 0;  // The id that edits know it by.
  dmat4 to_world{1};
  bool casts_shadow = true;

  bool operator==(const Instance&) const = default;
};

enum class LightKind : uint8_t {
  kPoint = kLightPoint,
  kDirectional = kLightDirectional,
  kSpot = kLightSpot,
  kRectangle = kLightRectangle,
};

struct Light {
  LightKind kind = LightKind::kPoint;
  vec3 intensity{0};  // Colour included. Lux if directional, else candela.
  dvec3 position_m{0};
  dvec3 direction{0, -1, 0};  // A unit vector, the way the light travels.
  float range_m = 0;
  float inner_cone_rad = 0;
  float outer_cone_rad = 0;
  float radius = 0;  // As in LightData.
  vec3 half_width_m{0};
  vec3 half_height_m{0};
  bool casts_shadow = true;
};

struct RenderScene {
  std::vector<Material> materials;
  std::vector<Instance> instances;  // The visible ones.
  std::vector<Light> lights;        // Those that shine and are not baked.
  std::vector<Camera> cameras;      // Never empty: a scene without one gets an overview.
  vec3 sky_nits{0};
  std::shared_ptr<const FloatImage> panorama;  // A physical sky is painted into one.
  float panorama_rotation_rad = 0;
  dvec3 low_m{0};
  dvec3 high_m{0};
  // What it was made from, with the names and values that edits deal in.
  std::shared_ptr<const RemoraScene> description;
};

inline std::span<const RemoraSceneLight> LightsOf(const RemoraScene& description) {
  return {description.lights, description.light_count};
}
inline std::span<const RemoraSceneNode> NodesOf(const RemoraScene& description) {
  return {description.nodes, description.node_count};
}

// The way that a light shines, and which way is up for a rectangle.
Basis BasisOf(const RemoraLightValues& light);

// Its name is the camera's own text.
RemoraSceneCamera SceneCameraOf(const Camera& camera);

// The camera of that name, or the first for an empty name. The error lists those there are.
absl::StatusOr<Camera> FindCamera(std::span<const Camera> cameras, std::string_view name);

// True if the colours of light may pass the instance in unequal shares.
bool MayTint(const Instance& instance, const Material& material);

// False if no part of the instance can be inside the clip volume.
bool MayBeVisible(const Instance& instance, const dmat4& world_to_clip);

}  // namespace remora::preview
