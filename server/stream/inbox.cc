#include "server/stream/inbox.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/codec/wire.h"

namespace remora {
namespace {

constexpr size_t kMaxQueuedSamples = 1 << 20;
constexpr size_t kMaxQueuedSamplesPerSource = 1 << 17;
constexpr float kMaxRayLifetimeS = 3600;

// Rays that die at about the same time are forgotten together.
constexpr std::chrono::milliseconds kExpiryGrace{100};

bool IsFiniteSize(float value) { return std::isfinite(value) && value >= 0; }

absl::Status TooMany(size_t count, const char* what, size_t limit) {
  return absl::ResourceExhaustedError(absl::StrCat(count, " ", what, ", and the limit is ", limit));
}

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

absl::Status ReadClaims(const v1::BrickHashes& list, bool with_cells,
                        std::vector<BrickClaim>& claims) {
  const int count = list.ids_size();
  if (static_cast<size_t>(count) > kMaxListedBricks) {
    return TooMany(count, "bricks in a list", kMaxListedBricks);
  }
  if (list.hashes_size() != count || (with_cells && list.cells_size() != count)) {
    return absl::InvalidArgumentError(
        "the lists of bricks' ids, hashes and cells differ in length");
  }
  for (int i = 0; i < count && claims.size() < kMaxListedBricks; ++i) {
    const uint32_t cells = with_cells ? list.cells(i) : 0;
    if (!IsBrickId(list.ids(i)) || cells > kBrickSlots) {
      return absl::InvalidArgumentError(absl::StrCat("entry ", i, " of a list can't be a brick"));
    }
    claims.push_back({list.ids(i), list.hashes(i), cells});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SampleQueue::Add(uint64_t source, const v1::SampleBatch& batch,
                              v1::SubmitCounts& counts) {
  const int count = batch.footprints_m_size();
  if (static_cast<size_t>(count) > kMaxBatchSamples) {
    return TooMany(count, "samples in a batch", kMaxBatchSamples);
  }
  for (const int size : {batch.positions_m_size(), batch.normals_size(), batch.directions_size(),
                         batch.radiances_nits_size(), 3 * batch.densities_per_sr_size()}) {
    if (size != 3 * count) return absl::InvalidArgumentError("a sample lacks some of its numbers");
  }
  std::vector<SubmittedSample> sound;
  sound.reserve(count);
  for (int i = 0; i < count; ++i) {
    if (const auto sample = ReadSample(batch, i)) sound.push_back(*sample);
  }

  const std::lock_guard lock(mutex_);
  size_t& queued = queued_by_source_[source];
  const size_t stale = batch.revision() == revision_ ? 0 : sound.size();
  const size_t accepted = std::min({sound.size() - stale, kMaxQueuedSamples - samples_.size(),
                                    kMaxQueuedSamplesPerSource - queued});
  const size_t invalid = count - sound.size();
  const size_t overflowed = sound.size() - stale - accepted;
  queued += accepted;
  samples_.insert(samples_.end(), sound.data(), sound.data() + accepted);

  counts.set_samples_accepted(counts.samples_accepted() + accepted);
  counts.set_samples_stale(counts.samples_stale() + stale);
  counts.set_samples_invalid(counts.samples_invalid() + invalid);
  counts.set_samples_overflowed(counts.samples_overflowed() + overflowed);
  totals_.samples_stale += stale;
  totals_.samples_invalid += invalid;
  totals_.samples_overflowed += overflowed;
  return absl::OkStatus();
}

void SampleQueue::CountRays(uint64_t accepted, uint64_t invalid) {
  const std::lock_guard lock(mutex_);
  totals_.rays_accepted += accepted;
  totals_.rays_invalid += invalid;
}

void SampleQueue::SetRevision(uint64_t revision) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(revision_, revision) == revision) return;
  totals_.samples_stale += samples_.size();
  samples_.clear();
  queued_by_source_.clear();
}

std::vector<SubmittedSample> SampleQueue::Take() {
  const std::lock_guard lock(mutex_);
  totals_.samples_accepted += samples_.size();
  queued_by_source_.clear();
  return std::exchange(samples_, {});
}

void SampleQueue::Report(PublisherStats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.rays_accepted = totals_.rays_accepted;
  stats.rays_invalid = totals_.rays_invalid;
  stats.samples_accepted = totals_.samples_accepted;
  stats.samples_stale = totals_.samples_stale;
  stats.samples_invalid = totals_.samples_invalid;
  stats.samples_overflowed = totals_.samples_overflowed;
}

absl::Status Inbox::Receive(const v1::ClientMessage& message, uint64_t sent,
                            StreamClock::time_point now) {
  std::unique_lock lock(mutex_);
  if (message.has_hello() == wishes_.greeted) {
    return absl::InvalidArgumentError(
        "a stream's first message must have a hello, and no other may");
  }
  if (message.acknowledged() > sent) {
    return absl::InvalidArgumentError(
        absl::StrCat(message.acknowledged(), " messages acknowledged, of ", sent, " sent"));
  }
  if (message.acknowledged() > wishes_.acknowledged) {
    wishes_.acknowledged = message.acknowledged();
    wishes_.acknowledged_at = now;
  }
  if (message.has_budget()) {
    const uint32_t rate = message.budget().bytes_per_second();
    const uint32_t cells = message.budget().table_cells();
    wishes_.bytes_per_second =
        rate == 0 ? kDefaultBytesPerSecond : std::max(rate, kMinBytesPerSecond);
    wishes_.table_cells =
        cells == 0 ? kDefaultTableCells : std::clamp(cells, kMinTableCells, kMaxTableCells);
  }
  absl::Status status = ReadClaims(message.offered(), false, wishes_.offered);
  if (status.ok() && message.has_hello()) status = ReceiveHello(message.hello());
  if (status.ok() && message.has_interest()) status = ReceiveInterest(message.interest());
  if (status.ok() && message.has_rays()) status = ReceiveRays(message.rays(), now);
  lock.unlock();
  if (!status.ok() || !message.has_samples()) return status;

  if (!may_submit_samples_) {
    return absl::PermissionDeniedError("submitting samples needs the role of a contributor");
  }
  v1::SubmitCounts added;
  status = samples_.Add(client_, message.samples(), added);
  lock.lock();
  v1::SubmitCounts& counts = wishes_.submitted;
  counts.set_samples_accepted(counts.samples_accepted() + added.samples_accepted());
  counts.set_samples_stale(counts.samples_stale() + added.samples_stale());
  counts.set_samples_invalid(counts.samples_invalid() + added.samples_invalid());
  counts.set_samples_overflowed(counts.samples_overflowed() + added.samples_overflowed());
  return status;
}

absl::Status Inbox::ReceiveHello(const v1::Hello& hello) {
  if (hello.brick_format() < kBrickFormat) {
    return absl::InvalidArgumentError(absl::StrCat("the hello names brick format ",
                                                   hello.brick_format(), ", and this server sends ",
                                                   kBrickFormat));
  }
  if (absl::Status status = ReadClaims(hello.held(), true, wishes_.held); !status.ok())
    return status;
  const absl::StatusOr<Lattice> lattice = ReadLattice(hello.lattice());
  if (!lattice.ok() || *lattice != lattice_) wishes_.held.clear();
  wishes_.greeted = true;
  wishes_.follow_scene = hello.follow_scene();
  return absl::OkStatus();
}

absl::Status Inbox::ReceiveInterest(const v1::InterestUpdate& interest) {
  absl::StatusOr<std::vector<ViewRequest>> views = ReadViews(interest);
  if (!views.ok()) return views.status();
  if (interest.has_spots()) {
    absl::StatusOr<std::vector<SpotRequest>> spots = ReadSpots(interest.spots());
    if (!spots.ok()) return spots.status();
    wishes_.spots = std::make_shared<const std::vector<SpotRequest>>(*std::move(spots));
  }
  interest_changed_ |= interest.has_spots() || *views != wishes_.views;
  wishes_.views = *std::move(views);
  wishes_.serial = interest.serial();
  return absl::OkStatus();
}

absl::Status Inbox::ReceiveRays(const v1::RayBatch& batch, StreamClock::time_point now) {
  const int count = batch.footprints_m_size();
  if (static_cast<size_t>(count) > kMaxLiveRays)
    return TooMany(count, "rays in a batch", kMaxLiveRays);
  if (batch.origins_m_size() != 3 * count || batch.directions_size() != 3 * count ||
      batch.lifetimes_s_size() != count) {
    return absl::InvalidArgumentError(
        "a ray needs an origin, a direction, a footprint and a lifetime");
  }
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    const SubmittedRay ray{VectorAt(batch.origins_m(), i),
                           UnitOrZero(VectorAt(batch.directions(), i)), batch.footprints_m(i)};
    if (!IsFiniteVector(ray.origin_m) || ray.direction == vec3(0) ||
        !IsFiniteSize(ray.footprint_m) || !IsFiniteSize(batch.lifetimes_s(i))) {
      continue;
    }
    const std::chrono::duration<double> lifetime(std::min(batch.lifetimes_s(i), kMaxRayLifetimeS));
    new_rays_.push_back({ray, now + std::chrono::duration_cast<StreamClock::duration>(lifetime)});
    if (new_rays_.size() > kMaxLiveRays) new_rays_.pop_front();
    ++accepted;
  }
  wishes_.submitted.set_rays_accepted(wishes_.submitted.rays_accepted() + accepted);
  wishes_.submitted.set_rays_invalid(wishes_.submitted.rays_invalid() + count - accepted);
  samples_.CountRays(accepted, count - accepted);
  return absl::OkStatus();
}

ClientWishes Inbox::TakeWishes() {
  const std::lock_guard lock(mutex_);
  if (!wishes_.greeted) return {};
  std::vector<BrickClaim> held = std::exchange(wishes_.held, {});
  std::vector<BrickClaim> offered = std::exchange(wishes_.offered, {});
  ClientWishes wishes = wishes_;
  wishes.held = std::move(held);
  wishes.offered = std::move(offered);
  return wishes;
}

absl::StatusOr<bool> Inbox::LandRays(World& world, const std::deque<LiveRay>& rays,
                                     StreamClock::time_point now) {
  if (rays.empty() && now < next_expiry_) return false;
  std::erase_if(landed_, [&](const LandedRay& ray) { return ray.expiry < now; });
  if (!rays.empty()) {
    std::vector<SubmittedRay> batch;
    batch.reserve(rays.size());
    for (const LiveRay& ray : rays) batch.push_back(ray.ray);
    const absl::StatusOr<std::vector<std::optional<Spot>>> hits = world.Cast(batch);
    if (!hits.ok()) return hits.status();
    for (size_t i = 0; i < rays.size(); ++i) {
      if (const std::optional<Spot>& hit = (*hits)[i]) {
        landed_.push_back({{hit->position_m, hit->normal, hit->footprint_m}, rays[i].expiry});
      }
    }
  }
  if (landed_.size() > kMaxLiveRays) landed_.erase(landed_.begin(), landed_.end() - kMaxLiveRays);
  next_expiry_ = StreamClock::time_point::max();
  for (const LandedRay& ray : landed_)
    next_expiry_ = std::min(next_expiry_, ray.expiry + kExpiryGrace);
  return true;
}

absl::StatusOr<uint64_t> Inbox::Feed(World& world, StreamClock::time_point now) {
  std::unique_lock lock(mutex_);
  const uint64_t serial = wishes_.serial;
  if (!interest_changed_ && new_rays_.empty() && now < next_expiry_) return serial;
  interest_changed_ = false;
  const std::deque<LiveRay> rays = std::exchange(new_rays_, {});
  const std::vector<ViewRequest> views = wishes_.views;
  const auto spots = wishes_.spots;
  auto ray_spots = wishes_.ray_spots;
  lock.unlock();

  const absl::StatusOr<bool> landed = LandRays(world, rays, now);
  if (!landed.ok()) return landed.status();
  if (*landed) {
    auto list = std::make_shared<std::vector<SpotRequest>>();
    for (const LandedRay& ray : landed_) list->push_back(ray.spot);
    lock.lock();
    wishes_.ray_spots = ray_spots = list;
    lock.unlock();
  }

  Interest interest;
  for (const ViewRequest& view : views) {
    interest.viewers.push_back(
        {view.position_m, view.forward, view.velocity_m_s, view.resolution_scale});
  }
  for (const auto& list : {spots, ray_spots}) {
    if (!list) continue;
    for (const SpotRequest& spot : *list) {
      interest.spots.push_back({spot.position_m, spot.normal, spot.footprint_m});
    }
  }
  world.SetInterest(client_, std::move(interest));
  return serial;
}

}  // namespace remora
