// Stops a batch of edits that outgrows the world's memory while it is being drafted. A few edits
// can copy a great deal, so the exact check of the finished draft would come too late.
#pragma once

#include <algorithm>
#include <cstdint>

#include "server/memory/budget.h"
#include "server/scene/limits.h"

namespace remora {

class DraftMeter {
 public:
  explicit DraftMeter(const SceneLimits& limits) : claim_(limits.memory, MemoryUse::kPassing) {}

  // Call it before the memory is taken.
  absl::Status Spend(uint64_t bytes) {
    spent_bytes_ += static_cast<int64_t>(bytes);
    return Expect(0);
  }
  // Fails now if spending so much more would.
  absl::Status Expect(uint64_t bytes) {
    const int64_t wanted = spent_bytes_ + static_cast<int64_t>(bytes) - kFreeBytes;
    if (is_off_ || wanted <= static_cast<int64_t>(claim_.bytes())) return absl::OkStatus();
    return claim_.Resize(wanted, "the edits");
  }
  void Refund(uint64_t bytes) { spent_bytes_ -= static_cast<int64_t>(bytes); }

  // While it is off, it only counts.
  void set_off(bool is_off) { is_off_ = is_off; }
  void Release() { claim_.Force(0); }

 private:
  // What any batch may spend. Less refuses small edits that would free memory in a world that is
  // over its budget; more goes unclaimed.
  static constexpr int64_t kFreeBytes = 1 << 20;

  MemoryClaim claim_;
  int64_t spent_bytes_ = 0;
  bool is_off_ = false;
};

}  // namespace remora
