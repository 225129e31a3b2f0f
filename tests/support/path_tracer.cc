#include "tests/support/path_tracer.h"

#include <algorithm>
#include <stdexcept>

#include "server/world/device_scene.h"
#include "tests/support/lit_world.h"

namespace remora::test {
namespace {

constexpr float kLiftM = 2e-4f;  // Points are given on their surfaces, give or take rounding.

std::vector<vec3> Trace(const Scene& scene, std::span<const Spot> spots,
                        std::span<const Lobe> lobes, uint32_t paths) {
  const std::unique_ptr<Device> device =
      BestBackend() == Backend::kCuda ? MakeCudaDevice().value() : MakeCpuDevice();
  const dvec3 origin_m = ChooseOrigin(scene, 0.0625f);
  DeviceScene device_scene(*device, origin_m);
  device_scene.Set(scene).value();
  const LightsView lights = device_scene.view().lights;
  const uint32_t sampled =
      lights.emitters.glows.size + lights.baked.suns.size + lights.baked.lamps.size;
  if (!lobes.empty() && (sampled > 0 || lights.sky.texels != nullptr)) {
    throw std::runtime_error("true reflections can't be traced in a scene with such lights");
  }
  const Buffer<Lobe> device_lobes(*device, lobes);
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
    device->Run(TraceReceivers{device_scene.view(), points.view(), jobs, seed, tallies.data(),
                               nullptr, device_lobes.data()});
    const std::vector<Tally> round = tallies.Download(tallies.size());
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] += dvec3(Mean(round[i]).color) / double(rounds);
  }

  if (const absl::Status status = device->Finish(); !status.ok())
    throw absl::BadStatusOrAccess(status);
  return {sums.begin(), sums.end()};
}

}  // namespace

std::vector<vec3> TraceTruth(const Scene& scene, std::span<const Spot> spots, uint32_t paths) {
  return Trace(scene, spots, {}, paths);
}

std::vector<vec3> TraceReflections(const Scene& scene, std::span<const Reflection> reflections,
                                   uint32_t paths) {
  std::vector<Spot> spots;
  std::vector<Lobe> lobes;
  for (const Reflection& reflection : reflections) {
    spots.push_back(reflection.spot);
    lobes.push_back({reflection.direction, Square(reflection.roughness)});
  }
  std::vector<vec3> nits = Trace(scene, spots, lobes, paths);
  for (vec3& own : nits) own /= kPi;
  return nits;
}

}  // namespace remora::test
