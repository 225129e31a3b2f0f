#include "client/stream/outbox.h"

#include <algorithm>
#include <utility>

#include "proto/codec/wire.h"

namespace remora {
namespace {

void WriteRay(const RayRequest& ray, v1::RayBatch* batch) {
  AppendVector(ray.origin_m, batch->mutable_origins_m());
  AppendVector(ray.direction, batch->mutable_directions());
  batch->add_footprints_m(ray.footprint_m);
  batch->add_lifetimes_s(ray.lifetime_s);
}

void WriteSamples(const QueuedSamples& samples, v1::SampleBatch* batch) {
  batch->set_revision(samples.revision);
  for (const RadianceSample& sample : samples.samples) {
    AppendVector(sample.position_m, batch->mutable_positions_m());
    AppendVector(sample.normal, batch->mutable_normals());
    batch->add_footprints_m(sample.footprint_m);
    AppendVector(sample.direction, batch->mutable_directions());
    AppendVector(sample.radiance_nits, batch->mutable_radiances_nits());
    batch->add_densities_per_sr(sample.density_per_sr);
  }
}

}  // namespace

void Outbox::Add(const SessionRequests& requests) {
  interest_ = requests.interest;
  bytes_per_second_ = requests.bytes_per_second;
  for (const RayRequest& ray : requests.rays) {
    rays_.push_back({ray, {}});
    if (rays_.size() > kMaxLiveRays) rays_.pop_front();
  }
  unsent_rays_ = std::min(unsent_rays_ + requests.rays.size(), rays_.size());
  for (const auto& [samples, revision] : requests.samples) AddSamples(samples, revision);
}

void Outbox::AddSamples(std::span<const RadianceSample> samples, uint64_t revision) {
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
}

void Outbox::DropSamples() {
  for (const QueuedSamples& batch : samples_) samples_done_ += batch.samples.size();
  samples_.clear();
}

v1::ClientMessage Outbox::Restart(StreamTime now) {
  // Rays that were never sent get their whole lifetime, however long ago they were submitted.
  const auto sent_end = rays_.end() - static_cast<ptrdiff_t>(unsent_rays_);
  for (auto ray = rays_.begin(); ray != sent_end; ++ray) {
    ray->ray.lifetime_s -= static_cast<float>(SecondsBetween(std::exchange(ray->since, now), now));
  }
  rays_.erase(std::remove_if(rays_.begin(), sent_end,
                             [](const TimedRay& r) { return !(r.ray.lifetime_s > 0); }),
              sent_end);
  unsent_rays_ = rays_.size();
  sent_spots_ = nullptr;
  sent_serial_ = applied_ = acknowledged_ = 0;
  v1::ClientMessage message;
  WriteBudget(message);
  return message;
}

bool Outbox::due() const {
  return sent_bytes_per_second_ != bytes_per_second_ || sent_serial_ != interest_.serial ||
         applied_ != acknowledged_ || !samples_.empty();
}

v1::ClientMessage Outbox::Take(StreamTime now) {
  v1::ClientMessage message;
  message.set_acknowledged(acknowledged_ = applied_);
  if (sent_bytes_per_second_ != bytes_per_second_) WriteBudget(message);
  if (sent_serial_ != interest_.serial) WriteInterest(now, message);
  if (!samples_.empty() && !message.interest().has_spots()) {
    WriteSamples(samples_.front(), message.mutable_samples());
    samples_done_ += samples_.front().samples.size();
    samples_.pop_front();
  }
  return message;
}

void Outbox::WriteBudget(v1::ClientMessage& message) {
  message.mutable_budget()->set_bytes_per_second(sent_bytes_per_second_ = bytes_per_second_);
  message.mutable_budget()->set_table_cells(table_cells_);
  message.mutable_budget()->set_probes(probes_);
}

void Outbox::WriteInterest(StreamTime now, v1::ClientMessage& message) {
  message.mutable_interest()->set_serial(sent_serial_ = interest_.serial);
  WriteViews(interest_.views, message.mutable_interest());
  if (std::exchange(sent_spots_, interest_.spots) != interest_.spots) {
    WriteSpots(*interest_.spots, message.mutable_interest()->mutable_spots());
  }
  for (; unsent_rays_ > 0; --unsent_rays_) {
    TimedRay& ray = rays_[rays_.size() - unsent_rays_];
    ray.since = now;
    WriteRay(ray.ray, message.mutable_rays());
  }
}

}  // namespace remora
