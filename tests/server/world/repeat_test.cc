// A world that is stepped by counts of paths gives one result for a seed.

#include <algorithm>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// Every change of a run that passes through all stages, as bytes. Its budgets are all `budget_ms`.
std::string Transcript(uint32_t seed, double budget_ms) {
  TwoRooms rooms;
  WorldOptions options;
  options.cells = 2048;
  options.seed = seed;
  options.cpu_threads = 1;
  options.paths_per_tick = 4096;
  std::unique_ptr<World> world = World::Create(rooms.scene, options).value();
  std::vector<KeyedCell> changes;
  const auto tick = [&](int count) {
    for (int i = 0; i < count; ++i) {
      std::ranges::copy(world->Tick(budget_ms).value().changes, std::back_inserter(changes));
    }
  };
  const Interest interest{{{{-1, 1.5, 0}, {1, 0, 0}}}, rooms.Spots(false, 20)};
  world->SetInterest(1, interest);
  tick(30);
  EXPECT_GT(world->stats().evictions, 0);

  std::ranges::find(rooms.scene.nodes, "Partition", &Node::name)->transform.translation_m.y = 1;
  Place(rooms.scene);
  EXPECT_TRUE(world->SetScene(rooms.scene, 1).ok());
  tick(8);

  rooms.scene.materials[0].emission_nits *= 0.99f;
  EXPECT_TRUE(world->SetScene(rooms.scene, 2).ok());
  world->Submit(std::vector<SubmittedSample>(
      100, {{-1, 0, 0}, {0, 1, 0}, 0, {0, 1, 0}, vec3(100), 1 / kPiF}));
  tick(8);

  world = World::Create(rooms.scene, options).value();
  EXPECT_TRUE(world->Restore(changes).ok());
  world->SetInterest(1, interest);
  tick(8);

  std::string bytes;
  for (const auto& [key, cell] : changes) {
    bytes.append(reinterpret_cast<const char*>(&key), sizeof(key));
    bytes.append(reinterpret_cast<const char*>(&cell), sizeof(cell));
  }
  return bytes;
}

TEST(SteppedWorld, GivesOneResultForASeedHoweverMuchTimeItHas) {
  const std::string first = Transcript(1, 1e-3);
  EXPECT_GT(first.size(), 500 * sizeof(KeyedCell));
  EXPECT_TRUE(Transcript(1, 1e6) == first);
  EXPECT_FALSE(Transcript(2, 1e-3) == first);
}

// The saved cell is far from the rooms, so only the choice of paths can change their light.
TEST(SteppedWorld, TracesOtherPathsAfterRestoringOtherLight) {
  const auto light_after_restoring = [](float lux) {
    const TwoRooms rooms;
    WorldOptions options = SmallWorld();
    options.backend = Backend::kCpu;
    LitWorld lit(rooms.scene, options);
    const KeyedCell saved{
        JoinKey(RemoraKey(ivec3(1000), 0, 0)),
        RemoraMakeCell(RemoraPackLight(vec3(lux), vec3(0)), uvec3(0), kRemoraPresent)};
    EXPECT_TRUE(lit.world().Restore({&saved, 1}).ok());
    const std::vector<Spot> spots = rooms.Spots(true, 20);
    lit.world().SetInterest(1, {{}, spots});
    for (int i = 0; i < 5; ++i) lit.Tick();
    return lit.Read(spots);
  };
  const auto first = light_after_restoring(1);
  EXPECT_TRUE(light_after_restoring(1) == first);
  EXPECT_FALSE(light_after_restoring(2) == first);
}

TEST(SteppedWorld, TracesAboutThePathsThatItIsGiven) {
  constexpr uint32_t kPaths = 5000;
  const TwoRooms rooms;
  WorldOptions options = SmallWorld(0.001f);
  options.paths_per_tick = kPaths;
  LitWorld lit(rooms.scene, options);
  lit.world().SetInterest(1, {{}, rooms.Spots(true, 30)});
  // A young cell may take only a few paths a tick, so the first ticks trace fewer.
  constexpr int kTicksToMature = 80;
  for (int i = 0; i < kTicksToMature; ++i) lit.Tick();
  const uint64_t before = lit.world().stats().paths;
  for (int i = 0; i < 10; ++i) lit.Tick();
  EXPECT_NEAR(lit.world().stats().paths - before, 10 * kPaths, kPaths);
}

}  // namespace
}  // namespace remora::test
