#include "proto/codec/demand.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

namespace remora::test {
namespace {

std::vector<SpotRequest> RandomSpots(std::mt19937_64& random) {
  std::uniform_real_distribution<double> metres(-6, 6);
  std::vector<SpotRequest> spots(40);
  for (SpotRequest& spot : spots) {
    spot = {{metres(random), metres(random), metres(random)},
            {0, 1, 0},
            0.1f * static_cast<float>(random() % 4)};
  }
  return spots;
}

// Those of the eight cells that the filter reads on a level.
std::set<BrickId> BricksAround(const SpotRequest& spot, int level, int facing) {
  const RemoraPlace place = RemoraCoarsen(Lattice().Locate(spot.position_m), level);
  const ivec3 low = place.cell + ivec3(floor(place.fraction - 0.5f));
  std::set<BrickId> ids;
  for (int i = 0; i < 8; ++i)
    ids.insert(MakeBrickId(low + (ivec3(i, i / 2, i / 4) & 1), level, facing));
  return ids;
}

TEST(Demand, AMovingSpotWantsWhatItWillReadAndNothingBehindIt) {
  for (const vec3 normal : {vec3(0), vec3(0, 1, 0)}) {
    const vec3 velocity(6, 0, 3);
    const Demand demand(Lattice(), {}, std::vector<SpotRequest>{{dvec3(0), normal, 0, velocity}});
    const auto is_wanted_after = [&](double seconds) {
      const auto level = static_cast<int>(normal == vec3(0) ? RemoraAirLod(0, 16) : 0);
      const int facing = normal == vec3(0) ? kRemoraAir : RemoraFacing(normal);
      const ivec3 cell = RemoraCoarsen(Lattice().Locate(dvec3(velocity) * seconds), level).cell;
      return demand.Remoteness(MakeBrickId(cell & -kBrickWidth, level, facing)) <= 1;
    };
    for (int ms = 0; ms <= 500; ms += 5) EXPECT_TRUE(is_wanted_after(ms / 1e3)) << ms;
    EXPECT_FALSE(is_wanted_after(-1));
    EXPECT_FALSE(is_wanted_after(1));
  }
}

TEST(Demand, SpotsWantWhatTheyReadAndListEveryBrickThatTheyChange) {
  std::mt19937_64 random(1);
  const std::vector<SpotRequest> first = RandomSpots(random);
  const std::vector<SpotRequest> second = RandomSpots(random);
  const Demand before({}, {}, first);
  Demand after = before;
  const std::vector<BrickId> changed = after.SetSpots(second);
  const std::set<BrickId> listed(changed.begin(), changed.end());

  for (const auto& [spots, demand] : {std::pair(first, before), {second, after}}) {
    for (const SpotRequest& spot : spots) {
      const auto finest = static_cast<int>(RemoraLod(spot.footprint_m, Lattice().cells_per_m()));
      for (int level = finest; level < kRemoraLevels; ++level) {
        for (const BrickId id : BricksAround(spot, level, level % 6)) {
          ASSERT_LE(demand.Remoteness(id), std::exp2(finest - level - 1));
          ASSERT_EQ(listed.contains(id), before.Remoteness(id) != after.Remoteness(id));
        }
      }
    }
  }
  EXPECT_TRUE(after.SetSpots(second).empty());
}

TEST(SelectForTable, KeepsDetailThatFitsWhenItTrimsWhatIsNotWanted) {
  std::vector<RankedBrick> bricks{{1, 3, 200}, {2, 2, 100, true}, {3, 0.5f, 850}};
  ASSERT_EQ(SelectForTable(bricks, 1000), 2);
  EXPECT_EQ(bricks[2].id, 1);
}

TEST(SelectForTable, KeepsWhatFitsOfTheSortedBricks) {
  std::mt19937_64 random(1);
  for (uint32_t count = 0; count < 300; ++count) {
    std::vector<RankedBrick> bricks;
    for (uint32_t id = 0; id < count; ++id) {
      const float remoteness = static_cast<float>(random() % 12) / 8;
      bricks.push_back({id, remoteness, static_cast<uint32_t>(random() % 200),
                        remoteness > 1 && random() % 2 == 0});
    }
    const auto table_cells = static_cast<uint32_t>(random() % (130 * count + 1));
    std::vector<RankedBrick> sorted = bricks;
    std::ranges::sort(sorted, IsKeptBefore);
    size_t fit = 0;
    for (uint32_t cells = 0; fit < count; ++fit) {
      cells += TableCost(sorted[fit].cells);
      const bool is_wanted = sorted[fit].remoteness <= 1 || sorted[fit].is_detail;
      if (cells > table_cells - (is_wanted ? 0 : table_cells / 8)) break;
    }

    ASSERT_EQ(SelectForTable(bricks, table_cells), fit);
    if (fit == count) continue;
    EXPECT_EQ(bricks[fit].id, sorted[fit].id);
    for (size_t i = 0; i < fit; ++i) EXPECT_TRUE(IsKeptBefore(bricks[i], bricks[fit]));
  }
}

}  // namespace
}  // namespace remora::test
