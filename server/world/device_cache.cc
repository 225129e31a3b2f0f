#include "server/world/device_cache.h"

#include <algorithm>

namespace remora {

DeviceCache::DeviceCache(Device& device, uint32_t cells, float cell_size_m)
    : device_(device),
      cell_size_m_(cell_size_m),
      counters_(device, 1),
      keys_(device, cells),
      record_of_slot_(device, cells),
      state_(device, cells),
      bounce_(device, cells),
      points_(device, size_t{cells} * kPointsPerCell),
      middle_(device, cells),
      light_at_points_(device, points_.size()),
      fresh_(device, cells),
      history_(device, cells),
      row_(device, cells),
      shown_(device, cells),
      prior_(device, cells),
      published_(device, cells),
      guides_(device, std::clamp(cells / 16, 1u << 8, 1u << 16)),
      guide_training_(device, guides_.size()),
      requests_(device, std::clamp(cells, 1u << 14, 1u << 20)),
      full_buckets_(device, cells / kRemoraBucketSize),
      first_request_of_bucket_(device, cells / kRemoraBucketSize),
      surveys_(device, cells),
      bids_(device, cells),
      jobs_(device, std::clamp(cells, 1u << 18, 1u << 22)),
      changes_(device, std::min(2 * cells, 1u << 19)) {}

void DeviceCache::AllowSubmittedSamples() {
  if (submitted_.size() == 0) submitted_ = Buffer<SubmittedTally>(device_, keys_.size());
}

void DeviceCache::Fill(Frame& frame) const {
  Counters* counters = counters_.data();
  frame.counters = counters;
  frame.cache = {
      .table = {keys_.array()},
      .record_of_slot = record_of_slot_.data(),
      .records = &counters->records,
      .cell_size_m = cell_size_m_,
      .state = state_.data(),
      .bounce = bounce_.data(),
      .points = points_.data(),
      .middle = middle_.data(),
      .light_at_points = light_at_points_.data(),
      .fresh = fresh_.data(),
      .history = history_.data(),
      .row = row_.data(),
      .shown = shown_.data(),
      .prior = prior_.data(),
      .published = published_.data(),
      .submitted = submitted_.data(),
      .requests = {requests_.array(), &counters->requests},
  };
  frame.guides = {guides_.array(), guide_training_.data()};
  frame.full_buckets = {full_buckets_.array(), &counters->tick.full_buckets};
  frame.first_request_of_bucket = first_request_of_bucket_.data();
  frame.surveys = {surveys_.array(), &counters->tick.surveys};
  frame.bids = {bids_.array(), &counters->tick.bids};
  frame.jobs = {jobs_.array(), &counters->tick.jobs};
  frame.changes = {changes_.array(), &counters->tick.changes};
}

Counters DeviceCache::Collect(std::vector<KeyedCell>& changes) const {
  const Counters counters = counters_.Download(1)[0];
  const size_t before = changes.size();
  changes.resize(before + std::min(counters.tick.changes, changes_.size()));
  if (changes.size() > before) {
    device_.Download(&changes[before], changes_.data(),
                     (changes.size() - before) * sizeof(KeyedCell));
  }
  return counters;
}

}  // namespace remora
