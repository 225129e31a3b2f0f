#include "server/bake/hidden.h"

#include <algorithm>
#include <cmath>

#include <tbb/parallel_for.h>

#include "kernels/device/cpu/host_trace.h"
#include "server/world/device_scene.h"
#include "shaders/filter.h"

namespace remora {
namespace {

// A dim spot is hidden if none of this many rays reaches the sky, and this many of them meet an
// inside. With fewer rays chance decides, and more take time from the light. With fewer insides a
// wall near the back of a poster is hidden; with more, solids that overlap are not.
constexpr uint32_t kRays = 8;
constexpr uint32_t kInsidesToBeHidden = 3;
// The back of a double-sided face is an inside only if it is this near. Smaller misses the inside
// of a wall; larger takes a narrow room of such faces for one.
constexpr float kThickestSolidM = 0.4f;
// Rays start this far off a surface, in the finest cells. Less hits that surface itself; more
// starts beyond another that lies close.
constexpr float kLiftCells = 1.0f / 64;

// A spot is dim below this share of the mean of all. Smaller keeps the solids that light leaks
// into; larger puts off a room that is inside out.
constexpr float kDimShare = 0.1f;
// Black light says that a spot is sealed off, if it has this confidence. Lower puts off a room
// whose light is hard to find; higher keeps sealed ones.
constexpr uint32_t kConfidenceOfBlack = 4;
// About how many spots that mean is taken over. With fewer it is noisy; more take time.
constexpr size_t kSpotsForMean = 4096;
// Smaller batches leave threads idle; larger ones are slower to stop.
constexpr size_t kSpotsPerBatch = 1 << 16;

bool IsInside(const SurfaceView& surfaces, const Ray& ray, const Hit& hit) {
  return dot(surfaces.NormalOf(hit), ray.direction) > 0 &&
         (!surfaces.materials[surfaces.FacetOf(hit).material].double_sided ||
          hit.distance < kThickestSolidM);
}

// The back of a single-sided face is never drawn, whatever lies before it.
bool IsOnABack(const SceneView& scene, const Receiver& at, float lift_m) {
  if (at.in_air()) return false;
  const Hit own = TraceOnHost(scene, {at.position, 2 * lift_m, -at.normal, false});
  return own && dot(scene.surfaces.NormalOf(own), at.normal) < 0 &&
         !scene.surfaces.materials[scene.surfaces.FacetOf(own).material].double_sided;
}

bool IsHidden(const SceneView& scene, const Receiver& at, bool is_black, float lift_m,
              uint32_t seed) {
  uint32_t insides = is_black || IsOnABack(scene, at, lift_m) ? kInsidesToBeHidden : 0;
  for (uint32_t i = 0; i < kRays && insides + kRays - i >= kInsidesToBeHidden; ++i) {
    const Ray ray{at.position, kFar, SampleDirection(at, Sobol(i, seed)), false};
    const Hit hit = TraceOnHost(scene, ray);
    if (!hit) return false;
    insides += IsInside(scene.surfaces, ray, hit) ? 1 : 0;
  }
  return insides >= kInsidesToBeHidden;
}

}  // namespace

HiddenSpots::HiddenSpots(const Lattice& lattice)
    : lattice_(lattice),
      device_(MakeCpuDevice()),
      scene_(std::make_unique<DeviceScene>(*device_, lattice.origin_m)) {}

HiddenSpots::~HiddenSpots() = default;

absl::StatusOr<std::unique_ptr<HiddenSpots>> HiddenSpots::Create(const Scene& scene,
                                                                 const Lattice& lattice) {
  std::unique_ptr<HiddenSpots> hidden(new HiddenSpots(lattice));
  if (absl::Status status = hidden->scene_->Set(scene).status(); !status.ok()) return status;
  return hidden;
}

void HiddenSpots::RemoveFrom(std::vector<Spot>& spots, const BakeStore& store,
                             const KeepGoing& keep_going) const {
  const auto read = [&](const Spot& spot) {
    Filter filter(lattice_, [&](Key key) { return store.Find(key); });
    return filter.Sample(spot.position_m, spot.normal, spot.normal, spot.footprint_m);
  };
  double sum = 0;
  double count = 0;
  for (size_t i = 0; i < spots.size(); i += spots.size() / kSpotsForMean | 1, ++count) {
    sum += RemoraLuminance(read(spots[i]).irradiance);
  }
  const double dim_lux = kDimShare * sum / std::max(count, 1.0);

  const auto sure_of_black =
      static_cast<float>(std::min(kConfidenceOfBlack, SettledConfidence(store.target_error())));
  const SceneView scene = scene_->view();
  const float lift_m = kLiftCells * lattice_.cell_size_m;
  std::vector<uint8_t> is_hidden(spots.size());
  const auto judge = [&](size_t i) {
    const Spot& spot = spots[i];
    const Receiver at{vec3(spot.position_m - lattice_.origin_m) + spot.normal * lift_m,
                      spot.normal};
    const RemoraLight light = read(spot);
    const float lux = RemoraLuminance(light.irradiance);
    if (!light.found || lux > dim_lux) return;
    const bool is_black = lux == 0 && std::round(light.confidence) >= sure_of_black;
    is_hidden[i] = IsHidden(scene, at, is_black, lift_m, Hash(i, 0)) ? 1 : 0;
  };
  for (size_t i = 0; i < spots.size() && (i == 0 || keep_going()); i += kSpotsPerBatch) {
    tbb::parallel_for(i, std::min(i + kSpotsPerBatch, spots.size()), judge);
  }
  size_t kept = 0;
  for (size_t i = 0; i < spots.size(); ++i) {
    if (is_hidden[i] == 0) spots[kept++] = spots[i];
  }
  spots.resize(kept);
}

}  // namespace remora
