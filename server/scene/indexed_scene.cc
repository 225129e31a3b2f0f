#include "server/scene/indexed_scene.h"

#include <utility>

#include "server/scene/placement.h"

namespace remora {
namespace {

Scene ReadyForEdits(Scene scene) {
  for (Node& node : scene.nodes) node.like = node.id;
  Place(scene);
  return scene;
}

SharedVector<Light> AllLights(const Scene& scene) {
  SharedVector<Light> lights = scene.lights;
  for (const Light& light : scene.hidden_lights) lights.push_back(light);
  return lights;
}

SharedVector<MaterialName> MaterialNames(const Scene& scene) {
  SharedVector<MaterialName> names;
  uint32_t id = 0;
  for (const Material& material : scene.materials) names.push_back({++id, material.name});
  return names;
}

}  // namespace

IndexedScene::IndexedScene(Scene loaded)
    : scene(ReadyForEdits(std::move(loaded))),
      nodes(scene.nodes),
      lights(AllLights(scene)),
      materials(MaterialNames(scene)),
      mesh_bounds(std::make_shared<std::vector<Bounds>>(MeshBounds(scene))) {
  for (const Node& node : nodes.items()) copies += CountCopies(node);
  const SharedMap<Camera>& all = scene.cameras;
  for (auto camera = all.begin(); camera != all.end(); ++camera) {
    cameras.Mutable(uint64_t{camera->node} << 32 | camera.key()) = camera.key();
  }
}

}  // namespace remora
