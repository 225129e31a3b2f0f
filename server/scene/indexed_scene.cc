#include "server/scene/indexed_scene.h"

#include <algorithm>
#include <utility>

#include "server/memory/budget.h"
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

SharedVector<Content> Nameless(size_t count) {
  SharedVector<Content> items;
  for (uint32_t index = 0; index < count; ++index) items.push_back({index + 1, "", index, {}});
  return items;
}

SharedVector<Content> LoadedMaterials(const Scene& scene) {
  SharedVector<Content> items = Nameless(scene.materials.size());
  for (Content& item : items) item.name = scene.materials[item.index].name;
  return items;
}

SharedVector<Content> LoadedMeshes(const Scene& scene) {
  SharedVector<Content> items = Nameless(scene.meshes.size());
  for (const Node& node : scene.nodes) {
    if (node.mesh >= 0 && items[node.mesh].name.empty()) items[node.mesh].name = node.name;
  }
  return items;
}

void Relate(Relation& relation, uint32_t from, uint32_t to, bool related) {
  related ? relation.Add(from, to) : relation.Remove(from, to);
}

}  // namespace

std::vector<uint32_t> Relation::Of(uint32_t from, size_t most) const {
  std::vector<uint32_t> found;
  for (auto pair = pairs_.LowerBound(uint64_t{from} << 32);
       pair != pairs_.end() && pair.key() >> 32 == from && found.size() < most; ++pair) {
    found.push_back(static_cast<uint32_t>(pair.key()));
  }
  return found;
}

Shelf::Shelf(SharedVector<Content> loaded) : catalog(std::move(loaded)) {
  for (const Content& item : catalog.items()) ids.push_back(item.id);
}

IndexedScene::IndexedScene(Scene loaded)
    : scene(ReadyForEdits(std::move(loaded))),
      nodes(scene.nodes),
      lights(AllLights(scene)),
      materials(LoadedMaterials(scene)),
      meshes(LoadedMeshes(scene)),
      textures(Nameless(scene.images.size())),
      extents(MeasureMeshes(scene)) {
  for (const Node& node : nodes.items()) {
    copies += CountCopies(node);
    Link(node, true);
  }
  for (const Content& mesh : meshes.catalog.items()) LinkMesh(mesh, true);
  for (const Content& material : materials.catalog.items()) LinkMaterial(material, true);
  for (const MeshExtent& extent : extents) content.triangles += extent.triangles;
  const SharedMap<Camera>& all = scene.cameras;
  for (auto camera = all.begin(); camera != all.end(); ++camera) {
    cameras.Mutable(uint64_t{camera->node} << 32 | camera.key()) = camera.key();
  }
  footprint = Footprint(*this);
}

absl::Status IndexedScene::Claim(const SceneLimits& limits, const char* what) {
  if (limits.memory == nullptr || (claim != nullptr && claim->bytes() == footprint.bytes())) {
    return absl::OkStatus();
  }
  auto resized = std::make_shared<MemoryClaim>(limits.memory, MemoryUse::kScene);
  absl::Status status = resized->Resize(footprint.bytes(), what);
  if (status.ok()) claim = std::move(resized);
  return status;
}

const Shelf& IndexedScene::ShelfOf(ThingKind kind) const {
  return kind == ThingKind::kMaterial ? materials : kind == ThingKind::kMesh ? meshes : textures;
}

Shelf& IndexedScene::ShelfOf(ThingKind kind) {
  return kind == ThingKind::kMaterial ? materials : kind == ThingKind::kMesh ? meshes : textures;
}

const std::string* IndexedScene::NameOf(Thing thing) const {
  const auto name_in = [&](const auto& catalog) {
    const uint64_t* serial = catalog.SerialOf(thing.id);
    return serial != nullptr ? &catalog[*serial].name : nullptr;
  };
  if (thing.kind == ThingKind::kNode) return name_in(nodes);
  if (thing.kind == ThingKind::kLight) return name_in(lights);
  return name_in(ShelfOf(thing.kind).catalog);
}

const Node* IndexedScene::FindNode(uint32_t id) const {
  const uint64_t* serial = nodes.SerialOf(id);
  return serial != nullptr ? &nodes[*serial] : nullptr;
}

const Light* IndexedScene::FindLight(uint32_t id) const {
  const uint64_t* serial = lights.SerialOf(id);
  return serial != nullptr ? &lights[*serial] : nullptr;
}

void IndexedScene::Link(const Node& node, bool linked) {
  if (node.mesh >= 0) Relate(meshes.users, node.mesh, node.id, linked);
  if (node.skin == nullptr) return;
  for (const uint32_t joint : node.skin->joints) Relate(skinned, joint, node.id, linked);
}

void IndexedScene::LinkMesh(const Content& mesh, bool linked) {
  for (const Primitive& primitive : scene.meshes[mesh.index]->primitives) {
    Relate(materials.users, primitive.material, mesh.id, linked);
  }
}

void IndexedScene::LinkMaterial(const Content& material, bool linked) {
  for (const Texture& texture : TexturesOf(std::as_const(scene.materials)[material.index])) {
    if (texture.image >= 0) Relate(textures.users, texture.image, material.id, linked);
  }
}

std::vector<AssetRef> IndexedScene::Assets() const {
  std::vector<AssetRef> assets(placements.begin(), placements.end());
  if (panorama != nullptr) assets.push_back(panorama);
  for (const Shelf* shelf : {&meshes, &textures}) {
    for (const Content& item : shelf->catalog.items()) {
      assets.insert(assets.end(), item.assets.begin(), item.assets.end());
    }
  }
  const auto id = [](const AssetRef& asset) -> const std::string& { return asset->id; };
  std::ranges::sort(assets, {}, id);
  const auto same = [](const AssetRef& a, const AssetRef& b) { return a->id == b->id; };
  assets.erase(std::unique(assets.begin(), assets.end(), same), assets.end());
  return assets;
}

}  // namespace remora
