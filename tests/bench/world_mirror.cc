#include "tests/bench/world_mirror.h"

#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

// The largest table that every Vulkan device can bind, so that no cell is evicted.
constexpr MirrorTable::Options kWholeWorldTable{
    .slots = 1 << 21, .max_changes = 1 << 16, .frames_in_flight = 1};

}  // namespace

WorldMirror::WorldMirror(TimedWorld& world, const Viewer& viewer)
    : world_(world),
      view_{viewer.position_m, viewer.resolution_scale},
      table_(Must(MirrorTable::Create(TableReader::SharedGpu().device(), kWholeWorldTable))),
      reader_(table_.descriptor()) {
  world.world().SetInterest(1, {{viewer}, {}});
}

Reading WorldMirror::Read(std::span<const ShadedPoint> points) {
  const std::vector<KeyedCell> changes = world_.TakeChanges();
  std::span<const KeyedCell> left = changes;
  const auto update = [&](VkCommandBuffer commands) {
    const auto batch = left.first(std::min<size_t>(left.size(), kWholeWorldTable.max_changes));
    left = left.subspan(batch.size());
    if (!table_.NextFrame().empty()) throw std::runtime_error("the world's cells overflow a table");
    table_.Record(commands, {.lattice = world_.world().lattice(),
                             .origin_m = view_.position_m,
                             .views = {&view_, 1},
                             .changes = batch});
  };
  while (left.size() > kWholeWorldTable.max_changes) reader_.RunFrame(update, view_.position_m, {});
  return reader_.RunFrame(update, view_.position_m, points);
}

}  // namespace remora::test
