#include "tests/bench/timed_world.h"

#include "tests/bench/harness.h"

namespace remora::test {
namespace {

// As the server has them.
double UsualTickMs(Backend backend) { return backend == Backend::kCuda ? 16 : 50; }

}  // namespace

TimedWorld::TimedWorld(const Scene& scene, const WorldOptions& options, double tick_ms)
    : world_(World::Create(scene, options).value()),
      tick_ms_(tick_ms > 0 ? tick_ms : UsualTickMs(options.backend)) {}

bool TimedWorld::TickUntil(const std::function<bool(const TickResult&)>& done, double seconds) {
  const Stopwatch clock;
  do {
    const TickResult result = world_->Tick(tick_ms_).value();
    for (const auto& [key, cell] : result.changes) changed_[key] = cell;
    if (done(result)) return true;
  } while (clock.seconds() < seconds);
  return false;
}

std::vector<KeyedCell> TimedWorld::TakeChanges() {
  std::vector<KeyedCell> changes;
  changes.reserve(changed_.size());
  for (const auto& [key, cell] : changed_) changes.push_back({key, cell});
  changed_.clear();
  return changes;
}

}  // namespace remora::test
