#include "client/cli/swarm_scenery.h"

#include "absl/strings/str_cat.h"
#include "client/preview/scene_loader.h"

namespace remora::cli {
namespace {

// Every instance is expanded, at about 60 bytes a triangle.
constexpr size_t kMostSceneryTriangles = size_t{1} << 25;

absl::StatusOr<Scenery> MakeScenery(const preview::RenderScene& scene) {
  const preview::Camera& camera = scene.cameras.front();
  std::vector<TriangleBvh::Corners> triangles;
  for (const preview::Instance& instance : scene.instances) {
    const preview::Material& material = scene.materials[instance.material];
    if (material.is_glass() || material.is_cut_out()) continue;
    const preview::Geometry& mesh = *instance.geometry;
    if (triangles.size() + mesh.indices.size() / 3 > kMostSceneryTriangles) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the swarm looks for misses in scenes of ", kMostSceneryTriangles, " triangles at most"));
    }
    const auto corner = [&](size_t i) {
      const glm::dvec4 local(mesh.vertices[mesh.indices[i]].position, 1);
      return vec3(dvec3(instance.to_world * local) - camera.position_m);
    };
    for (size_t i = 0; i + 2 < mesh.indices.size(); i += 3) {
      const TriangleBvh::Corners t = {corner(i), corner(i + 1), corner(i + 2)};
      if (std::isfinite(length(t[0] + t[1] + t[2]))) triangles.push_back(t);
    }
  }
  return Scenery{camera.position_m, TriangleBvh(std::move(triangles)), camera.vertical_fov_rad};
}

}  // namespace

absl::StatusOr<Scenery> FetchScenery(const Client& client, double timeout_s) {
  const auto scene = preview::LoadRenderScene(client, timeout_s);
  if (!scene.ok()) return scene.status();
  return MakeScenery(**scene);
}

}  // namespace remora::cli
