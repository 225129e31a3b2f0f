#include "server/stream/sample_queue.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "proto/codec/wire.h"

namespace remora {
namespace {

// Samples for one tick, in all and from one source. More would lengthen the tick; with fewer, a
// tracer's samples overflow whenever a tick is slow.
constexpr size_t kMaxQueuedSamples = 1 << 20;
constexpr size_t kMaxQueuedSamplesPerSource = 1 << 17;

std::optional<SubmittedSample> ReadSample(const v1::SampleBatch& batch, int i) {
  const SubmittedSample sample{VectorAt(batch.positions_m(), i),
                               UnitOrZero(VectorAt(batch.normals(), i)),
                               batch.footprints_m(i),
                               UnitOrZero(VectorAt(batch.directions(), i)),
                               VectorAt(batch.radiances_nits(), i),
                               batch.densities_per_sr(i)};
  const vec3 radiance = sample.radiance_nits;
  if (!IsFiniteVector(sample.position_m) || sample.normal == vec3(0) ||
      sample.direction == vec3(0) || !IsFiniteSize(sample.footprint_m) ||
      !(sample.density_per_sr > 0) || !std::isfinite(sample.density_per_sr) ||
      !IsFiniteVector(radiance / sample.density_per_sr) || min(radiance, 0.0f) != vec3(0)) {
    return std::nullopt;
  }
  return sample;
}

}  // namespace

absl::Status SampleQueue::Add(uint64_t source, const v1::SampleBatch& batch,
                              v1::SubmitCounts& counts) {
  const int count = batch.footprints_m_size();
  if (static_cast<size_t>(count) > kMaxBatchSamples) {
    return OverLimit(count, "samples in a batch", kMaxBatchSamples);
  }
  for (const int size : {batch.positions_m_size(), batch.normals_size(), batch.directions_size(),
                         batch.radiances_nits_size(), 3 * batch.densities_per_sr_size()}) {
    if (size != 3 * count) return absl::InvalidArgumentError("a sample lacks some of its numbers");
  }
  std::vector<SubmittedSample> valid;
  valid.reserve(count);
  for (int i = 0; i < count; ++i) {
    if (const auto sample = ReadSample(batch, i)) valid.push_back(*sample);
  }

  const std::lock_guard lock(mutex_);
  size_t& queued = queued_by_source_[source];
  const size_t stale = batch.revision() == revision_ ? 0 : valid.size();
  const size_t accepted = std::min({valid.size() - stale, kMaxQueuedSamples - samples_.size(),
                                    kMaxQueuedSamplesPerSource - queued});
  const size_t invalid = count - valid.size();
  const size_t overflowed = valid.size() - stale - accepted;
  queued += accepted;
  samples_.insert(samples_.end(), valid.data(), valid.data() + accepted);

  counts.set_samples_accepted(counts.samples_accepted() + accepted);
  counts.set_samples_stale(counts.samples_stale() + stale);
  counts.set_samples_invalid(counts.samples_invalid() + invalid);
  counts.set_samples_overflowed(counts.samples_overflowed() + overflowed);
  totals_.set_samples_stale(totals_.samples_stale() + stale);
  totals_.set_samples_invalid(totals_.samples_invalid() + invalid);
  totals_.set_samples_overflowed(totals_.samples_overflowed() + overflowed);
  return absl::OkStatus();
}

void SampleQueue::SetRevision(uint64_t revision) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(revision_, revision) == revision) return;
  totals_.set_samples_stale(totals_.samples_stale() + samples_.size());
  samples_.clear();
  queued_by_source_.clear();
}

std::vector<SubmittedSample> SampleQueue::Take() {
  const std::lock_guard lock(mutex_);
  totals_.set_samples_accepted(totals_.samples_accepted() + samples_.size());
  queued_by_source_.clear();
  return std::exchange(samples_, {});
}

v1::SubmitCounts SampleQueue::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace remora
