#include "server/scene/footprint.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/placement.h"
#include "server/scene/quota.h"

namespace remora {
namespace {

// The most bytes that each thing takes, on the host and the device together. docs/scenes.md has
// what was measured. Smaller numbers let a world outgrow its budget; larger refuse what would fit.
constexpr uint64_t kNodeBytes = 4400;
constexpr uint64_t kInstanceBytes = 2200;
constexpr uint64_t kLightBytes = 8000;
constexpr uint64_t kContentBytes = 2000;  // A mesh, a material or a texture.
constexpr uint64_t kMeshBytes = 8000;
constexpr uint64_t kPrimitiveBytes = 1500;
constexpr uint64_t kTriangleBytes = 466;
constexpr uint64_t kEmissiveTriangleBytes = 330;   // These two come on top of those.
constexpr uint64_t kEmissiveInstanceBytes = 2000;  // For each of its emissive primitives.
constexpr uint64_t kPosedTriangleBytes = 500;
constexpr uint64_t kPosedVertexBytes = 32;
constexpr uint64_t kPanoramaTexelBytes = 20;
constexpr uint64_t kRightsBytes = 600;  // An owner, a lease or a grant.
// How many copies there are at once: of a name or a pose, in the scene, its messages and its saved
// edits; of a rig, in its mesh, flattened and on the device.
constexpr uint64_t kCopiesInMessages = 18;
constexpr uint64_t kCopiesOfRig = 3;

constexpr uint64_t kMinus = UINT64_MAX;

uint64_t NameBytes(const std::string& name) { return kCopiesInMessages * name.size(); }

// An edit spells out the names of what it refers to.
uint64_t NameBytes(const IndexedScene& scene, ThingKind kind, uint32_t id) {
  const std::string* name = id != 0 ? scene.NameOf({kind, id}) : nullptr;
  return name != nullptr ? NameBytes(*name) : 0;
}

bool Emits(const Material& material) { return material.emission_nits != glm::vec3(0); }

uint64_t BytesOf(const IndexedScene& scene, const Light& light) {
  return Footprint::LeastBytesOf(light) + NameBytes(scene, ThingKind::kNode, light.node);
}

uint64_t BytesOf(const IndexedScene& /*scene*/, const Content& content) {
  return kContentBytes + NameBytes(content.name);
}

uint64_t BytesOf(const IndexedScene& scene, const Material& material) {
  uint64_t bytes = 0;
  for (const Texture& texture : TexturesOf(material)) {
    if (texture.image < 0) continue;
    bytes += NameBytes(scene, ThingKind::kTexture, scene.textures.ids[texture.image]);
  }
  return bytes;
}

// On the device. The host's copy is the file's or an asset's.
uint64_t BytesOf(const IndexedScene& /*scene*/, const std::shared_ptr<const Image>& image) {
  return image->rgba.size();
}

uint64_t BytesOf(const IndexedScene& /*scene*/, const Rights& rights) {
  uint64_t bytes = kRightsBytes + NameBytes(rights.owner) + rights.lease.size();
  for (const auto& [player, right] : rights.grants) bytes += kRightsBytes + NameBytes(player);
  return bytes;
}

uint64_t BytesOf(const IndexedScene& /*scene*/, const Camera& camera) {
  return sizeof(Camera) + NameBytes(camera.name);
}

uint64_t BytesOf(const Sky& sky) {
  const uint64_t texel_bytes = kPanoramaTexelBytes + (sky.extract_sun ? sizeof(glm::vec3) : 0);
  return sky.panorama != nullptr ? texel_bytes * sky.panorama->texels.size() : 0;
}

// The file's content stays on the host for a reset, whatever replaces it.
uint64_t FileBytes(const Scene& loaded) {
  uint64_t bytes = 0;
  for (const auto& mesh : loaded.meshes) {
    for (const Primitive& primitive : mesh->primitives) bytes += GeometryBytes(primitive);
  }
  for (const auto& image : loaded.images) bytes += image->rgba.size() + image->file.size();
  const std::shared_ptr<const Panorama>& panorama = loaded.sky.panorama;
  return bytes + (panorama != nullptr ? sizeof(glm::vec3) * panorama->texels.size() : 0);
}

// Calls `visit` with each list whose items are counted by BytesOf alone, in both scenes.
template <typename Visit>
void ForEachList(const IndexedScene& a, const IndexedScene& b, const Visit& visit) {
  visit(a.lights.items(), b.lights.items());
  visit(a.meshes.catalog.items(), b.meshes.catalog.items());
  visit(a.materials.catalog.items(), b.materials.catalog.items());
  visit(a.textures.catalog.items(), b.textures.catalog.items());
  visit(a.scene.materials, b.scene.materials);
  visit(a.scene.images, b.scene.images);
  visit(a.scene.cameras, b.scene.cameras);
  visit(a.rights.all(), b.rights.all());
}

}  // namespace

uint64_t Footprint::LeastBytesOf(const Node& node) {
  return kNodeBytes + NameBytes(node.name) + kCopiesInMessages * PoseBytes(node);
}

uint64_t Footprint::LeastBytesOf(const Light& light) { return kLightBytes + NameBytes(light.name); }

Footprint::Footprint(const IndexedScene& loaded)
    : bytes_(FileBytes(loaded.scene) + BytesOf(loaded.scene.sky)) {
  ForEachList(loaded, loaded, [&](const auto& items, const auto& /*same*/) {
    for (const auto& item : items) bytes_ += BytesOf(loaded, item);
  });
  for (size_t i = 0; i < loaded.scene.meshes.size(); ++i) MeasureMesh(loaded, loaded.scene, i);
  for (const Node& node : loaded.nodes.items()) CountNode(loaded, loaded, node, 1);
}

void Footprint::Follow(const IndexedScene& loaded, const IndexedScene& from,
                       const IndexedScene& to) {
  bytes_ += BytesOf(to.scene.sky) - BytesOf(from.scene.sky);
  ForEachList(from, to, [&](const auto& before, const auto& after) {
    ForEachDifference(before, after, [&](uint64_t, const auto* old, const auto* item) {
      if (old != nullptr) bytes_ -= BytesOf(from, *old);
      if (item != nullptr) bytes_ += BytesOf(to, *item);
    });
  });

  absl::flat_hash_set<uint64_t> meshes;
  ForEachDifference(from.scene.meshes, to.scene.meshes,
                    [&](uint64_t index, const auto*, const auto*) { meshes.insert(index); });
  ForEachDifference(from.scene.materials, to.scene.materials,
                    [&](uint64_t index, const Material* old, const Material* material) {
                      if (old == nullptr || Emits(*old) == Emits(*material)) return;
                      for (const uint32_t id : to.materials.users.Of(index)) {
                        meshes.insert(to.meshes.catalog.ById(id).index);
                      }
                    });
  for (const uint64_t index : meshes) MeasureMesh(loaded, to.scene, index);

  ForEachDifference(from.nodes.items(), to.nodes.items(),
                    [&](uint64_t, const Node* old, const Node* node) {
                      if (old != nullptr) CountNode(loaded, from, *old, kMinus);
                      if (node != nullptr) CountNode(loaded, to, *node, 1);
                    });
}

uint64_t Footprint::bytes() const {
  return bytes_ + kTriangleBytes * std::min(repeated_triangles_, kMostRepeatedTriangles);
}

void Footprint::CountNode(const IndexedScene& loaded, const IndexedScene& scene, const Node& node,
                          uint64_t sign) {
  uint64_t bytes = LeastBytesOf(node) + NameBytes(scene, ThingKind::kNode, node.parent);
  if (node.like != node.id) bytes += NameBytes(loaded, ThingKind::kNode, node.like);
  if (node.mesh >= 0) {
    bytes += NameBytes(scene, ThingKind::kMesh, scene.meshes.ids[node.mesh]);
    ChangeTally(node.mesh, [&](MeshTally& tally) {
      tally.copies += sign * CountCopies(node);
      // A skin at rest counts too, as moving a joint poses it.
      if (node.skin != nullptr || node.deformation != nullptr) tally.poses += sign;
    });
  }
  bytes_ += sign * bytes;
}

void Footprint::MeasureMesh(const IndexedScene& loaded, const Scene& scene, uint64_t index) {
  const std::shared_ptr<const Mesh>& mesh = scene.meshes[index];
  const auto* of_file = loaded.scene.meshes.Find(index);
  const bool is_made = of_file == nullptr || *of_file != mesh;
  MeshTally rates{.own_bytes = mesh->primitives.empty() ? 0 : kMeshBytes,
                  .copy_bytes = kInstanceBytes};
  bool has_rig = false;
  for (const Primitive& primitive : mesh->primitives) {
    const Material& material = scene.materials[primitive.material];
    const uint64_t triangles = primitive.indices.size() / 3;
    const uint64_t emissive_bytes = Emits(material) ? kEmissiveTriangleBytes * triangles : 0;
    const uint64_t copies = (is_made ? 1 : 0) + (primitive.rig != nullptr ? kCopiesOfRig : 0);
    has_rig |= primitive.rig != nullptr;
    rates.triangles += triangles;
    rates.own_bytes += kPrimitiveBytes + NameBytes(material.name) + kTriangleBytes * triangles +
                       emissive_bytes + copies * GeometryBytes(primitive);
    rates.copy_bytes += Emits(material) ? kEmissiveInstanceBytes : 0;
    rates.pose_bytes += kPosedTriangleBytes * triangles + emissive_bytes +
                        kPosedVertexBytes * primitive.positions.size();
  }
  if (!has_rig) rates.pose_bytes = 0;
  ChangeTally(index, [&](MeshTally& tally) {
    rates.copies = tally.copies;
    rates.poses = tally.poses;
    tally = rates;
  });
}

void Footprint::ChangeTally(uint64_t mesh, absl::FunctionRef<void(MeshTally&)> change) {
  MeshTally& tally = meshes_.Mutable(mesh);
  CountTally(tally, kMinus);
  change(tally);
  CountTally(tally, 1);
}

void Footprint::CountTally(const MeshTally& tally, uint64_t sign) {
  bytes_ +=
      sign * (tally.own_bytes + tally.copies * tally.copy_bytes + tally.poses * tally.pose_bytes);
  if (tally.copies > 1 && tally.triangles <= kMostTrianglesToRepeat) {
    repeated_triangles_ += sign * (tally.copies - 1) * tally.triangles;
  }
}

}  // namespace remora
