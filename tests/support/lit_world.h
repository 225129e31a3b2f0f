// A world with the cells that it has published, read as a client would but with no stream between.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "server/world/world.h"
#include "shaders/filter.h"

namespace remora::test {

// CUDA where there is a device, unless $REMORA_BACKEND is "cpu".
Backend BestBackend();

// Throws where the world reports an error.
class LitWorld {
 public:
  // A tick of 0 ms stands for the back end's usual one.
  LitWorld(const Scene& scene, const WorldOptions& options, double tick_ms = 0);

  World& world() { return *world_; }
  [[nodiscard]] const std::unordered_map<Key, RemoraCell>& cells() const { return cells_; }

  TickResult Tick();
  // False if `done` has not held within the time.
  bool TickUntil(const std::function<bool(const TickResult&)>& done, double seconds = 120);
  bool Settle(double seconds = 120);

  // Applies the next revision.
  void Edit(const Scene& scene);
  bool CatchUp(double seconds = 120);

  [[nodiscard]] RemoraLight Read(const Spot& spot) const { return Read(spot, spot.normal); }
  [[nodiscard]] RemoraLight Read(const Spot& spot, vec3 shading_normal) const;
  [[nodiscard]] std::vector<vec3> Read(std::span<const Spot> spots) const;

 private:
  std::unique_ptr<World> world_;
  double budget_ms_;
  uint64_t revision_ = 0;
  std::unordered_map<Key, RemoraCell> cells_;
};

}  // namespace remora::test
