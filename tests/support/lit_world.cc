#include "tests/support/lit_world.h"

#include <cstdlib>
#include <string_view>

namespace remora::test {

Backend BestBackend() {
  const char* asked = std::getenv("REMORA_BACKEND");
  const bool cpu_asked = asked != nullptr && std::string_view(asked) == "cpu";
  return !cpu_asked && FindCudaDevice().ok() ? Backend::kCuda : Backend::kCpu;
}

WorldOptions Repeatable(WorldOptions options) {
  options.cpu_threads = 1;
  if (options.paths_per_tick == 0) options.paths_per_tick = 1 << 15;
  return options;
}

LitWorld::LitWorld(const Scene& scene, const WorldOptions& options)
    : world_(World::Create(scene, Repeatable(options)).value()) {}

TickResult LitWorld::Tick() {
  TickResult result = world_->Tick(0).value();
  for (const auto& [key, cell] : result.changes) {
    auto& held = IsTintKey(key) ? tints_ : cells_;
    if ((RemoraFlags(cell) & kRemoraPresent) != 0) {
      held[key] = cell;
    } else {
      held.erase(key);
    }
  }
  return result;
}

bool LitWorld::TickUntil(const std::function<bool(const TickResult&)>& done) {
  constexpr int kMostTicks = 10000;
  for (int tick = 0; tick < kMostTicks; ++tick) {
    if (done(Tick())) return true;
  }
  return false;
}

bool LitWorld::Settle() {
  return TickUntil([](const TickResult& result) { return result.settled; });
}

void LitWorld::Edit(const Scene& scene) {
  const absl::Status status = world_->SetScene(scene, ++revision_);
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

bool LitWorld::CatchUp() {
  return TickUntil([&](const TickResult& result) { return result.lit_revision == revision_; });
}

RemoraLight LitWorld::Read(const Spot& spot, vec3 shading_normal) const {
  Filter filter(world_->lattice(), [&](Key key) {
    const auto& held = IsTintKey(key) ? tints_ : cells_;
    const auto found = held.find(key);
    return found == held.end() ? RemoraNoCell() : found->second;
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
