#include "server/scene/shapes.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "server/scene/hierarchy.h"

namespace remora {
namespace {

void AppendQuad(Primitive& out, glm::vec3 corner, glm::vec3 u, glm::vec3 v) {
  const auto first = static_cast<uint32_t>(out.positions.size());
  for (const glm::vec2 uv : {glm::vec2(0, 0), glm::vec2(1, 0), glm::vec2(1, 1), glm::vec2(0, 1)}) {
    out.positions.push_back(corner + uv.x * u + uv.y * v);
    out.normals.push_back(glm::normalize(glm::cross(u, v)));
    out.uvs[0].push_back(uv);
  }
  for (const uint32_t index : {0, 1, 2, 0, 2, 3}) out.indices.push_back(first + index);
}

Light& AddNamedLight(Scene& scene, std::string name, LightType type, float intensity) {
  Light light;
  for (const Light& other : std::as_const(scene.lights)) light.id = std::max(light.id, other.id);
  if (!scene.hidden_lights.empty()) light.id = std::max(light.id, scene.hidden_lights.back().id);
  ++light.id;
  light.name = std::move(name);
  light.type = type;
  light.intensity = intensity;
  return scene.lights.emplace_back(std::move(light));
}

}  // namespace

Primitive Quad(glm::vec3 corner, glm::vec3 u, glm::vec3 v, int material) {
  Primitive quad;
  quad.material = material;
  AppendQuad(quad, corner, u, v);
  return quad;
}

Primitive Box(glm::vec3 low, glm::vec3 high, int material) {
  Primitive box;
  box.material = material;
  const glm::mat3 edges(1);
  for (int axis = 0; axis < 3; ++axis) {
    const glm::vec3 u = edges[(axis + 1) % 3];
    const glm::vec3 v = edges[(axis + 2) % 3];
    AppendQuad(box, glm::vec3(0), v, u);
    AppendQuad(box, edges[axis], u, v);
  }
  // Picked, not summed, so that faces share their corners to the last bit.
  for (glm::vec3& p : box.positions) p = glm::mix(low, high, glm::bvec3(p));
  return box;
}

Primitive Sphere(glm::vec3 center, float radius, int material, int rings) {
  std::vector<glm::vec2> profile;
  for (int ring = 0; ring <= rings; ++ring) {
    const double angle = std::numbers::pi * ring / rings;
    profile.emplace_back(ring == rings ? 0 : radius * std::sin(angle), -radius * std::cos(angle));
  }
  Primitive sphere = Lathe(center, profile, material, 2 * rings);
  for (size_t i = 0; i < sphere.positions.size(); ++i) {
    sphere.normals[i] = glm::normalize(sphere.positions[i] - center);
  }
  return sphere;
}

Primitive Lathe(glm::vec3 base, const std::vector<glm::vec2>& profile, int material, int segments) {
  Primitive lathe;
  lathe.material = material;
  const size_t last = profile.size() - 1;
  for (size_t i = 0; i <= last; ++i) {
    const glm::vec2 along =
        glm::normalize(profile[std::min(i + 1, last)] - profile[i > 0 ? i - 1 : 0]);
    for (int s = 0; s <= segments; ++s) {
      const double angle = 2 * std::numbers::pi * (s % segments) / segments;
      const glm::vec3 out(std::sin(angle), 0, std::cos(angle));
      lathe.positions.push_back(base + out * profile[i].x + glm::vec3(0, profile[i].y, 0));
      lathe.normals.push_back(out * along.y - glm::vec3(0, along.x, 0));
      lathe.uvs[0].push_back(glm::vec2(s, last - i) / glm::vec2(segments, last));
      if (i == last || s == segments || profile[i] == profile[i + 1]) continue;
      const auto a = static_cast<uint32_t>(lathe.positions.size() - 1);
      const uint32_t b = a + segments + 1;
      if (profile[i].x > 0) lathe.indices.insert(lathe.indices.end(), {a, a + 1, b + 1});
      if (profile[i + 1].x > 0) lathe.indices.insert(lathe.indices.end(), {a, b + 1, b});
    }
  }
  return lathe;
}

Primitive Inverted(Primitive primitive) {
  std::reverse(primitive.indices.begin(), primitive.indices.end());
  for (glm::vec3& normal : primitive.normals) normal = -normal;
  return primitive;
}

int AddMaterial(Scene& scene, std::string name, glm::vec3 albedo, glm::vec3 emission_nits) {
  Material& material = scene.materials.emplace_back();
  material.name = std::move(name);
  material.base_color = glm::vec4(albedo, 1);
  material.emission_nits = emission_nits;
  return static_cast<int>(scene.materials.size()) - 1;
}

uint32_t AddObject(Scene& scene, std::string name, std::vector<Primitive> primitives,
                   const Transform& transform, uint32_t parent) {
  Node node;
  for (const Node& other : std::as_const(scene.nodes)) node.id = std::max(node.id, other.id);
  ++node.id;
  node.name = std::move(name);
  node.parent = parent;
  node.transform = transform;
  node.mesh = static_cast<int>(scene.meshes.size());
  scene.meshes.push_back(std::make_shared<Mesh>(Mesh{std::move(primitives)}));
  scene.nodes.push_back(node);
  Place(scene);
  return node.id;
}

Light& AddPointLight(Scene& scene, std::string name, glm::dvec3 position_m, float candela) {
  Light& light = AddNamedLight(scene, std::move(name), LightType::kPoint, candela);
  light.position_m = position_m;
  return light;
}

Light& AddSun(Scene& scene, std::string name, glm::vec3 direction, float lux) {
  Light& light = AddNamedLight(scene, std::move(name), LightType::kDirectional, lux);
  light.direction = glm::normalize(direction);
  return light;
}

void AddCamera(Scene& scene, std::string name, glm::dvec3 position_m, glm::dvec3 target_m,
               float vertical_fov_rad) {
  const glm::vec3 forward = glm::normalize(target_m - position_m);
  const glm::vec3 up = std::abs(forward.y) < 0.999f ? glm::vec3(0, 1, 0) : glm::vec3(0, 0, -1);
  scene.cameras.push_back({std::move(name), position_m, forward,
                           glm::normalize(up - forward * glm::dot(up, forward)), vertical_fov_rad});
}

}  // namespace remora
