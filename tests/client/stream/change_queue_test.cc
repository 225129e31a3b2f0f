#include "client/stream/change_queue.h"

#include <gtest/gtest.h>

namespace remora::test {
namespace {

// The cells `first` to `first + count` of a row in one brick. Bricks lie 8 cells apart.
std::vector<KeyedCell> Row(int first, int count, bool is_present) {
  std::vector<KeyedCell> cells;
  for (int x = first; x < first + count; ++x) {
    cells.push_back({JoinKey(RemoraKey({x, 0, 0}, 0, 2)),
                     RemoraMakeCell(uvec3(0), uvec3(0), is_present ? kRemoraPresent : 0)});
  }
  return cells;
}

class ChangeQueueTest : public testing::Test {
 protected:
  void Push(const std::vector<KeyedCell>& cells) { queue_.Push(BrickOf(cells[0].key), cells); }

  // The places in the row, negated for the withdrawn.
  std::vector<int> Take(size_t most) {
    std::vector<KeyedCell> cells(most);
    cells.resize(queue_.Take(cells).count);
    std::vector<int> places;
    for (const auto& [key, cell] : cells) {
      const int x = RemoraKeyCell(SplitKey(key)).x;
      places.push_back((RemoraFlags(cell) & kRemoraPresent) != 0 ? x : -x);
    }
    return places;
  }

  ChangeQueue queue_;
};

TEST_F(ChangeQueueTest, NewLightPassesWithdrawnBricksButDoesNotStarveThem) {
  Push(Row(8, 4, false));
  Push(Row(16, 2, true));
  Push(Row(24, 2, true));
  EXPECT_EQ(Take(4), (std::vector{-11, 16, 17, 25}));
  EXPECT_EQ(Take(4), (std::vector{-10, 24, -8, -9}));
  EXPECT_EQ(queue_.size(), 0);
}

TEST_F(ChangeQueueTest, AWithdrawnBrickThatComesBackIsTakenOnceAndWithTheLight) {
  Push(Row(8, 2, false));
  Push(Row(16, 2, false));
  Push(Row(17, 1, true));
  EXPECT_EQ(Take(8), (std::vector{-9, -16, 17, -8}));
  EXPECT_EQ(Take(8), std::vector<int>());
  EXPECT_EQ(queue_.size(), 0);
}

TEST_F(ChangeQueueTest, TheLastChangeToACellWins) {
  Push(Row(8, 2, true));
  Push(Row(8, 2, false));
  EXPECT_EQ(Take(8), (std::vector{-8, -9}));
}

}  // namespace
}  // namespace remora::test
