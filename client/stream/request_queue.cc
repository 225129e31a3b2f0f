#include "client/stream/request_queue.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/codec/wire.h"

namespace remora {
namespace {

// As many samples as the server takes from one client for a tick. More would only go stale in
// memory; with fewer, a tracer that submits in bursts would be refused on a healthy link.
constexpr size_t kMaxWaitingSamples = 4 * kMaxBatchSamples;

}  // namespace

void RequestQueue::SetViews(std::span<const ViewRequest> views, float cell_size_m) {
  InterestSnapshot& interest = requests_.interest;
  if (!Demand::Differ(views, interest.views, cell_size_m)) return;
  interest.views.assign(views.begin(), views.end());
  ++interest.serial;
  changed_ = true;
}

void RequestQueue::SetSpots(std::span<const SpotRequest> spots) {
  InterestSnapshot& interest = requests_.interest;
  if (std::ranges::equal(spots, *interest.spots)) return;
  interest.spots = std::make_shared<const std::vector<SpotRequest>>(spots.begin(), spots.end());
  ++interest.serial;
  changed_ = true;
}

void RequestQueue::SetBytesPerSecond(uint32_t bytes_per_second) {
  changed_ |= std::exchange(requests_.bytes_per_second, bytes_per_second) != bytes_per_second;
}

absl::Status RequestQueue::SubmitRays(std::span<const RayRequest> rays) {
  if (rays.size() > kMaxLiveRays) return OverLimit(rays.size(), "rays", kMaxLiveRays);
  if (rays.empty()) return absl::OkStatus();
  std::vector<RayRequest>& queued = requests_.rays;
  queued.insert(queued.end(), rays.begin(), rays.end());
  // Only the newest can live. Trimming in large steps keeps the cost of a ray constant.
  if (queued.size() > 2 * kMaxLiveRays) queued.erase(queued.begin(), queued.end() - kMaxLiveRays);
  ++requests_.interest.serial;
  changed_ = true;
  return absl::OkStatus();
}

absl::Status RequestQueue::SubmitSamples(std::span<const RadianceSample> samples, uint64_t revision,
                                         uint64_t samples_done) {
  if (samples_submitted_ - samples_done + samples.size() > kMaxWaitingSamples) {
    return absl::ResourceExhaustedError(
        absl::StrCat("at most ", kMaxWaitingSamples, " samples can wait to be sent"));
  }
  if (samples.empty()) return absl::OkStatus();
  samples_submitted_ += samples.size();
  requests_.samples.push_back({{samples.begin(), samples.end()}, revision});
  changed_ = true;
  return absl::OkStatus();
}

void RequestQueue::Redeliver(std::span<const Key> keys) {
  if (keys.empty()) return;
  std::vector<Key>& queued = requests_.redeliveries.keys;
  if (queued.size() + keys.size() > table_cells_) return RedeliverWanted();
  queued.insert(queued.end(), keys.begin(), keys.end());
  changed_ = true;
}

SessionRequests RequestQueue::Take() {
  changed_ = false;
  return {requests_.interest, requests_.bytes_per_second, std::exchange(requests_.rays, {}),
          std::exchange(requests_.samples, {}), std::exchange(requests_.redeliveries, {})};
}

}  // namespace remora
