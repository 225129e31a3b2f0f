// For how long the sweeps go on, and whose rays they have.

#include "server/world/interests.h"

#include <random>
#include <set>

#include <gtest/gtest.h>

namespace remora::test {
namespace {

class InterestsTest : public testing::Test {
 protected:
  // True if they ended within a hundred.
  bool SweepsEndDespiteBacklogs(bool is_overfull) {
    interests_.Set(1, {{{dvec3(++moves_)}}, {}}, 0);
    for (int sweep = 0; sweep < 100 && interests_.has_work(); ++sweep) {
      interests_.Advance(kViewerRaysPerSweep, false, 0);
      interests_.Collect(0);
      if (is_overfull) interests_.NoteOverfullTable();
      interests_.NoteBacklog();
      if (is_overfull) interests_.NoteDetail();
    }
    return interests_.is_explored();
  }

  // Each has the rays of a sixteenth of a viewer.
  int TicksOfASweep() {
    const uint32_t sweep = interests_.sweep();
    int ticks = 0;
    for (; interests_.sweep() == sweep; ++ticks) {
      interests_.Advance(kViewerRaysPerSweep / 16.0, false, 0);
      interests_.Collect(0);
    }
    return ticks;
  }

  // Of the first viewer, for a sweep of its own.
  ViewerView FirstViewer() {
    const ViewerView view = interests_.Advance(1e12, false, 0).viewer_rays.viewers[0];
    interests_.Collect(0);
    return view;
  }

  std::unique_ptr<Device> device_ = MakeCpuDevice(1);
  Interests interests_{*device_, Lattice(), 1 << 16};
  int moves_ = 0;
};

TEST_F(InterestsTest, ABacklogOfSurveysProlongsTheSweepsUnlessWantedCellsEvictEachOther) {
  EXPECT_FALSE(SweepsEndDespiteBacklogs(false));
  EXPECT_TRUE(SweepsEndDespiteBacklogs(true));
  EXPECT_FALSE(SweepsEndDespiteBacklogs(false));
}

bool IsOrdinary(const ViewerView& view) {
  return view.importance == kTopImportance && view.thinning == 1 && view.resolution_scale == 1 &&
         view.fair_scale == 1;
}

TEST_F(InterestsTest, APartyLengthensOthersSweepsByAFewViewersAtMost) {
  interests_.Set(1, {{Viewer()}, {}}, 0);
  const int alone = TicksOfASweep();
  for (uint64_t stream = 2; stream < 10; ++stream) {
    interests_.Set(stream, {std::vector<Viewer>(16), std::vector<Spot>(65536), 7}, 0);
  }
  EXPECT_LE(TicksOfASweep(), 6 * alone);
  EXPECT_TRUE(IsOrdinary(FirstViewer()));
}

TEST_F(InterestsTest, APartyThatIsAloneGetsAllThatItAsksFor) {
  interests_.Set(1, {std::vector<Viewer>(16, {.resolution_scale = 4}), {}}, 0);
  EXPECT_EQ(FirstViewer().resolution_scale, 4);
  EXPECT_EQ(FirstViewer().thinning, 1);
  interests_.Set(2, {{Viewer()}, {}}, 0);
  EXPECT_LT(FirstViewer().resolution_scale, 4);
  interests_.Set(2, {}, 0);
  EXPECT_EQ(FirstViewer().resolution_scale, 4);
}

TEST_F(InterestsTest, RunningAndACutAreNoGreedButJumpsAreUntilTheyStop) {
  interests_.Set(2, {{Viewer()}, {}}, 0);
  // On a slow device, many ticks pass in a sweep.
  for (int tick = 0; tick < 1000; ++tick) {
    const float turn = tick % 2 == 0 ? 8 : -8;
    interests_.Set(1, {{{{0.4 * tick, 0, 0}, {}, {8, 0, turn}}}, {}}, 0);
  }
  EXPECT_TRUE(IsOrdinary(FirstViewer()));
  interests_.Set(1, {{Viewer()}, {}}, 0);
  EXPECT_TRUE(IsOrdinary(FirstViewer()));

  for (int jump = 1; jump <= 16; ++jump) interests_.Set(1, {{{{100.0 * jump, 0, 0}}}, {}}, 0);
  EXPECT_LT(FirstViewer().fair_scale, 0.3);
  EXPECT_LT(FirstViewer().importance, kTopImportance - 6);
  for (int sweep = 0; sweep < 32; ++sweep) {
    interests_.NoteNewGeometry();
    FirstViewer();
  }
  EXPECT_TRUE(IsOrdinary(FirstViewer()));
}

TEST_F(InterestsTest, NewStreamsDoNotRidAPartyOfItsJumps) {
  interests_.Set(100, {{Viewer()}, {}}, 0);
  for (uint64_t stream = 1; stream <= 16; ++stream) {
    interests_.Set(stream - 1, {}, 0);
    interests_.Set(stream, {{{dvec3(100 * stream)}}, {}, 7}, 0);
  }
  EXPECT_LT(FirstViewer().fair_scale, 0.3);
}

TEST_F(InterestsTest, TheDeviceHasEachClientsSpotsAfterAnyChanges) {
  std::mt19937 random(1);
  std::map<uint64_t, Interest> clients;
  for (int change = 1; change < 500; ++change) {
    const uint64_t client = random() % 6;
    clients[client] = {std::vector<Viewer>(random() % 2),
                       std::vector<Spot>(random() % 4, {dvec3(change)})};
    interests_.Set(client, clients[client], 0);
    if (clients[client].viewers.empty() && clients[client].spots.empty()) clients.erase(client);
    if (random() % 2 == 0) continue;

    std::multiset<std::pair<uint32_t, double>> expected;
    uint32_t index = 0;
    for (const auto& [id, interest] : clients) {
      for (const Spot& spot : interest.spots) expected.emplace(index, spot.position_m.x);
      ++index;
    }
    const Array<const SpotView> spots = interests_.Advance(1, false, 0).spot_visits.spots;
    std::multiset<std::pair<uint32_t, double>> held;
    for (uint32_t i = 0; i < spots.size; ++i)
      held.emplace(uint32_t{spots[i].client}, spots[i].position.x);
    ASSERT_EQ(held, expected);
  }
}

}  // namespace
}  // namespace remora::test
