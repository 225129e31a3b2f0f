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

// The options with one thread, and with a count of paths a tick unless they have one.
WorldOptions Repeatable(WorldOptions options);

// It is Repeatable and reads no clock. Throws where the world reports an error.
class LitWorld {
 public:
  LitWorld(const Scene& scene, const WorldOptions& options);

  World& world() { return *world_; }
  [[nodiscard]] const std::unordered_map<Key, RemoraCell>& cells() const { return cells_; }
  [[nodiscard]] const std::unordered_map<Key, RemoraCell>& tints() const { return tints_; }

  TickResult Tick();
  // False if `done` has not held within far more ticks than any test needs.
  bool TickUntil(const std::function<bool(const TickResult&)>& done);
  bool Settle();

  // Applies the next revision.
  void Edit(const Scene& scene);
  bool CatchUp();
  [[nodiscard]] uint64_t revision() const { return revision_; }

  [[nodiscard]] RemoraLight Read(const Spot& spot) const { return Read(spot, spot.normal); }
  [[nodiscard]] RemoraLight Read(const Spot& spot, vec3 shading_normal) const;
  [[nodiscard]] std::vector<vec3> Read(std::span<const Spot> spots) const;

 private:
  std::unique_ptr<World> world_;
  uint64_t revision_ = 0;
  std::unordered_map<Key, RemoraCell> cells_;
  std::unordered_map<Key, RemoraCell> tints_;
};

}  // namespace remora::test
