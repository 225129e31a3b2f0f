#include "server/world/probe_tracer.h"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace remora {
namespace {

template <typename T>
void MakeRoom(Device& device, Buffer<T>& buffer, size_t size) {
  if (buffer.size() < size) buffer = Buffer<T>(device, size);
}

}  // namespace

void ProbeTracer::Run(const Stage& stage) {
  device_.Run(stage);
  for (const uint64_t rays : counter_.Download(1)) rays_ = std::max(rays_, rays);
}

absl::StatusOr<std::vector<uint32_t>> ProbeTracer::Place(const SceneView& scene,
                                                         std::span<const Key> keys) {
  std::vector<uint32_t> places;
  if (keys.empty()) return places;
  keys_.Assign(device_, keys);
  counter_.Assign(device_, std::span(&rays_, 1));
  MakeRoom(device_, numbers_, keys.size() * kProbePlaces);
  Run(ScoreProbePlaces{scene, cache_.cells().grid, keys_.view(), numbers_.data(), counter_.data()});
  const std::vector<float> scores = numbers_.Download(keys.size() * kProbePlaces);
  if (absl::Status status = device_.Finish(); !status.ok()) return status;
  for (auto own = scores.begin(); own != scores.end(); own += kProbePlaces) {
    places.push_back(CandidatePlace(std::max_element(own, own + kProbePlaces) - own));
  }
  return places;
}

absl::StatusOr<std::vector<ProbeTracer::Outcome>> ProbeTracer::Trace(
    const SceneView& scene, std::span<const Order> orders) {
  std::vector<ProbeTask> tasks;
  for (const Order& order : orders) {
    tasks.push_back({vec3(ProbePosition(lattice_, order.key, order.place) - lattice_.origin_m),
                     RemoraHash(SplitKey(order.key))});
  }
  tasks_.Assign(device_, tasks);
  counter_.Assign(device_, std::span(&rays_, 1));
  MakeRoom(device_, texels_, orders.size() * kProbeTexels);
  MakeRoom(device_, numbers_, orders.size() * kProbeDistances);
  device_.Zero(texels_.data(), orders.size() * kProbeTexels * sizeof(vec4));
  Run(TraceProbes{scene, tasks_.view(), cache_.light().shown, cache_.cells(), queues_.requests(),
                  texels_.data(), numbers_.data(), counter_.data()});
  const std::vector<vec4> texels = texels_.Download(orders.size() * kProbeTexels);
  const std::vector<float> distances_m = numbers_.Download(orders.size() * kProbeDistances);
  if (absl::Status status = device_.Finish(); !status.ok()) return status;

  std::vector<Outcome> outcomes(orders.size());
  const auto quantize = [&](size_t i) {
    const Order& order = orders[i];
    ProbeMaps maps;
    float not_good = 0;
    for (const vec4 texel : std::span(texels).subspan(i * kProbeTexels, kProbeTexels)) {
      maps.radiance_nits.emplace_back(texel);
      not_good += texel.w;
    }
    const float spacing_m = CellBox(cache_.cells().grid, order.key).size;
    for (const float own : std::span(distances_m).subspan(i * kProbeDistances, kProbeDistances)) {
      maps.distances.push_back(own / spacing_m);
    }
    outcomes[i] = {QuantizeProbe(order.key, order.place, maps, order.last),
                   not_good / kProbeTexels};
  };
  device_.RunOnHost([&] { tbb::parallel_for(size_t{0}, orders.size(), quantize); });
  return outcomes;
}

}  // namespace remora
