// A world in the benchmark's own process, ticked against the real clock as a server ticks it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/world/world.h"

namespace remora::test {

// Throws where the world reports an error.
class TimedWorld {
 public:
  // A tick of 0 ms stands for the back end's usual one.
  TimedWorld(const Scene& scene, const WorldOptions& options, double tick_ms = 0);

  World& world() { return *world_; }

  // False if `done` has not held within the time.
  bool TickUntil(const std::function<bool(const TickResult&)>& done, double seconds);

  // The present value of each cell that has changed since the last call.
  std::vector<KeyedCell> TakeChanges();

 private:
  std::unique_ptr<World> world_;
  double tick_ms_;
  absl::flat_hash_map<Key, RemoraCell> changed_;
};

}  // namespace remora::test
