// The GPU or the CPU that all of a server's worlds share, and the host's memory beside it.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "server/memory/budget.h"
#include "server/memory/usable_memory.h"
#include "server/world/world.h"

namespace remora {

// Worlds take turns in the order in which they ask, so each that has work gets the same time.
class SharedDevice {
 public:
  using WorldFactory =
      std::function<absl::StatusOr<std::unique_ptr<World>>(const Scene&, const WorldOptions&)>;

  // The device is its holder's until it is destroyed.
  class Turn {
   public:
    explicit Turn(SharedDevice& device) : device_(device) {
      std::unique_lock lock(device_.mutex_);
      const uint64_t ticket = device_.next_ticket_++;
      device_.turn_ended_.wait(lock, [&] { return device_.serving_ == ticket; });
      contenders_ = static_cast<double>(device_.next_ticket_ - ticket);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(device_.mutex_);
      ++device_.serving_;
      device_.turn_ended_.notify_all();
    }

    [[nodiscard]] double budget_ms() const { return device_.BudgetMs(contenders_); }

   private:
    SharedDevice& device_;
    double contenders_ = 1;
  };

  SharedDevice(Backend backend, std::string name, WorldFactory make_world = &World::Create,
               uint64_t memory_bytes = MemoryForWorldsBytes())
      : backend_(backend),
        name_(std::move(name)),
        make_world_(std::move(make_world)),
        memory_(std::make_shared<MemoryPool>(memory_bytes)) {}

  [[nodiscard]] Backend backend() const { return backend_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::shared_ptr<MemoryPool>& memory() const { return memory_; }

  // Turns shorten as more worlds wait.
  [[nodiscard]] double BudgetMs(double contenders) const {
    const TurnTimes& times = backend_ == Backend::kCuda ? kGpuTurns : kCpuTurns;
    return std::clamp(times.cycle_ms / contenders, times.shortest_ms, times.longest_ms);
  }

  [[nodiscard]] absl::StatusOr<std::unique_ptr<World>> MakeWorld(const Scene& scene,
                                                                 WorldOptions options) const {
    options.backend = backend_;
    return make_world_(scene, options);
  }

  // How many worlds have the device or wait for it.
  [[nodiscard]] uint64_t contenders() const {
    const std::lock_guard lock(mutex_);
    return next_ticket_ - serving_;
  }

  // Takes the outcome of work on the device. INTERNAL is a fault, which no world will get past.
  void Observe(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    if (absl::IsInternal(status)) fault_.Update(status);
  }

  // The first fault that was observed.
  [[nodiscard]] absl::Status fault() const {
    const std::lock_guard lock(mutex_);
    return fault_;
  }

 private:
  // The busy worlds share a cycle. Longer turns delay every edit's light; shorter ones spend more
  // of the time on a tick's fixed costs. On a GPU, six busy worlds fit into 1/30 s.
  struct TurnTimes {
    double cycle_ms;
    double shortest_ms;
    double longest_ms;
  };
  static constexpr TurnTimes kGpuTurns = {24, 4, 16};
  static constexpr TurnTimes kCpuTurns = {100, 10, 50};

  Backend backend_;
  std::string name_;
  WorldFactory make_world_;
  std::shared_ptr<MemoryPool> memory_;

  mutable std::mutex mutex_;
  absl::Status fault_;
  std::condition_variable turn_ended_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
};

}  // namespace remora
