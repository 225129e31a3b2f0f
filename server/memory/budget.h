// Who may take how much memory. Work claims what it is about to take from its world's budget, and
// all budgets draw on the process's pool.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace remora {

enum class MemoryUse : uint8_t {
  kLasting,
  kScene,  // One state of a scene. The states share most of their memory, so the largest counts.
  kOnGpu,  // It counts against the world's limit, but not against the pool.
  // Work that ends by itself, such as decoding. It may go a little beyond the limit and the pool,
  // or a full world could not take the smaller scene that is to replace its own.
  kPassing,
};

// What all the worlds of a process may take together.
class MemoryPool {
 public:
  explicit MemoryPool(uint64_t bytes) : bytes_(bytes) {}

  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  friend class MemoryBudget;

  const uint64_t bytes_;
  std::mutex mutex_;  // Of its budgets too.
  uint64_t lasting_bytes_ = 0;
  uint64_t all_bytes_ = 0;
};

// One world's. Thread-safe.
class MemoryBudget {
 public:
  // With `limit_bytes` of 0 only the pool limits it. If it `may_overdraw`, the pool refuses it
  // nothing until Settle.
  MemoryBudget(std::shared_ptr<MemoryPool> pool, uint64_t limit_bytes, bool may_overdraw = false);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  // For when the world has its scene. It keeps what it has then, and some more for its edits,
  // whatever the others take. False if the pool is overdrawn.
  bool Settle();
  // For a world that has stopped, and may yet be held for a while.
  void Retire();

  [[nodiscard]] uint64_t charged_bytes() const;
  // The most that it may be charged now, but for passing work.
  [[nodiscard]] uint64_t budget_bytes() const;
  // How much more may be claimed now.
  [[nodiscard]] uint64_t room_bytes(MemoryUse use) const;

 private:
  friend class MemoryClaim;

  // Changes one claim, unless that adds more than there is room for and it `may_refuse`.
  absl::Status Move(MemoryUse use, uint64_t from, uint64_t to, bool may_refuse,
                    absl::string_view what);
  [[nodiscard]] absl::Status Refuse(uint64_t more_bytes, absl::string_view what) const;

  // These need the pool's mutex.
  [[nodiscard]] uint64_t SceneBytes() const;
  [[nodiscard]] uint64_t HostBytes() const;
  [[nodiscard]] uint64_t PoolShare() const;
  [[nodiscard]] uint64_t Room(MemoryUse use) const;
  [[nodiscard]] absl::Status Refusal(uint64_t more_bytes, absl::string_view what) const;
  void TellPool();

  const std::shared_ptr<MemoryPool> pool_;
  const uint64_t limit_bytes_;
  bool may_overdraw_;
  uint64_t kept_bytes_ = 0;  // The pool counts no less for it.
  std::multiset<uint64_t> scenes_;
  uint64_t lasting_bytes_ = 0;
  uint64_t gpu_bytes_ = 0;
  uint64_t passing_bytes_ = 0;
  uint64_t told_lasting_bytes_ = 0;  // Its parts of the pool's two sums.
  uint64_t told_all_bytes_ = 0;
};

// Bytes that a budget is charged with until this is destroyed. One thread at a time uses it.
class MemoryClaim {
 public:
  // With no budget, all is granted.
  MemoryClaim(std::shared_ptr<MemoryBudget> budget, MemoryUse use)
      : budget_(std::move(budget)), use_(use) {}
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim() { Force(0); }

  [[nodiscard]] uint64_t bytes() const { return bytes_; }

  // RESOURCE_EXHAUSTED, with `what` as its subject, if there is no room. Less is always granted.
  absl::Status Resize(uint64_t bytes, absl::string_view what);
  // For memory that is taken already.
  void Force(uint64_t bytes);

  // For work whose size shows only as it goes, and which can keep within an allowance. It is tried
  // with `first_bytes` at most, and again with more, up to `most_bytes`. Work that outgrows its
  // allowance must fail with RESOURCE_EXHAUSTED or OUT_OF_RANGE and a message that gives the limit.
  // So an error that stays the same has another cause, and is returned as it is.
  absl::Status Allow(uint64_t first_bytes, uint64_t most_bytes, absl::string_view what,
                     absl::FunctionRef<absl::Status(uint64_t allowance_bytes)> work);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  MemoryUse use_;
  uint64_t bytes_ = 0;
};

// Whether it is a claim's refusal.
bool IsOverBudget(const absl::Status& status);

}  // namespace remora
