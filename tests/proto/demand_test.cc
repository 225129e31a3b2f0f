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

}  // namespace
}  // namespace remora::test
