#include "client/cli/swarm_misses.h"

#include "client/preview/camera.h"

namespace remora::cli {
namespace {

constexpr ivec2 kPlayerPicture{1920, 1080};
constexpr float kMissLevels = 0.5f;  // As in mirror_misses.comp.

}  // namespace

std::vector<RayRequest> MissFinder::Search(const Session& session, const ViewRequest& view) {
  const std::optional<Lattice> lattice = session.state().lattice;
  if (!lattice || view.forward == vec3(0)) return {};
  preview::Camera camera;
  camera.vertical_fov_rad = scenery_->vertical_fov_rad;
  const glm::dvec2 extent = preview::Extent(camera, kPlayerPicture);
  const preview::Basis basis = preview::MakeBasis(view.forward);
  const glm::dvec2 jitter = MissJitter(++searches_);

  return rays_.Pick(*lattice, searches_, kMissGridPixels, [&](size_t pixel) -> std::optional<Miss> {
    const size_t row = pixel / kMissGridSide;
    const glm::dvec2 tile(pixel % kMissGridSide, row);
    const glm::dvec2 at = ((tile + jitter) * (2.0 / kMissGridSide) - 1.0) * extent;
    const vec3 direction = normalize(basis.forward + at.x * basis.right + at.y * basis.down);
    const auto landing = scenery_->surfaces.Cast(view.position_m - scenery_->origin_m, direction);
    if (!landing) return std::nullopt;
    const dvec3 position_m = view.position_m + dvec3(direction * landing->distance);
    const vec3 normal = landing->normal;
    const float footprint_m = RemoraFootprintAt(landing->distance) / view.bounded_scale();
    const float lod = RemoraLod(footprint_m, lattice->cells_per_m());
    const CachedLight light = session.Sample(position_m, normal, normal, footprint_m);
    if (light.found && light.level < lod + kMissLevels) return std::nullopt;
    return Miss{position_m, normal, footprint_m};
  });
}

}  // namespace remora::cli
