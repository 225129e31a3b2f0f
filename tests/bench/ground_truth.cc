#include "tests/bench/ground_truth.h"

#include <cstdlib>
#include <stdexcept>

#include "absl/strings/numbers.h"
#include "tests/bench/truth_store.h"
#include "tests/bench/view_points.h"
#include "tests/support/path_tracer.h"

namespace remora::test {
namespace {

// Along the geometric normal. The tracer's own lift is along the plate's normal, which does not
// clear the surface when the plate stands steeply. Much more would blur contact shadows.
constexpr double kPlateLiftM = 1e-4;

uint32_t AllowedPaths(uint32_t paths) {
  const char* text = std::getenv("REMORA_TRUTH_PATHS");
  if (text == nullptr) return paths;
  uint32_t most = 0;
  if (!absl::SimpleAtoi(text, &most) || most == 0) {
    throw std::runtime_error("REMORA_TRUTH_PATHS must be a positive whole number");
  }
  return std::min(paths, most);
}

TruthStore& SharedTruthStore() {
  const char* folder = std::getenv("REMORA_TRUTH");
  static TruthStore store(folder != nullptr ? folder : "");
  return store;
}

std::vector<Spot> PlatesAt(std::span<const ShadedPoint> points) {
  std::vector<Spot> plates;
  for (const ShadedPoint& point : points) {
    plates.push_back(
        {point.position_m + dvec3(point.geometric_normal) * kPlateLiftM, point.shading_normal});
  }
  return plates;
}

}  // namespace

Truth TracePoints(const Scene& scene, std::vector<ShadedPoint> points, uint32_t paths) {
  if (points.empty()) throw std::runtime_error("there is no point to judge the light at");
  paths = AllowedPaths(paths);
  const std::string key = TruthKey(scene, points, paths, TracerSourceHash());
  std::optional<std::vector<vec3>> lux = SharedTruthStore().Find(key, points.size());
  if (!lux) {
    lux = TraceTruth(scene, PlatesAt(points), paths);
    SharedTruthStore().Keep(key, *lux);
  }
  return {std::move(points), *std::move(lux)};
}

Truth TraceView(const Scene& scene, const Camera& camera, uint32_t paths) {
  return TracePoints(scene, PointsInView(scene, camera, SeededPixels()).points, paths);
}

Truth ReadTruth(const std::filesystem::path& path) {
  Reference reference = ReadReference(path);
  if (reference.spots.empty()) throw std::runtime_error(path.string() + " has no points");
  Truth truth{{}, std::move(reference.lux)};
  for (const Spot& spot : reference.spots) {
    truth.points.push_back({spot.position_m, spot.normal, spot.normal});
  }
  return truth;
}

}  // namespace remora::test
