// A world's memory budget, and what the world takes of it whatever its scene.
#pragma once

#include <memory>

#include "server/host/shared_device.h"
#include "server/host/world_spec.h"
#include "server/memory/budget.h"

namespace remora {

class WorldBudget {
 public:
  // What the operator's own flags ask for may overdraw the server's pool until it is loaded, as the
  // charge is a peak that it may never reach.
  WorldBudget(const WorldSpec& spec, const SharedDevice& device);

  [[nodiscard]] const std::shared_ptr<MemoryBudget>& get() const { return budget_; }

  // The spec, with the budget in its scene's limits.
  [[nodiscard]] WorldSpec Apply(WorldSpec spec) const;

  // For the table at its largest, its cells in the stream, and the world's threads and buffers.
  absl::Status ClaimTable(uint32_t cells);
  // See MemoryBudget::Settle. It warns if the pool is overdrawn.
  void Settle(const std::string& world);
  // For a world that has stopped.
  void Release();

 private:
  std::shared_ptr<MemoryBudget> budget_;
  MemoryClaim table_;
  MemoryClaim stream_;
};

}  // namespace remora
