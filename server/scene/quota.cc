#include "server/scene/quota.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/scene/placement.h"

namespace remora {
namespace {

// A posed mesh counts as a triangle for this many vertices and morph offsets, if that comes to more
// than it has. Smaller would count an ordinary face as several; larger lets posing hold up a tick.
constexpr uint64_t kPosedPointsPerTriangle = 16;
// What a grant takes besides its name, in memory and in each saved edit.
constexpr uint64_t kGrantBytes = 128;

absl::Status OverQuota(const char* what, double amount, double quota) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the player would have ", static_cast<uint64_t>(std::ceil(amount)), " ", what,
                   "; its quota is ", static_cast<uint64_t>(quota)));
}

void CountNode(const IndexedScene& scene, const Node& node, Holdings& holdings) {
  holdings.usage.things += CountCopies(node);
  holdings.usage.bytes += PoseBytes(node);
  if (node.mesh < 0) return;
  const MeshExtent& mesh = scene.extents[node.mesh];
  const uint64_t posed = PoseBytes(node) > 0 ? mesh.posed_points / kPosedPointsPerTriangle : 0;
  holdings.shown_triangles += CountCopies(node) * std::max(mesh.triangles, posed);
}

void CountLight(const Light& light, Holdings& holdings) {
  const double strongest = std::max({light.color.r, light.color.g, light.color.b});
  ++holdings.usage.things;
  holdings.brightness = std::max(holdings.brightness, strongest * light.intensity);
  if (light.type == LightType::kDirectional) ++holdings.suns;
}

void CountContent(const IndexedScene& scene, Thing thing, Holdings& holdings) {
  const Content& content = scene.ShelfOf(thing.kind).catalog.ById(thing.id);
  ++holdings.usage.things;
  for (const AssetRef& asset : content.assets) holdings.usage.bytes += asset->bytes;
  if (thing.kind == ThingKind::kMesh) {
    holdings.usage.triangles += scene.extents[content.index].triangles;
  } else if (thing.kind == ThingKind::kMaterial) {
    const glm::vec3 nits = scene.scene.materials[content.index].emission_nits;
    holdings.brightness = std::max<double>(holdings.brightness, std::max({nits.r, nits.g, nits.b}));
  }
}

}  // namespace

uint64_t PoseBytes(const Node& node) {
  const size_t joints = (node.skin != nullptr ? node.skin->joints.size() : 0) +
                        (node.deformation != nullptr ? node.deformation->joints.size() : 0);
  const size_t weights = node.deformation != nullptr ? node.deformation->morph_weights.size() : 0;
  return joints * sizeof(glm::mat4x3) + weights * sizeof(float);
}

Holdings HoldingsOf(const IndexedScene& scene, std::span<const Thing> things) {
  Holdings holdings;
  for (const Thing thing : things) {
    if (scene.NameOf(thing) == nullptr) continue;
    for (const auto& [player, right] : scene.rights.Of(thing).grants) {
      holdings.usage.bytes += player.size() + kGrantBytes;
    }
    if (thing.kind == ThingKind::kNode) {
      CountNode(scene, scene.nodes.ById(thing.id), holdings);
    } else if (thing.kind == ThingKind::kLight) {
      CountLight(scene.lights.ById(thing.id), holdings);
    } else {
      CountContent(scene, thing, holdings);
    }
  }
  return holdings;
}

absl::Status CheckHoldings(const Holdings& after, const Holdings& before, const Quota& quota) {
  if (after.suns > before.suns) {
    return absl::PermissionDeniedError("only an editor may make a directional light");
  }
  absl::Status status;
  const auto check = [&]<typename T>(const char* what, T now, T then, T most, double unit = 1) {
    if (now <= most || now <= then) return;
    status.Update(
        OverQuota(what, static_cast<double>(now) / unit, static_cast<double>(most) / unit));
  };
  check("things", after.usage.things, before.usage.things, quota.things);
  check("triangles in meshes", after.usage.triangles, before.usage.triangles, quota.triangles);
  check("triangles on nodes", after.shown_triangles, before.shown_triangles, quota.triangles);
  check("MiB of content", after.usage.bytes, before.usage.bytes, quota.mib << 20, 1 << 20);
  check("candela or nits in one source", after.brightness, before.brightness, quota.brightness);
  return status;
}

}  // namespace remora
