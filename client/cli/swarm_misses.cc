#include "client/cli/swarm_misses.h"

#include "client/preview/camera.h"

namespace remora::cli {
namespace {

constexpr ivec2 kPlayerPicture{1920, 1080};

// As the mirror has them.
constexpr uint32_t kSearchGridSide = 32;
constexpr uint32_t kSearchPixels = kSearchGridSide * kSearchGridSide;
constexpr uint32_t kSearchStride = 601;
constexpr float kSearchRayLiftCells = 0.5f;
constexpr size_t kRaysPerSearch = 48;
constexpr float kSearchRayLifetimeS = 5;
constexpr std::chrono::seconds kRepeatRaysAfter{3};

// The place, from -1 to 1, of a search's pixel. A prime stride spreads the first few over the
// picture, and the R2 sequence moves each within its tile from search to search.
glm::dvec2 SearchedPixel(uint32_t search, uint32_t pixel) {
  const uint32_t tile = (pixel + search) * kSearchStride % kSearchPixels;
  const uint32_t row = tile / kSearchGridSide;
  const glm::dvec2 within =
      fract(glm::dvec2(0.7548776662466927, 0.5698402909980532) * double(search));
  return (glm::dvec2(tile % kSearchGridSide, row) + within) * (2.0 / kSearchGridSide) - 1.0;
}

}  // namespace

std::vector<RayRequest> MissFinder::Search(const Session& session, const ViewRequest& view) {
  const std::optional<Lattice> lattice = session.state().lattice;
  if (!lattice || view.forward == vec3(0)) return {};
  if (const auto now = std::chrono::steady_clock::now(); now - asked_since_ > kRepeatRaysAfter) {
    asked_.clear();
    asked_since_ = now;
  }
  ++searches_;
  preview::Camera camera;
  camera.vertical_fov_rad = scenery_->vertical_fov_rad;
  const glm::dvec2 extent = preview::Extent(camera, kPlayerPicture);
  const preview::Basis basis = preview::MakeBasis(view.forward);

  std::vector<RayRequest> rays;
  for (uint32_t pixel = 0; pixel < kSearchPixels && rays.size() < kRaysPerSearch; ++pixel) {
    const glm::dvec2 at = SearchedPixel(searches_, pixel) * extent;
    const vec3 direction = normalize(basis.forward + at.x * basis.right + at.y * basis.down);
    const auto landing = scenery_->surfaces.Cast(view.position_m - scenery_->origin_m, direction);
    if (!landing) continue;
    const dvec3 position_m = view.position_m + dvec3(direction * landing->distance);
    const vec3 normal = landing->normal;
    const float footprint_m = RemoraFootprintAt(landing->distance) / view.bounded_scale();
    const float lod = RemoraLod(footprint_m, lattice->cells_per_m());
    const CachedLight light = session.Sample(position_m, normal, normal, footprint_m);
    if (light.found && light.level < lod + 0.5f) continue;

    const int level = static_cast<int>(lod);
    const ivec3 cell = RemoraCoarsen(lattice->Locate(position_m), level).cell;
    if (!asked_.insert(JoinKey(RemoraKey(cell, level, RemoraFacing(normal)))).second) continue;
    const float lift_m =
        kSearchRayLiftCells * lattice->cell_size_m * static_cast<float>(1 << level);
    rays.push_back(
        {position_m + dvec3(normal * lift_m), -normal, footprint_m, kSearchRayLifetimeS});
  }
  return rays;
}

}  // namespace remora::cli
