#include "tests/support/path_tracer.h"

#include <algorithm>

#include "server/world/device_scene.h"
#include "tests/support/lit_world.h"

namespace remora::test {
namespace {

constexpr float kLiftM = 2e-4f;  // Points are given on their surfaces, give or take rounding.

}  // namespace

std::vector<vec3> TraceTruth(const Scene& scene, std::span<const Spot> spots, uint32_t paths) {
  const std::unique_ptr<Device> device =
      BestBackend() == Backend::kCuda ? MakeCudaDevice().value() : MakeCpuDevice();
  const dvec3 origin_m = ChooseOrigin(scene, 0.0625f);
  DeviceScene device_scene(*device, origin_m);
  device_scene.Set(scene).value();
  std::vector<Receiver> receivers;
  for (const Spot& spot : spots) {
    receivers.push_back({vec3(spot.position_m - origin_m) + spot.normal * kLiftM, spot.normal});
  }
  const Buffer<Receiver> points(*device, receivers);
  const Buffer<Tally> tallies(*device, receivers.size());
  // In rounds, summed as doubles: a float can't take in a million samples.
  const uint32_t jobs = std::clamp(paths / kPathsPerJob, 1u, spots.size() > 1 << 16 ? 32u : 1024u);
  const uint32_t rounds = std::max(paths / (jobs * kPathsPerJob), 1u);

  std::vector<dvec3> sums(spots.size(), dvec3(0));
  for (uint32_t seed = 0; seed < rounds; ++seed) {
    device->Zero(tallies.data(), tallies.size() * sizeof(Tally));
    device->Run(TraceReceivers{device_scene.view(), points.view(), jobs, seed, tallies.data()});
    const std::vector<Tally> round = tallies.Download(tallies.size());
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] += dvec3(Mean(round[i]).color) / double(rounds);
  }

  if (const absl::Status status = device->Finish(); !status.ok())
    throw absl::BadStatusOrAccess(status);
  return {sums.begin(), sums.end()};
}

}  // namespace remora::test
