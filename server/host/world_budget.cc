#include "server/host/world_budget.h"

#include "absl/strings/str_cat.h"
#include "server/host/log.h"
#include "server/world/world_memory.h"

namespace remora {
namespace {

// What the stream keeps of a cell, in its brick and encoded, and what a world takes with no scene
// and no table. Smaller numbers let a world outgrow its budget; larger refuse what would fit.
constexpr uint64_t kStreamBytesOfCell = 64;
constexpr uint64_t kBareWorldBytes = 32 << 20;

}  // namespace

WorldBudget::WorldBudget(const WorldSpec& spec, const SharedDevice& device)
    : budget_(std::make_shared<MemoryBudget>(device.memory(), spec.memory_mib << 20,
                                             !spec.is_requested)),
      table_(budget_, device.backend() == Backend::kCuda ? MemoryUse::kOnGpu : MemoryUse::kLasting),
      stream_(budget_, MemoryUse::kLasting) {}

WorldSpec WorldBudget::Apply(WorldSpec spec) const {
  spec.scene_options.limits.memory = budget_;
  return spec;
}

absl::Status WorldBudget::ClaimTable(uint32_t cells) {
  const std::string what = absl::StrCat("a table of ", RoundCells(cells), " cells (--cells)");
  const absl::Status status =
      stream_.Resize(kBareWorldBytes + kStreamBytesOfCell * RoundCells(cells), what);
  return status.ok() ? table_.Resize(TableBytes(cells, true), what) : status;
}

void WorldBudget::Settle(const std::string& world) {
  if (budget_->Settle()) return;
  Log(Severity::kWarning, world,
      absl::StrCat("the world may come to take ", budget_->charged_bytes() >> 20,
                   " MiB, which is more than the server can be sure of; so edits can add little, "
                   "unless it gets more memory or fewer --cells"));
}

void WorldBudget::Release() {
  table_.Force(0);
  budget_->Retire();
}

}  // namespace remora
