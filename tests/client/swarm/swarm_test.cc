// How `remora swarm` finds and submits its players' misses.

#include <gtest/gtest.h>

#include <random>

#include <nlohmann/json.hpp>

#include "client/cli/swarm_bvh.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using cli::TriangleBvh;

TEST(TriangleBvh, GivesTheDistanceAndTheNormalOfTheSideThatIsHit) {
  const TriangleBvh floor({{vec3(-1, 0, -1), vec3(1, 0, -1), vec3(0, 0, 1)}});
  for (const float side : {1.0f, -1.0f}) {
    const auto landing = floor.Cast({0, 2 * side, 0}, {0, -side, 0});
    ASSERT_TRUE(landing);
    EXPECT_FLOAT_EQ(landing->distance, 2);
    EXPECT_TRUE(landing->normal == vec3(0, side, 0));
  }
  EXPECT_FALSE(floor.Cast({0, 2, 0}, {0, 1, 0}));
  EXPECT_FALSE(floor.Cast({0.9, 2, 0.9}, {0, -1, 0}));
  EXPECT_FALSE(TriangleBvh({}).Cast(vec3(0), {0, 1, 0}));
}

TEST(TriangleBvh, FindsTheNearestOfManyTrianglesSomeOfThemAlike) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> spread(-1, 1);
  const auto anywhere = [&] { return vec3{spread(random), spread(random), spread(random)}; };
  std::vector<TriangleBvh::Corners> triangles(300);
  for (TriangleBvh::Corners& corners : triangles) {
    const vec3 middle = 3.0f * anywhere();
    for (vec3& corner : corners) corner = middle + anywhere();
  }
  triangles.resize(320, TriangleBvh::Corners(triangles[0]));
  const TriangleBvh all(triangles);
  std::vector<TriangleBvh> singles;
  for (const TriangleBvh::Corners& corners : triangles) singles.emplace_back(std::vector{corners});

  int hits = 0;
  for (int ray = 0; ray < 500; ++ray) {
    const vec3 origin = 3.0f * anywhere();
    const vec3 direction = normalize(anywhere());
    float nearest = INFINITY;
    for (const TriangleBvh& single : singles) {
      if (const auto hit = single.Cast(origin, direction))
        nearest = std::min(nearest, hit->distance);
    }
    const auto landing = all.Cast(origin, direction);
    EXPECT_EQ(landing ? landing->distance : INFINITY, nearest);
    hits += landing ? 1 : 0;
  }
  EXPECT_GT(hits, 100);
}

// A server that lights nothing leaves every pixel a miss, however fast the machine is.
TEST(Swarm, SubmitsMissesOnlyWhenAskedTo) {
  const auto server = ServerProcess::Start({"--no-trace"}).value();
  const auto report_of = [&](Arguments command) {
    command.insert(command.end(), {server->address(), "--json"});
    const Outcome outcome = RunProgram(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  };
  const auto server_has_rays = [&] { return report_of({"remora", "stats"})["rays_accepted"] > 0; };
  Arguments swarm = {"remora", "swarm", "--clients", "3", "--seconds", "0.5"};
  EXPECT_EQ(report_of(swarm)["miss_rays"], 0);
  EXPECT_FALSE(server_has_rays());

  swarm.insert(swarm.end(), {"--miss-threads", "2"});
  EXPECT_TRUE(WaitUntil([&] { return report_of(swarm)["miss_rays"] > 0 && server_has_rays(); }));
}

}  // namespace
}  // namespace remora::test
