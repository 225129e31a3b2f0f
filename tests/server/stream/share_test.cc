// How much of the tick thread's and the rounds' time one client may take from the others.
#include <gtest/gtest.h>

#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

class StreamShare : public testing::Test, public Simulation {
 protected:
  using Simulation::Run;

  // Each of these clients replaces 32,768 spots before each of 16 ticks. Returns how many of the
  // first one's reached the world.
  int SpotListsFed(const std::vector<SimulatedClient*>& greedy) {
    ticking = false;
    int fed = 0;
    for (int tick = 1; tick <= 16; ++tick) {
      for (SimulatedClient* client : greedy) {
        client->requests.SetSpots(std::vector<SpotRequest>(32768, {{tick, 0, 0}, {0, 1, 0}, 1000}));
      }
      Run(100);
      Tick({});
      fed += world.interests.at(1).spots.at(0).position_m.x == tick ? 1 : 0;
    }
    ticking = true;
    return fed;
  }

  // From the second of two quick jumps of 16 far-sighted views until the cell there has arrived.
  int MillisecondsToFollowAJump(SimulatedClient& client) {
    std::vector<KeyedCell> cells{MakeCell({16000, 0, 0}, 0, 2, vec3(9))};
    for (int i = 0; i < 40000; ++i) {
      cells.push_back(MakeCell({i % 200 * 8, 60000, i / 200 * 8}, 0, 2, vec3(9)));
    }
    Tick(std::move(cells));
    Run(100);
    const auto jump = [&](double x) {
      client.views.assign(16, {{x, 1, 0}, {}, {0, 0, 1}, 4});
      client.requests.SetViews(client.views, Lattice().cell_size_m);
    };
    jump(500);
    Run(50);
    jump(1000);
    int waited_ms = 0;
    for (; client.state().cells == 0 && waited_ms < 5000; waited_ms += 10) Run(10);
    return waited_ms;
  }
};

TEST_F(StreamShare, ASubjectsStreamsAreOneParty) {
  for (const char* subject : {"ada", "ada", "bo", ""}) Join({.subscription = {.subject = subject}});
  Run(10);
  EXPECT_NE(world.interests.at(1).party, 0);
  EXPECT_EQ(world.interests.at(1).party, world.interests.at(2).party);
  EXPECT_NE(world.interests.at(1).party, world.interests.at(3).party);
  EXPECT_EQ(world.interests.at(4).party, 0);
}

TEST_F(StreamShare, AClientThatIsAloneIsFedBeforeEveryTick) {
  EXPECT_EQ(SpotListsFed({&Join()}), 16);
}

TEST_F(StreamShare, AmongOthersAPartysSpotsTakeTurnsAndTheLastAlwaysArrive) {
  SimulatedClient& first = Join({.subscription = {.subject = "ada"}});
  SimulatedClient& second = Join({.subscription = {.subject = "ada"}});
  SimulatedClient& modest = Join();
  EXPECT_EQ(SpotListsFed({&first, &second}), 2);

  modest.MoveTo({5, 1, 0});
  Run(10);
  EXPECT_EQ(world.interests.at(3).viewers.at(0).position_m.x, 5);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(world.interests.at(1).spots.at(0).position_m.x, 16);
}

TEST_F(StreamShare, ACostlySearchFollowsAtOnceForAClientThatIsAlone) {
  EXPECT_LT(MillisecondsToFollowAJump(Join()), 100);
}

TEST_F(StreamShare, AmongOthersACostlySearchIsFollowedByAPause) {
  Join();
  const int waited_ms = MillisecondsToFollowAJump(Join());
  EXPECT_GT(waited_ms, 150);
  EXPECT_LT(waited_ms, 1000);
}

}  // namespace
}  // namespace remora::test
