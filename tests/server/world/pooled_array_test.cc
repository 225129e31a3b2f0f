#include "server/world/pooled_array.h"

#include <algorithm>

#include <gtest/gtest.h>

namespace remora::test {
namespace {

TEST(RangeAllocator, NeverHandsOutWhatIsHeldAndJoinsItsGaps) {
  struct Taken {
    uint32_t first = 0;
    uint32_t count = 0;
    Holds holds;
  };
  constexpr uint32_t kLargest = 100;
  RangeAllocator allocator;
  std::vector<Taken> all(20);
  Random random(1);
  for (int step = 0; step < 5000; ++step) {
    Taken next;
    next.count = 1 + random.Bits() % kLargest;
    next.first = allocator.Take(next.count, next.holds);
    ASSERT_LE(next.first + next.count, allocator.end());
    ASSERT_LE(allocator.end(), all.size() * kLargest);
    for (const Taken& other : all) {
      ASSERT_TRUE(next.first >= other.first + other.count ||
                  other.first >= next.first + next.count);
    }
    all[random.Bits() % all.size()] = std::move(next);
  }
  all.clear();
  EXPECT_EQ(allocator.end(), 0);
}

}  // namespace
}  // namespace remora::test
