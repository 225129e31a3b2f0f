#include "server/memory/budget.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/memory/left.h"

namespace remora {
namespace {

// Passing work may exceed a limit by one part in this many. A smaller part refuses a full world
// the edits and pushes that would relieve it; a larger one uses up what the pool leaves free.
constexpr uint64_t kPassingPart = 8;

// What is kept for the edits of each world: this much, or one part in so many of a small pool. Less
// lets a world that fills the pool stop the others' edits; more lies idle in a server of many.
constexpr uint64_t kKeptForEditsBytes = 128 << 20;
constexpr uint64_t kKeptForEditsPart = 16;

// Each try of Allow gets this many times the last one's bytes. Smaller repeats more work; larger
// sets more aside than the work takes.
constexpr uint64_t kAllowanceGrowth = 8;
// With less room than this, two allowances may round to one limit.
constexpr uint64_t kLeastToTell = 1 << 16;

constexpr uint64_t kNoLimit = uint64_t{1} << 62;
constexpr char kBudgetIs[] = "; its memory budget is ";

uint64_t WithPassing(uint64_t bytes) { return bytes + bytes / kPassingPart; }

}  // namespace

MemoryBudget::MemoryBudget(std::shared_ptr<MemoryPool> pool, uint64_t limit_bytes,
                           bool may_overdraw)
    : pool_(std::move(pool)),
      limit_bytes_(limit_bytes > 0 ? limit_bytes : kNoLimit),
      may_overdraw_(may_overdraw) {}

MemoryBudget::~MemoryBudget() { Retire(); }

bool MemoryBudget::Settle() {
  const std::lock_guard lock(pool_->mutex_);
  const bool fits = pool_->lasting_bytes_ <= pool_->bytes_;
  may_overdraw_ = false;
  kept_bytes_ = HostBytes() + std::min({kKeptForEditsBytes, pool_->bytes_ / kKeptForEditsPart,
                                        Left(limit_bytes_, HostBytes() + gpu_bytes_)});
  TellPool();
  return fits;
}

void MemoryBudget::Retire() {
  const std::lock_guard lock(pool_->mutex_);
  kept_bytes_ = 0;
  TellPool();
}

uint64_t MemoryBudget::charged_bytes() const {
  const std::lock_guard lock(pool_->mutex_);
  return HostBytes() + gpu_bytes_ + passing_bytes_;
}

uint64_t MemoryBudget::budget_bytes() const {
  const std::lock_guard lock(pool_->mutex_);
  return std::min(limit_bytes_, PoolShare() + gpu_bytes_);
}

uint64_t MemoryBudget::room_bytes(MemoryUse use) const {
  const std::lock_guard lock(pool_->mutex_);
  return Room(use);
}

uint64_t MemoryBudget::SceneBytes() const { return scenes_.empty() ? 0 : *scenes_.rbegin(); }
uint64_t MemoryBudget::HostBytes() const { return SceneBytes() + lasting_bytes_; }

uint64_t MemoryBudget::PoolShare() const {
  return std::max(kept_bytes_, Left(pool_->bytes_, pool_->lasting_bytes_ - told_lasting_bytes_));
}

uint64_t MemoryBudget::Room(MemoryUse use) const {
  const bool lasts = use != MemoryUse::kPassing;
  const uint64_t host = HostBytes();
  uint64_t room = Left(WithPassing(limit_bytes_), host + gpu_bytes_ + passing_bytes_);
  if (lasts) room = std::min(room, Left(limit_bytes_, host + gpu_bytes_));
  if (use == MemoryUse::kOnGpu || may_overdraw_) return room;

  const uint64_t of_pool = Left(WithPassing(pool_->bytes_), pool_->all_bytes_ - told_all_bytes_);
  room = std::min(room, Left(std::max(kept_bytes_, of_pool), host + passing_bytes_));
  return lasts ? std::min(room, Left(PoolShare(), host)) : room;
}

void MemoryBudget::TellPool() {
  const uint64_t lasting = std::max(kept_bytes_, HostBytes());
  const uint64_t all = std::max(kept_bytes_, HostBytes() + passing_bytes_);
  pool_->lasting_bytes_ += lasting - std::exchange(told_lasting_bytes_, lasting);
  pool_->all_bytes_ += all - std::exchange(told_all_bytes_, all);
}

absl::Status MemoryBudget::Move(MemoryUse use, uint64_t from, uint64_t to, bool may_refuse,
                                absl::string_view what) {
  const std::lock_guard lock(pool_->mutex_);
  const uint64_t more = Left(to, use == MemoryUse::kScene ? SceneBytes() : from);
  if (may_refuse && more > Room(use)) return Refusal(more, what);
  switch (use) {
    case MemoryUse::kScene:
      if (to > 0) scenes_.insert(to);
      if (from > 0) scenes_.erase(scenes_.find(from));
      break;
    case MemoryUse::kLasting:
      lasting_bytes_ += to - from;
      break;
    case MemoryUse::kOnGpu:
      gpu_bytes_ += to - from;
      break;
    case MemoryUse::kPassing:
      passing_bytes_ += to - from;
      break;
  }
  TellPool();
  return absl::OkStatus();
}

absl::Status MemoryBudget::Refuse(uint64_t more_bytes, absl::string_view what) const {
  const std::lock_guard lock(pool_->mutex_);
  return Refusal(more_bytes, what);
}

absl::Status MemoryBudget::Refusal(uint64_t more_bytes, absl::string_view what) const {
  const uint64_t wanted = HostBytes() + gpu_bytes_ + passing_bytes_ + more_bytes;
  const uint64_t share = PoolShare() + gpu_bytes_;
  const bool is_own = may_overdraw_ || limit_bytes_ <= share;
  return absl::ResourceExhaustedError(
      absl::StrCat(what, " would take the world to ", (wanted >> 20) + 1, " MiB or more", kBudgetIs,
                   (is_own ? limit_bytes_ : share) >> 20, " MiB",
                   is_own ? " (--memory)"
                          : absl::StrCat(", as the server has ", pool_->bytes_ >> 20,
                                         " MiB for all its worlds (--memory limits each)")));
}

absl::Status MemoryClaim::Resize(uint64_t bytes, absl::string_view what) {
  absl::Status status;
  if (budget_ != nullptr) status = budget_->Move(use_, bytes_, bytes, true, what);
  if (status.ok()) bytes_ = bytes;
  return status;
}

void MemoryClaim::Force(uint64_t bytes) {
  if (budget_ != nullptr && bytes != bytes_) {
    budget_->Move(use_, bytes_, bytes, false, "").IgnoreError();
  }
  bytes_ = bytes;
}

absl::Status MemoryClaim::Allow(uint64_t first_bytes, uint64_t most_bytes, absl::string_view what,
                                absl::FunctionRef<absl::Status(uint64_t)> work) {
  if (budget_ == nullptr) return work(most_bytes);
  absl::Status last;
  for (uint64_t wanted = first_bytes;;) {
    const uint64_t top = std::min(most_bytes, bytes_ + budget_->room_bytes(use_));
    // A first try that the room limits leaves half of it, and a later one at least doubles.
    uint64_t allowance = 2 * wanted > top ? top : wanted;
    if (last.ok() && allowance < most_bytes) allowance = std::min(allowance, top / 2);
    if (!Resize(allowance, what).ok()) continue;  // Another thread took some of the room.
    absl::Status status = work(allowance);
    if (!absl::IsResourceExhausted(status) && !absl::IsOutOfRange(status)) return status;
    if (allowance == most_bytes || (status == last && top > kLeastToTell)) return status;
    if (allowance == top) return budget_->Refuse(0, what);
    last = std::move(status);
    wanted = std::max<uint64_t>(allowance, 1) * kAllowanceGrowth;
  }
}

bool IsOverBudget(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && absl::StrContains(status.message(), kBudgetIs);
}

}  // namespace remora
