#include "tests/support/lit_world.h"

#include <chrono>
#include <cstdlib>
#include <string_view>

namespace remora::test {

Backend BestBackend() {
  const char* asked = std::getenv("REMORA_BACKEND");
  const bool cpu_asked = asked != nullptr && std::string_view(asked) == "cpu";
  return !cpu_asked && FindCudaDevice().ok() ? Backend::kCuda : Backend::kCpu;
}

LitWorld::LitWorld(const Scene& scene, const WorldOptions& options, double tick_ms)
    : world_(World::Create(scene, options).value()),
      budget_ms_(tick_ms > 0 ? tick_ms : (options.backend == Backend::kCuda ? 16 : 50)) {}

TickResult LitWorld::Tick() {
  TickResult result = world_->Tick(budget_ms_).value();
  for (const auto& [key, cell] : result.changes) {
    if ((RemoraFlags(cell) & kRemoraPresent) != 0) {
      cells_[key] = cell;
    } else {
      cells_.erase(key);
    }
  }
  return result;
}

bool LitWorld::TickUntil(const std::function<bool(const TickResult&)>& done, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!done(Tick())) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

bool LitWorld::Settle(double seconds) {
  return TickUntil([](const TickResult& result) { return result.settled; }, seconds);
}

void LitWorld::Edit(const Scene& scene) {
  const absl::Status status = world_->SetScene(scene, ++revision_);
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

bool LitWorld::CatchUp(double seconds) {
  return TickUntil([&](const TickResult& result) { return result.lit_revision == revision_; },
                   seconds);
}

RemoraLight LitWorld::Read(const Spot& spot, vec3 shading_normal) const {
  Filter filter(world_->lattice(), [&](Key key) {
    const auto found = cells_.find(key);
    return found == cells_.end() ? RemoraNoCell() : found->second;
  });
  return filter.Sample(spot.position_m, spot.normal, shading_normal, spot.footprint_m);
}

std::vector<vec3> LitWorld::Read(std::span<const Spot> spots) const {
  std::vector<vec3> lux;
  lux.reserve(spots.size());
  for (const Spot& spot : spots) lux.push_back(Read(spot).irradiance);
  return lux;
}

}  // namespace remora::test
