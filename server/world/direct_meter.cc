#include "server/world/direct_meter.h"

#include <algorithm>

namespace remora {
namespace {

// Fewer wait for the device more often; more keep 40 bytes each of its memory.
constexpr size_t kDirectPointsAtOnce = 1 << 16;
// Embree takes no ray from much further off.
constexpr double kFarthestPointM = 1e15;

}  // namespace

absl::StatusOr<std::vector<vec3>> DirectMeter::Measure(const SceneView& scene,
                                                       std::span<const Spot> points,
                                                       uint64_t& rays) {
  std::vector<vec3> lux;
  lux.reserve(points.size());
  while (lux.size() < points.size()) {
    const size_t count = std::min(points.size() - lux.size(), kDirectPointsAtOnce);
    std::vector<Receiver> receivers;
    receivers.reserve(count);
    for (const Spot& point : points.subspan(lux.size(), count)) {
      const dvec3 normal(point.normal);
      receivers.push_back(
          {vec3(clamp(point.position_m - origin_m_, -kFarthestPointM, kFarthestPointM)),
           length(normal) > 0 ? vec3(normalize(normal)) : vec3(0)});
    }
    receivers_.Assign(device_, receivers);
    lux_.Assign(device_, std::vector(count, vec4(0)));
    rays_.Assign(device_, std::span(&rays, 1));
    device_.Run(TraceDirect{scene, receivers_.view(), lux_.data(), rays_.data()});
    const std::vector<vec4> sums = lux_.Download(count);
    const std::vector<uint64_t> counted = rays_.Download(1);
    if (absl::Status status = device_.Finish(); !status.ok()) return status;
    for (const vec4 sum : sums) lux.push_back(min(vec3(sum), kFar));
    rays = counted[0];
  }
  return lux;
}

}  // namespace remora
