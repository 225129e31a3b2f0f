// A scene, in metres and photometric units. A copy takes constant time and shares all that it does
// not change, so an edit makes a new Scene from the last.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

#include "proto/rig/rig.h"
#include "server/scene/shared_map.h"

namespace remora {

// 8-bit RGBA, top row first. Colour is sRGB-encoded, except in normal and transmission maps.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgba;
  std::string file{};  // The PNG or JPEG that it came from, if any, which previews get as it is.
};

enum class Wrap : uint8_t { kRepeat, kClamp, kMirror };

struct Texture {
  int image = -1;                 // Index into Scene::images, or -1 for none.
  int uv_set = 0;                 // 0 or 1.
  glm::mat3x2 uv_transform{1.f};  // Applied to (u, v, 1).
  Wrap wrap_u = Wrap::kRepeat;
  Wrap wrap_v = Wrap::kRepeat;

  bool operator==(const Texture&) const = default;
};

enum class AlphaMode : uint8_t { kOpaque, kMask, kBlend };

struct Material {
  std::string name;
  glm::vec4 base_color{1};
  Texture base_color_texture;
  Texture normal_texture;
  float normal_scale = 1;
  glm::vec3 emission_nits{0};  // Factor times strength.
  Texture emission_texture;
  AlphaMode alpha_mode = AlphaMode::kOpaque;
  float alpha_cutoff = 0.5f;
  float transmission = 0;  // The share of light that passes straight through.
  bool double_sided = false;
  float metallic = 0;
  float roughness = 1;
  Texture metallic_roughness_texture{};  // Roughness in green, metallic in blue.

  bool operator==(const Material&) const = default;
};

// Indexed triangles, counter-clockwise from the front. Positions are finite and indices in range.
// Every other array is empty or as long as `positions`.
struct Primitive {
  std::vector<glm::vec3> positions;
  std::vector<glm::vec3> normals;
  std::array<std::vector<glm::vec2>, 2> uvs;
  std::vector<glm::vec4> colors;
  std::vector<uint32_t> indices;
  int material = 0;                  // Always an index into Scene::materials.
  std::shared_ptr<const Rig> rig{};  // Null if no pose moves it.
};

struct Mesh {
  std::vector<Primitive> primitives;
  Deformation rest{};  // The pose that the primitives' own positions are in.
};

// Scales, shears, rotates and then translates.
struct Transform {
  glm::dvec3 translation_m{0};
  glm::dquat rotation{1, 0, 0, 0};
  glm::dvec3 scale{1};
  glm::dvec3 shear{0};  // x by y, x by z, y by z. Only a node given as a matrix can have any.

  bool operator==(const Transform&) const = default;
};

// Where the copies of a node's mesh stand in the node's space.
using Placements = std::vector<glm::mat4x3>;

// Lets nodes pose a mesh. The matrix of a joint is the product of `root_to_node`, the transforms
// from below `root` down to the joint, and its inverse bind matrix. So what moves the root moves
// the whole and leaves the pose alone, and so does the transform of the mesh's own node.
struct Skin {
  uint32_t root = 0;  // A node's id, or 0 for the world.
  glm::dmat4x3 root_to_node{1};
  std::vector<uint32_t> joints;  // Ids. One that is not below the root stays as Mesh::rest has it.
  std::vector<glm::mat4x3> inverse_binds;

  bool operator==(const Skin&) const = default;
};

// A part of the hierarchy that edits work on. Place() derives instances and lights from it.
struct Node {
  uint32_t id = 0;  // Stable across edits, and never 0.
  std::string name;
  uint32_t parent = 0;  // An id, or 0 for a root.
  Transform transform;
  int mesh = -1;                                 // Index into Scene::meshes, or -1 for none.
  std::shared_ptr<const Placements> placements;  // Null for one copy, at the node itself.
  bool hidden = false;
  uint32_t like = 0;  // For SceneEditor: the id of the loaded node that this is, or copies.
  std::shared_ptr<const Skin> skin{};
  // What edits have set, if any. Its joints override the skin's, and its weights the mesh's own.
  std::shared_ptr<const Deformation> deformation{};
  bool no_shadow = false;  // Light passes through its mesh and those of its descendants.

