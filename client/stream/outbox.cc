#include "client/stream/outbox.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/codec/wire.h"

namespace remora {
namespace {

constexpr size_t kMaxWaitingSamples = 4 * kMaxBatchSamples;

}  // namespace

v1::ClientMessage Outgoing::ToMessage(uint32_t table_cells) const {
  v1::ClientMessage message;
  message.set_acknowledged(acknowledged);
  if (bytes_per_second) {
    message.mutable_budget()->set_bytes_per_second(*bytes_per_second);
    message.mutable_budget()->set_table_cells(table_cells);
  }
  if (interest) {
    message.mutable_interest()->set_serial(interest->serial);
    WriteViews(interest->views, message.mutable_interest());
    if (with_spots) WriteSpots(*interest->spots, message.mutable_interest()->mutable_spots());
  }
  for (const RayRequest& ray : rays) {
    v1::RayBatch& batch = *message.mutable_rays();
    AppendVector(ray.origin_m, batch.mutable_origins_m());
    AppendVector(ray.direction, batch.mutable_directions());
    batch.add_footprints_m(ray.footprint_m);
    batch.add_lifetimes_s(ray.lifetime_s);
  }
  for (const RadianceSample& sample : samples.samples) {
    v1::SampleBatch& batch = *message.mutable_samples();
    batch.set_revision(samples.revision);
    AppendVector(sample.position_m, batch.mutable_positions_m());
    AppendVector(sample.normal, batch.mutable_normals());
    batch.add_footprints_m(sample.footprint_m);
    AppendVector(sample.direction, batch.mutable_directions());
    AppendVector(sample.radiance_nits, batch.mutable_radiances_nits());
    batch.add_densities_per_sr(sample.density_per_sr);
  }
  return message;
}

bool Outbox::SetViews(std::span<const ViewRequest> views, float cell_size_m) {
  if (!Demand::Differ(views, interest_.views, cell_size_m)) return false;
  interest_.views.assign(views.begin(), views.end());
  ++interest_.serial;
  return true;
}

bool Outbox::SetSpots(std::span<const SpotRequest> spots) {
  const std::vector<SpotRequest>& old = *interest_.spots;
  if (std::equal(spots.begin(), spots.end(), old.begin(), old.end())) return false;
  interest_.spots = std::make_shared<const std::vector<SpotRequest>>(spots.begin(), spots.end());
  spots_sent_ = false;
  ++interest_.serial;
  return true;
}

void Outbox::SetBytesPerSecond(uint32_t bytes_per_second) {
  budget_sent_ &= std::exchange(bytes_per_second_, bytes_per_second) == bytes_per_second;
}

void Outbox::AddRays(std::span<const RayRequest> rays) {
  if (rays.empty()) return;
  for (const RayRequest& ray : rays) {
    rays_.push_back({ray, {}});
    if (rays_.size() > kMaxLiveRays) rays_.pop_front();
  }
  unsent_rays_ = std::min(unsent_rays_ + rays.size(), rays_.size());
  ++interest_.serial;
}

absl::Status Outbox::AddSamples(std::span<const RadianceSample> samples, uint64_t revision) {
  if (queued_samples_ + samples.size() > kMaxWaitingSamples) {
    return absl::ResourceExhaustedError(
        absl::StrCat("at most ", kMaxWaitingSamples, " samples can wait to be sent"));
  }
  queued_samples_ += samples.size();
  while (!samples.empty()) {
    if (samples_.empty() || samples_.back().revision != revision ||
        samples_.back().samples.size() == kMaxBatchSamples) {
      samples_.push_back({{}, revision});
    }
    std::vector<RadianceSample>& batch = samples_.back().samples;
    const auto part = samples.first(std::min(samples.size(), kMaxBatchSamples - batch.size()));
    batch.insert(batch.end(), part.begin(), part.end());
    samples = samples.subspan(part.size());
  }
  return absl::OkStatus();
}

void Outbox::Restart() {
  // Those that were never sent get their chance, however long ago they were submitted.
  const Clock::time_point now = Clock::now();
  const auto sent_end = rays_.end() - static_cast<ptrdiff_t>(unsent_rays_);
  for (auto ray = rays_.begin(); ray != sent_end; ++ray) {
    ray->ray.lifetime_s -=
        std::chrono::duration<float>(now - std::exchange(ray->since, now)).count();
  }
  rays_.erase(std::remove_if(rays_.begin(), sent_end,
                             [](const TimedRay& r) { return !(r.ray.lifetime_s > 0); }),
              sent_end);
  unsent_rays_ = rays_.size();
  budget_sent_ = true;
  spots_sent_ = false;
  serial_sent_ = applied_ = acknowledged_ = 0;
}

void Outbox::DropSamples() {
  samples_.clear();
  queued_samples_ = 0;
}

bool Outbox::due() const {
  return !budget_sent_ || serial_sent_ != interest_.serial || applied_ != acknowledged_ ||
         !samples_.empty();
}

Outgoing Outbox::Take() {
  Outgoing outgoing;
  outgoing.acknowledged = acknowledged_ = applied_;
  if (!std::exchange(budget_sent_, true)) outgoing.bytes_per_second = bytes_per_second_;
  if (std::exchange(serial_sent_, interest_.serial) != interest_.serial) {
    outgoing.interest = interest_;
    outgoing.with_spots = !std::exchange(spots_sent_, true);
    const Clock::time_point now = Clock::now();
    for (; unsent_rays_ > 0; --unsent_rays_) {
      TimedRay& ray = rays_[rays_.size() - unsent_rays_];
      ray.since = now;
      outgoing.rays.push_back(ray.ray);
    }
  }
  if (!samples_.empty() && !outgoing.with_spots) {
    outgoing.samples = std::move(samples_.front());
    samples_.pop_front();
    queued_samples_ -= outgoing.samples.samples.size();
  }
  return outgoing;
}

}  // namespace remora
