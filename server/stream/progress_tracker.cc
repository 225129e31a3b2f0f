#include "server/stream/progress_tracker.h"

#include <algorithm>

namespace remora {
namespace {

// A revision's bricks are hurried if none was lit for this long before it, or after it. Shorter, a
// slow series of edits has every small change sent at once; longer, so few are hurried that the
// second of two edits waits.
constexpr uint32_t kPauseMs = 250;

// No brick keeps a revision from arriving for longer than this. Shorter has a series of edits send
// every small change; longer lets lit_revision fall further behind.
constexpr uint32_t kLongestLagMs = 3000;

// A few seconds of edits, which is as long as a revision lags. With fewer, lit_revision moves
// in jumps; more only cost memory for a client on a slow link.
constexpr size_t kMaxPendingMarks = 256;

}  // namespace

void ProgressTracker::Note(const InterestProgress& world, bool searched, uint32_t now_ms) {
  world_ = world;
  now_ms_ = now_ms | 1;  // As the inventory counts a brick's age.
  const bool paused = !newest_ || now_ms_ - newest_->since_ms >= kPauseMs;
  if (world.lit_revision > (newest_ ? newest_->revision : 0)) {
    newest_ = {world.lit_revision, now_ms_, paused};
    if (pending_.size() == kMaxPendingMarks) pending_.pop_back();
    pending_.push_back(*newest_);
  } else if (paused && !pending_.empty()) {
    pending_.back().hurried = true;
  }
  // A client that has been told of a revision can't be settled as of an earlier one.
  if (!settled_ && world.settled && searched && world.lit_revision >= reported_revision_) {
    settled_ = {world.lit_revision, now_ms_, true, true};
  }
}

bool ProgressTracker::Blocks(const StaleBrick& brick, const Mark& mark) const {
  return brick.wanted && (mark.needs_detail || !brick.is_missing_detail) &&
         brick.age_ms >= now_ms_ - mark.since_ms;
}

bool ProgressTracker::Hurries(const StaleBrick& brick) const {
  if (settled_ && Blocks(brick, *settled_)) return true;
  if (!pending_.empty() && brick.age_ms >= kLongestLagMs && Blocks(brick, pending_.front()))
    return true;
  // Otherwise only the ends of a series of edits are hurried.
  return !pending_.empty() && ((pending_.front().hurried && Blocks(brick, pending_.front())) ||
                               (pending_.back().hurried && Blocks(brick, pending_.back())));
}

v1::Progress ProgressTracker::Report(const InventoryDiff& left, uint64_t told_revision,
                                     uint64_t latest_revision) {
  const auto has_arrived = [&](const Mark& mark) {
    return std::ranges::none_of(left.stale,
                                [&](const StaleBrick& brick) { return Blocks(brick, mark); });
  };
  for (; !pending_.empty() && has_arrived(pending_.front()); pending_.pop_front()) {
    arrived_revision_ = pending_.front().revision;
  }
  const uint64_t lit_revision = std::min(arrived_revision_, told_revision);
  reported_revision_ = std::max(reported_revision_, world_.settled ? lit_revision : told_revision);

  v1::Progress progress;
  progress.set_interest_serial(world_.serial);
  progress.set_revision(reported_revision_);
  progress.set_lit_revision(lit_revision);
  progress.set_settled(settled_ && has_arrived(*settled_) && !left.kept_unknown &&
                       lit_revision >= settled_->revision);
  if (latest_revision > reported_revision_) progress.set_latest_revision(latest_revision);
  return progress;
}

}  // namespace remora
