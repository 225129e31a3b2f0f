#include "client/mirror/host_table.h"

#include <gmock/gmock.h>

#include <set>

#include "tests/client/mirror/engine_copy.h"
#include "tests/client/mirror/gpu_fixture.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr uint32_t kHostSlots = 1024;

std::vector<RemoraByteRange> RangesOf(HostBuffer& buffer, size_t& spare_bytes) {
  const RemoraHostBuffer handed = buffer.HandOver(spare_bytes);
  return {handed.changed, handed.changed + handed.changed_count};
}

TEST(HostBufferTest, JoinsNearRangesAsFarAsTheSpareBytesGo) {
  HostBuffer buffer(1001);
  const auto set_all = [&](uint32_t value) {
    for (const size_t word : {1000, 21, 3, 4, 5, 40}) buffer.Set(word, value);
  };
  set_all(1);
  EXPECT_EQ(buffer.changed_bytes(), 80);
  size_t spare_bytes = 10'000;
  EXPECT_THAT(RangesOf(buffer, spare_bytes), ElementsAre(FieldsAre(0, 176), FieldsAre(4000, 16)));
  EXPECT_EQ(spare_bytes, 10'000 - 48 - 64);

  set_all(1);
  EXPECT_THAT(RangesOf(buffer, spare_bytes), ElementsAre());

  set_all(2);
  spare_bytes = 100;
  EXPECT_THAT(RangesOf(buffer, spare_bytes),
              ElementsAre(FieldsAre(0, 96), FieldsAre(160, 16), FieldsAre(4000, 16)));
}

class HostTableTest : public GpuFixture {
 protected:
  size_t HandOver() {
    size_t spare_bytes = 0;
    return copy_.Take(table_.buffer().HandOver(spare_bytes));
  }

  // How many of these cells a shader finds light in.
  size_t CountLit(std::span<const KeyedCell> cells) {
    std::vector<MeterQuery> queries;
    for (const KeyedCell& cell : cells) {
      const int facing = RemoraKeyFacing(SplitKey(cell.key));
      vec3 normal(0);
      normal[facing / 2] = facing % 2 == 0 ? 1 : -1;
      queries.push_back({vec3(lattice_.Center(cell.key)), 0, normal, normal});
    }
    const gpu::Buffer buffer = copy_.Upload(*gpu_);
    const auto answers = Must(Must(LightMeter::Create(*gpu_, buffer.descriptor())).Read(queries));
    return std::ranges::count(answers, 1u, &MeterAnswer::found);
  }

  const Lattice lattice_{};
  std::mt19937 random_{11};
  HostTable table_{kHostSlots};
  EngineCopy copy_;
};

TEST_F(HostTableTest, KeepsAndEvictsTheCellsThatTheVulkanTableDoes) {
  MirrorTable twin = Must(MirrorTable::Create(gpu_->device(), {kHostSlots, 2 * kHostSlots, 1}));
  std::vector<KeyedCell> pool = CellsOfThreeLevels(size_t{3} * kHostSlots, random_);
  size_t evictions = 0;
  int full_rounds = 0;
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    std::ranges::shuffle(pool, random_);
    std::vector<KeyedCell> changes = RandomCells(random_() % (2 * kHostSlots), 100, random_);
    for (size_t i = 0; i < changes.size(); ++i) {
      changes[i].key = pool[i].key;
      if (random_() % 4 < round % 4u) changes[i].cell = RemoraNoCell();
    }
    std::vector<MirrorEye> eyes(round % 3);
    for (MirrorEye& eye : eyes) eye.position_m = RandomEye(lattice_, random_);
    const dvec3 origin_m = RandomEye(lattice_, random_);
    const bool clear = round % 25 == 24;

    Must(gpu_->Run([&](VkCommandBuffer commands) {
      twin.Record(commands, {lattice_, origin_m, eyes, clear, changes});
    }));
    const std::span<const Key> expected = twin.NextFrame();

    if (clear) table_.Clear();
    table_.SetHeader(MakeTableHeader(kHostSlots, lattice_, origin_m, eyes));
    table_.Wipe(SIZE_MAX);
    HandOver();
    const std::span<const Key> evicted = table_.Apply(changes);
    ASSERT_LE(HandOver(), changes.size() * HostTable::kMostBytesPerChange);

    ASSERT_TRUE(std::multiset(evicted.begin(), evicted.end()) ==
                std::multiset(expected.begin(), expected.end()));
    ASSERT_TRUE(copy_.Cells() == ReadTable(*gpu_, twin.descriptor()));
    ASSERT_EQ(table_.live_cells(), twin.live_cells());
    evictions += evicted.size();
    full_rounds += table_.live_cells() == kHostSlots;
  }
  EXPECT_GT(evictions, kHostSlots);
  EXPECT_GT(full_rounds, 5);
}

TEST_F(HostTableTest, AChangeCostsOnlyItsRows) {
  table_.SetHeader(MakeTableHeader(kHostSlots, lattice_, dvec3(0), {}));
  HandOver();
  KeyedCell cell = RandomCells(1, 100, random_)[0];
  const auto bytes_of_change = [&] {
    table_.Apply({&cell, 1});
    return HandOver();
  };
  EXPECT_EQ(bytes_of_change(), 48);
  EXPECT_EQ(bytes_of_change(), 0);
  cell.cell.light += 1;
  EXPECT_EQ(bytes_of_change(), 32);
  cell.cell = RemoraNoCell();
  EXPECT_EQ(bytes_of_change(), 16);
  EXPECT_EQ(bytes_of_change(), 0);
}

TEST_F(HostTableTest, ShadersFindNothingFromAClearUntilNewCellsCome) {
  table_.SetHeader(MakeTableHeader(kHostSlots, lattice_, dvec3(0), {}));
  const std::vector<KeyedCell> old_cells = RandomCells(size_t{4} * kHostSlots, 1000, random_);
  table_.Apply(old_cells);
  HandOver();
  EXPECT_EQ(CountLit(old_cells), kHostSlots);

  table_.Clear();
  EXPECT_LE(HandOver(), HostTable::kMostFixedBytes);
  int steps = 0;
  for (; table_.wiping(); ++steps) {
    ASSERT_EQ(CountLit(old_cells), 0);
    table_.Wipe(1000);
    ASSERT_LE(HandOver(), 1000 + HostTable::kMostFixedBytes);
  }
  EXPECT_EQ(steps, 5) << "for 4,096 bytes of hops";

  const std::vector<KeyedCell> new_cells = RandomCells(100, 1000, random_);
  EXPECT_TRUE(table_.Apply(new_cells).empty());
  HandOver();
  EXPECT_EQ(CountLit(old_cells), 0);
  EXPECT_EQ(CountLit(new_cells), new_cells.size());
}

}  // namespace
}  // namespace remora::test
