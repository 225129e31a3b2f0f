#include "kernels/cache/table.h"

#include <set>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace remora {
namespace {

Key NumberedKey(int i) { return JoinKey(RemoraKey({i % 37, i / 37, -i}, 0, 2)); }

TEST(Table, ThreadsThatOverfillItLeaveEachKeyOnceAndFindable) {
  std::vector<Key> keys(1024);
  const TableView table{{keys.data(), 1024}};
  std::atomic<int> new_keys = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 4096; ++i) new_keys += table.Insert(NumberedKey(i)).is_new ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(new_keys, 1024);
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), 1024);
  int found = 0;
  for (int i = 0; i < 8192; ++i) {
    const uint32_t slot = table.Find(NumberedKey(i));
    if (slot == kNone) continue;
    ++found;
    EXPECT_EQ(keys[slot], NumberedKey(i));
    EXPECT_EQ(slot / kRemoraBucketSize, table.Bucket(NumberedKey(i)));
  }
  EXPECT_EQ(found, 1024);
  EXPECT_EQ(table.Insert(NumberedKey(9000)).slot, kNone);
}

TEST(Table, NeighbouringCellsSpreadEvenly) {
  std::vector<Key> keys(1 << 16);
  const TableView table{{keys.data(), 1 << 16}};
  int refused = 0;
  for (int i = 0; i < 49152; ++i) {
    const Key key = JoinKey(RemoraKey({i % 256, 7, i / 256}, 0, 2));
    refused += table.Insert(key).slot == kNone ? 1 : 0;
  }
  EXPECT_LT(refused, 49152 / 140);  // Random keys: 0.5% at this load.
}

}  // namespace
}  // namespace remora
