// Stops a batch of edits that outgrows the world's memory while it is being drafted. A few edits
// can copy a great deal, so the exact check of the finished draft would come too late.
#pragma once

#include <cstdint>

#include "server/memory/budget.h"
#include "server/scene/limits.h"

namespace remora {

class DraftMeter {
 public:
  // The draft counts as a state of the scene, whose footprint was `before_bytes`.
  DraftMeter(const SceneLimits& limits, uint64_t before_bytes)
      : claim_(limits.memory, MemoryUse::kScene),
        bytes_(static_cast<int64_t>(before_bytes - before_bytes / kLeewayPart) - kLeewayBytes) {}

  // Call it before the memory is taken.
  absl::Status Spend(uint64_t bytes) {
    bytes_ += static_cast<int64_t>(bytes);
    return Expect(0);
  }
  // Fails now if spending so much more would.
  absl::Status Expect(uint64_t bytes) {
    const int64_t wanted = bytes_ + static_cast<int64_t>(bytes);
    if (is_off_ || wanted <= static_cast<int64_t>(claim_.bytes())) return absl::OkStatus();
    return claim_.Resize(wanted, "the edits");
  }
  void Refund(uint64_t bytes) { bytes_ -= static_cast<int64_t>(bytes); }

  // While it is off, it only counts.
  void set_off(bool is_off) { is_off_ = is_off; }
  void Release() { claim_.Force(0); }

 private:
  // A draft may go so far beyond the budget, and one part in so many of the scene, as its later
  // edits may remove more than it has added. Less refuses batches that free memory; more goes
  // unclaimed.
  static constexpr int64_t kLeewayBytes = 1 << 20;
  static constexpr uint64_t kLeewayPart = 4;

  MemoryClaim claim_;
  int64_t bytes_;
  bool is_off_ = false;
};

}  // namespace remora
