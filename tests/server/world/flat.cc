#include "tests/server/world/flat.h"

#include <algorithm>
#include <stdexcept>

namespace remora::test {
namespace {

Node& Named(Scene& scene, std::string_view name) {
  return *std::ranges::find(scene.nodes, name, &Node::name);
}

// The floor and the walls of a room from x0 to x0 + 4, facing inwards.
std::vector<Primitive> Shell(float x0, int material) {
  const vec3 low(x0, 0, -2);
  const vec3 x(4, 0, 0);
  const vec3 y(0, 3, 0);
  const vec3 z(0, 0, 4);
  return {Quad(low, z, x, material), Quad(low, x, y, material), Quad(low + z, y, x, material),
          x0 < 0 ? Quad(low, y, z, material) : Quad(low + x, z, y, material),
          x0 < 0 ? Quad({-0.01f, 0, -2}, z, y, material) : Quad({0.01f, 0, -2}, y, z, material)};
}

}  // namespace

void Move(Scene& scene, std::string_view node, dvec3 translation_m) {
  Named(scene, node).transform.translation_m = translation_m;
  Place(scene);
}

void Hide(Scene& scene, std::string_view node) {
  Named(scene, node).hidden = true;
  Place(scene);
}

void Remove(Scene& scene, std::string_view node) {
  const auto position =
      std::distance(scene.nodes.begin(), std::ranges::find(scene.nodes, node, &Node::name));
  scene.nodes.Erase(scene.nodes.KeyAt(position));
  Place(scene);
}

std::vector<Spot> FloorSpots(glm::dvec2 low, glm::dvec2 high, int side) {
  std::vector<Spot> spots;
  for (int u = 0; u < side; ++u) {
    for (int v = 0; v < side; ++v) {
      const glm::dvec2 at = mix(low, high, glm::dvec2(u, v) / (side - 1.0));
      spots.push_back({{at.x, 0, at.y}, {0, 1, 0}});
    }
  }
  return spots;
}

const ClientProgress& ProgressOf(const TickResult& tick, uint64_t client) {
  const auto found = std::ranges::find(tick.clients, client, &ClientProgress::client);
  if (found == tick.clients.end()) throw std::out_of_range("the client has no interest");
  return *found;
}

Flat::Flat()
    : studio_paint(AddMaterial(scene, "Studio", vec3(0.6f))),
      studio_glow(AddMaterial(scene, "Studio glow", vec3(0), vec3(100))) {
  const int paint = AddMaterial(scene, "Next door", vec3(0.6f));
  const int glow = AddMaterial(scene, "Next door glow", vec3(0), vec3(100));
  const int black = AddMaterial(scene, "Black", vec3(0));
  scene.sky.radiance_nits = vec3(200);
  AddObject(scene, "Studio", Shell(-4, studio_paint));
  AddObject(scene, "Studio ceiling", {Quad({-2.5f, 3, -2}, {2.5f, 0, 0}, {0, 0, 4}, studio_paint)});
  AddObject(scene, "Studio panel", {Quad({-3, 1.5f, -1.95f}, {2, 0, 0}, {0, 1, 0}, studio_glow)});
  AddObject(scene, "Canopy", {Box({-3.2f, 0.8f, -1.2f}, {-0.8f, 0.9f, 1.2f}, black)});
  AddPointLight(scene, "Studio lamp", {-2, 2, 1}, 100);
  AddObject(scene, "Next door", Shell(0, paint));
  AddObject(scene, "Next door ceiling", {Quad({0, 3, -2}, {4, 0, 0}, {0, 0, 4}, paint)});
  AddObject(scene, "Next door panel", {Quad({1, 1.5f, -1.95f}, {2, 0, 0}, {0, 1, 0}, glow)});
  AddPointLight(scene, "Next door lamp", {2, 2, 1}, 100);
  AddObject(scene, "Pebble", {Box({0, -30, 0}, {0.1f, -29.9f, 0.1f}, paint)});
}

void Flat::Enter(LitWorld& lit) const {
  lit.world().SetInterest(kStudio, {{}, studio});
  lit.world().SetInterest(kNextDoor, {{}, next_door});
}

}  // namespace remora::test