  bool operator==(const Node&) const = default;
};

// One placed copy of a mesh. A transform that mirrors also swaps which winding is the front.
struct Instance {
  uint64_t id = 0;  // Stable across edits.
  int mesh = 0;     // Index into Scene::meshes.
  glm::dmat4 to_world{1};
  // Null for the mesh as it is. The pointer changes only when the pose does.
  std::shared_ptr<const Deformation> deformation{};
  bool no_shadow = false;  // Its node or an ancestor says so.

  bool operator==(const Instance&) const = default;
};

enum class LightType : uint8_t { kDirectional, kPoint, kSpot, kRectangle };

// A KHR_lights_punctual light or a rectangle, placed in the world.
struct Light {
  uint32_t id = 0;  // Stable across edits.
  std::string name;
  LightType type = LightType::kPoint;
  glm::vec3 color{1};
  float intensity = 0;  // Lux if directional, else candela.
  glm::dvec3 position_m{0};
  glm::vec3 direction{0, 0, -1};  // The way the light travels.
  float range_m = 0;              // 0 is unlimited.
  float inner_cone_rad = 0;
  float outer_cone_rad = 0.7853982f;
  bool baked = false;  // Its direct light goes into the cache too.
  // If not 0, the id of the node that it moves with, and its place in that node's space.
  uint32_t node = 0;
  glm::dvec3 local_position_m{0};
  glm::dvec3 local_direction{0, 0, -1};
  glm::dvec3 local_up{0, 1, 0};
  float radius_m = 0;              // Of a point or a spot light.
  float angular_diameter_rad = 0;  // Of a directional light.
  float width_m = 1;               // Of a rectangle.
  float height_m = 1;
  glm::vec3 up{0, 1, 0};   // A rectangle's height lies along its part across `direction`.
  bool no_shadow = false;  // Nothing blocks its direct light.
  bool muted = false;

  bool operator==(const Light&) const = default;
};

struct Camera {
  std::string name;
  glm::dvec3 position_m{0};
  glm::vec3 forward{0, 0, -1};
  glm::vec3 up{0, 1, 0};
  float vertical_fov_rad = 0.7853982f;
  uint32_t node = 0;   // If not 0, the id of the node that it looks from, along -z.
  bool saved = false;  // By an edit.

  bool operator==(const Camera&) const = default;
};

// Equirectangular radiance, top row first. Direction d is at u = 0.5 + atan2(d.x, -d.z) / 2 pi and
// v = acos(d.y) / pi.
struct Panorama {
  int width = 0;
  int height = 0;
  std::vector<glm::vec3> texels;
};

// What a physical sky has besides its sun, which is the scene's brightest directional light.
struct Atmosphere {
  float haze = 1;  // Aerosols, as a multiple of a clear day's.
  glm::vec3 ground_albedo{0.3f};

  bool operator==(const Atmosphere&) const = default;
};

// It has a panorama, an atmosphere or neither.
struct Sky {
  glm::vec3 radiance_nits{0};  // Uniform, or the factor on the panorama or the physical sky.
  std::shared_ptr<const Panorama> panorama;
  float rotation_rad = 0;  // Of the panorama about +Y, counter-clockwise from above.
  std::optional<Atmosphere> atmosphere{};
  bool extract_sun = false;  // The panorama's sun is a directional light instead.

  bool operator==(const Sky&) const = default;
};

// Meshes, images and materials keep their indices through edits, which may add more and replace
// any. One that is removed leaves a blank that nothing refers to, and a later one may take its
// place.
struct Scene {
  SharedMap<std::shared_ptr<const Mesh>> meshes;
  SharedMap<std::shared_ptr<const Image>> images;
  SharedVector<Material> materials;
  SharedVector<Node> nodes;       // Parents come before their children.
  SharedMap<Instance> instances;  // The visible ones, each under its id. Placing writes them.
  uint64_t placed_triangles = 0;  // Of all those instances.
  SharedVector<Light> lights;     // Those that shine. Placing files each under its id.
  SharedVector<Light> hidden_lights;
  SharedVector<Camera> cameras;
  Sky sky;
};

}  // namespace remora
