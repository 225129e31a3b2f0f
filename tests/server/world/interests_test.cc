// For how long the sweeps go on.

#include "server/world/interests.h"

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

 private:
  std::unique_ptr<Device> device_ = MakeCpuDevice(1);
  Interests interests_{*device_, Lattice()};
  int moves_ = 0;
};

TEST_F(InterestsTest, ABacklogOfSurveysProlongsTheSweepsUnlessWantedCellsEvictEachOther) {
  EXPECT_FALSE(SweepsEndDespiteBacklogs(false));
  EXPECT_TRUE(SweepsEndDespiteBacklogs(true));
  EXPECT_FALSE(SweepsEndDespiteBacklogs(false));
}

}  // namespace
}  // namespace remora::test
