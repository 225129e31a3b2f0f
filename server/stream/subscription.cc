#include "server/stream/subscription.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/codec/wire.h"

namespace remora {
namespace {

// The protocol's limit, which stream.proto states.
constexpr float kMaxRayLifetimeS = 3600;

// The server's own pace decides how many acknowledgements come, so a message that has room for no
// more than one counts as this share of a request. A larger share would end honest streams under a
// low --max-rate; at zero, a flood of them would be free.
constexpr size_t kAcknowledgementBytes = 11;
constexpr double kAcknowledgementCost = 0.01;

absl::Status ReadListedBricks(const v1::BrickHashes& list, bool with_cells,
                              std::vector<ListedBrick>& bricks) {
  const int count = list.ids_size();
  if (static_cast<size_t>(count) > kMaxListedBricks) {
    return OverLimit(count, "bricks in a list", kMaxListedBricks);
  }
  if (list.hashes_size() != count || (with_cells && list.cells_size() != count)) {
    return absl::InvalidArgumentError(
        "the lists of bricks' ids, hashes and cells differ in length");
  }
  for (int i = 0; i < count && bricks.size() < kMaxListedBricks; ++i) {
    const uint32_t cells = with_cells ? list.cells(i) : 0;
    if (!IsBrickId(list.ids(i)) || IsTintBrick(list.ids(i)) || cells > kBrickSlots) {
      return absl::InvalidArgumentError(absl::StrCat("entry ", i, " of a list can't be a brick"));
    }
    // See ListedId.
    const bool is_tint =
        BrickFacing(list.ids(i)) == kRemoraAir && i + 1 < count && list.ids(i + 1) == list.ids(i);
    bricks.push_back({list.ids(i) + (is_tint ? 1 : 0), list.hashes(i), cells});
  }
  return absl::OkStatus();
}

absl::Status ReadListedProbes(const v1::BrickHashes& list, std::vector<ListedBrick>& probes) {
  const int count = list.ids_size();
  if (static_cast<uint32_t>(count) > kMaxProbes) return OverLimit(count, "held probes", kMaxProbes);
  if (list.hashes_size() != count) {
    return absl::InvalidArgumentError("the lists of probes' keys and hashes differ in length");
  }
  for (int i = 0; i < count; ++i) {
    if (!IsProbeKey(list.ids(i))) {
      return absl::InvalidArgumentError(absl::StrCat("entry ", i, " of a list can't be a probe"));
    }
    probes.push_back({list.ids(i), list.hashes(i)});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Subscription::Receive(const v1::ClientMessage& message, size_t bytes, StreamTime now) {
  if (!open()) return absl::OkStatus();
  const bool only_acknowledges = message.acknowledged() > 0 && bytes <= kAcknowledgementBytes;
  absl::Status status =
      rate_.Spend(only_acknowledges ? kAcknowledgementCost : RateLimit::Cost(bytes), now);
  if (status.ok()) status = Apply(message, now);
  if (!status.ok()) Close(status, now);
  return status;
}

void Subscription::Close(absl::Status status, StreamTime now) {
  if (!open()) return;
  phase_ = Phase::kClosed;
  status_ = std::move(status);
  closed_at_ = now;
  unwritten_.clear();
}

std::optional<SubscriptionCommand> Subscription::Poll(StreamTime now) {
  using Kind = SubscriptionCommand::Kind;
  CloseIfStalled(now);
  if (phase_ == Phase::kClosed) {
    phase_ = Phase::kFinishing;
    return SubscriptionCommand{Kind::kFinish, {}, status_};
  }
  if (phase_ == Phase::kFinishing && now >= wake_time()) {
    phase_ = Phase::kAborted;
    return SubscriptionCommand{Kind::kAbort};
  }
  if (writing_ || unwritten_.empty()) return std::nullopt;
  SubscriptionCommand write{Kind::kWrite, std::move(unwritten_.front())};
  unwritten_.pop_front();
  if (unacknowledged_bytes_.empty()) owed_since_ = now;
  unacknowledged_bytes_.push_back(write.bytes.size());
  ++messages_written_;
  writing_ = true;
  return write;
}

// A client that has acknowledged everything owes nothing, so a settled stream may be silent for
// ever.
void Subscription::CloseIfStalled(StreamTime now) {
  if (!patience_ || !open() || (state_.greeted && unacknowledged_bytes_.empty())) return;
  if (!owed_since_) owed_since_ = now;
  const auto bytes = static_cast<double>(state_.greeted ? unacknowledged_bytes_.front() : 0);
  const double allowed_s = patience_->stall_s + bytes / patience_->slowest_bytes_per_s;
  if (SecondsBetween(*owed_since_, now) < allowed_s) return;
  Close(GaveUpWaitingFor(state_.greeted ? "an acknowledgement" : "the stream's hello"), now);
}

StreamTime Subscription::wake_time() const {
  return open() || phase_ == Phase::kAborted ? kNever : closed_at_ + kCloseTimeout;
}

ClientState Subscription::TakeState() {
  if (!state_.greeted) return {};
  std::vector<ListedBrick> held = std::exchange(state_.held, {});
  std::vector<ListedBrick> offered = std::exchange(state_.offered, {});
  std::vector<ListedBrick> held_probes = std::exchange(state_.held_probes, {});
  ClientState state = state_;
  state.held_probes = std::move(held_probes);
  state.held = std::move(held);
  state.offered = std::move(offered);
  return state;
}

void Subscription::Send(std::string bytes) {
  if (open()) unwritten_.push_back(std::move(bytes));
}

InterestChange Subscription::TakeInterest() {
  InterestChange change;
  change.reads_detail = state_.format != BrickFormat::kPlanes;
  change.probes = state_.wants_probes ? state_.probes : 0;
  change.serial = state_.serial;
  change.replaced = std::exchange(interest_replaced_, false);
  if (change.replaced) {
    change.views = state_.views;
    change.spots = state_.spots;
  }
  change.rays.assign(new_rays_.begin(), new_rays_.end());
  new_rays_.clear();
  return change;
}

void Subscription::CountSamples(const v1::SubmitCounts& added) {
  v1::SubmitCounts& counts = state_.submitted;
  counts.set_samples_accepted(counts.samples_accepted() + added.samples_accepted());
  counts.set_samples_stale(counts.samples_stale() + added.samples_stale());
  counts.set_samples_invalid(counts.samples_invalid() + added.samples_invalid());
  counts.set_samples_overflowed(counts.samples_overflowed() + added.samples_overflowed());
}

absl::Status Subscription::Apply(const v1::ClientMessage& message, StreamTime now) {
  if (message.has_hello() == state_.greeted) {
    return absl::InvalidArgumentError(
        "a stream's first message must have a hello, and no other may");
  }
  if (message.acknowledged() > messages_written_) {
    return absl::InvalidArgumentError(absl::StrCat(
        message.acknowledged(), " messages acknowledged, of ", messages_written_, " sent"));
  }
  if (message.acknowledged() > state_.acknowledged) {
    state_.acknowledged = message.acknowledged();
    state_.acknowledged_at = now;
    owed_since_ = now;
    while (unacknowledged_bytes_.size() > messages_written_ - state_.acknowledged) {
      unacknowledged_bytes_.pop_front();
    }
  }
  if (message.has_budget()) ApplyBudget(message.budget());
  absl::Status status = ReadListedBricks(message.offered(), false, state_.offered);
  if (status.ok() && message.has_hello()) status = ApplyHello(message.hello());
  if (status.ok() && message.has_interest()) status = ApplyInterest(message.interest());
  if (status.ok() && message.has_rays()) status = ApplyRays(message.rays(), now);
  if (status.ok() && message.has_samples() && !may_submit_samples_) {
    return absl::PermissionDeniedError("submitting samples needs the role of a contributor");
  }
  return status;
}

void Subscription::ApplyBudget(const v1::Budget& budget) {
  const uint32_t rate = budget.bytes_per_second();
  const uint32_t cells = budget.table_cells();
  state_.bytes_per_second = rate == 0 ? kDefaultBytesPerSecond : std::max(rate, kMinBytesPerSecond);
  state_.table_cells =
      cells == 0 ? kDefaultTableCells : std::clamp(cells, kMinTableCells, kMaxTableCells);
  const uint32_t probes =
      budget.probes() == 0 ? kDefaultProbes : std::clamp(budget.probes(), kMinProbes, kMaxProbes);
  interest_replaced_ |= std::exchange(state_.probes, probes) != probes && state_.wants_probes;
}

absl::Status Subscription::ApplyHello(const v1::Hello& hello) {
  constexpr auto kNewest = static_cast<uint32_t>(kNewestBrickFormat);
  if (hello.brick_format() == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the hello names brick format 0, and this server sends 1 to ", kNewest));
  }
  state_.format = static_cast<BrickFormat>(std::min(hello.brick_format(), kNewest));
  if (absl::Status status = ReadListedBricks(hello.held(), true, state_.held); !status.ok())
    return status;
  const absl::StatusOr<Lattice> lattice = ReadLattice(hello.lattice());
  if (absl::Status status = ReadListedProbes(hello.held_probes(), state_.held_probes);
      !status.ok()) {
    return status;
  }
  if (!lattice.ok() || *lattice != lattice_) {
    state_.held.clear();
    state_.held_probes.clear();
  }
  state_.wants_probes = hello.probe_format() >= kProbeFormat;
  state_.greeted = true;
  state_.follow_scene = hello.follow_scene();
  return absl::OkStatus();
}

absl::Status Subscription::ApplyInterest(const v1::InterestUpdate& interest) {
  absl::StatusOr<std::vector<ViewRequest>> views = ReadViews(interest);
  if (!views.ok()) return views.status();
  if (interest.has_spots()) {
    absl::StatusOr<std::vector<SpotRequest>> spots = ReadSpots(interest.spots());
    if (!spots.ok()) return spots.status();
    state_.spots = std::make_shared<const std::vector<SpotRequest>>(*std::move(spots));
  }
  interest_replaced_ |= interest.has_spots() || *views != state_.views;
  state_.views = *std::move(views);
  state_.serial = interest.serial();
  return absl::OkStatus();
}

absl::Status Subscription::ApplyRays(const v1::RayBatch& batch, StreamTime now) {
  const int count = batch.footprints_m_size();
  if (static_cast<size_t>(count) > kMaxLiveRays)
    return OverLimit(count, "rays in a batch", kMaxLiveRays);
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
    new_rays_.push_back({ray, SecondsAfter(now, std::min(batch.lifetimes_s(i), kMaxRayLifetimeS))});
    if (new_rays_.size() > kMaxLiveRays) new_rays_.pop_front();
    ++accepted;
  }
  state_.submitted.set_rays_accepted(state_.submitted.rays_accepted() + accepted);
  state_.submitted.set_rays_invalid(state_.submitted.rays_invalid() + count - accepted);
  return absl::OkStatus();
}

}  // namespace remora
