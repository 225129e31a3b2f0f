#include <algorithm>
#include <set>

#include "tests/client/mirror/gpu_fixture.h"

namespace remora::test {
namespace {

constexpr uint32_t kKeysSpirv[] = {
#include "keys.comp.inc"
};
constexpr uint32_t kSlots = 1024;

// As in keys.comp.
struct KeyCase {
  vec3 position_m{0};
  int level = 0;
  vec3 normal{0};
  uint32_t hash = 0;
  Key key = 0;
  CellWords::mapped_type cell{};
};

class TableTest : public GpuFixture {
 protected:
  // Returns the keys that lost.
  std::set<Key> Apply(std::span<const KeyedCell> changes, bool clear = false) {
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      table_.Record(commands, {lattice_, origin_m_, {&view_, 1}, clear, changes});
    }));
    const std::span<const Key> evicted = table_.NextFrame();
    return {evicted.begin(), evicted.end()};
  }

  CellWords Held() { return ReadTable(*gpu_, table_.descriptor()); }

  void RunKeysShader(std::vector<KeyCase>& cases) {
    const gpu::Buffer buffer =
        Must(gpu_->Upload(std::as_bytes(std::span(cases)),
                          VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT));
    const auto pass =
        Must(gpu::Compute::Create(gpu_->device(), {.shaders = {kKeysSpirv}, .buffers = 2}));
    pass.Write(0, {table_.descriptor(), buffer.descriptor()});
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      pass.Bind(commands, 0, 0);
      vkCmdDispatch(commands, cases.size(), 1, 1);
    }));
    cases = Download<KeyCase>(*gpu_, buffer.descriptor());
  }

  // What RemoraFind gives for these keys.
  CellWords Found(std::span<const KeyedCell> wanted) {
    std::vector<KeyCase> cases;
    for (const KeyedCell& cell : wanted) cases.push_back({.key = cell.key});
    RunKeysShader(cases);
    CellWords found;
    for (const KeyCase& c : cases) {
      const KeyedCell cell{c.key, std::bit_cast<RemoraCell>(c.cell)};
      ApplyTo(found, {&cell, 1});
    }
    return found;
  }

  [[nodiscard]] double Away(Key key) const {
    return length(lattice_.Center(key) - view_.position_m);
  }

  // Each bucket must hold the 32 nearest of its keys, with their own values.
  void ExpectNearestHeld(std::span<const KeyedCell> offered) {
    const CellWords held = Held();
    CellWords all;
    ApplyTo(all, offered);
    std::map<uint32_t, double> farthest_held;
    const auto bucket = [](Key key) { return RemoraHash(SplitKey(key)) % kSlots / 32; };
    ASSERT_EQ(held.size(), kSlots);
    for (const auto& [key, words] : held) {
      ASSERT_EQ(words, all.at(key));
      farthest_held[bucket(key)] = std::max(farthest_held[bucket(key)], Away(key));
    }
    for (const auto& [key, words] : all) {
      if (held.contains(key)) continue;
      ASSERT_GT(Away(key), farthest_held[bucket(key)] - 1e-3);
    }
    EXPECT_TRUE(Found(offered) == held);
  }

  Lattice lattice_;
  dvec3 origin_m_{0};
  MirrorEye view_;
  std::mt19937 random_{7};
  MirrorTable table_ = Must(MirrorTable::Create(gpu_->device(), {kSlots, 4 * kSlots, 1}));
};

TEST_F(TableTest, GlslComputesTheKeysThatCppDoes) {
  std::uniform_real_distribution<float> unit(-1, 1);
  for (const float cell_size_m : {0.0625f, 0.1f}) {
    lattice_ = {{-1000.013, 0.021, 77.7}, cell_size_m};
    origin_m_ = cell_size_m == 0.1f ? dvec3(3000.4, -20.2, 5) : lattice_.origin_m;
    Apply({});
    std::vector<KeyCase> cases;
    // Cell boundaries and the lattice's ends, with the floats to either side.
    for (const int cell : {0, 1, -1, 2, -2, 4096, -4096, 131071, 131072, -131072, -131073}) {
      const float edge_m = static_cast<float>(cell) * cell_size_m;
      // Next to zero lie denormals, which a GPU may flush.
      const float step_m = std::max(std::abs(edge_m - std::nextafter(edge_m, 0.0f)), 1e-30f);
      for (const float x : {edge_m - step_m, edge_m, edge_m + step_m}) {
        for (const int level : {0, 1, 15}) cases.push_back({{x, -x, x}, level, {1, 1, -1}});
      }
    }
    for (int i = 0; i < 3000; ++i) {
      const float reach_m = std::pow(10.0f, static_cast<float>(i % 12 - 2));
      cases.push_back({reach_m * vec3{unit(random_), unit(random_), unit(random_)},
                       i % kRemoraLevels,
                       {unit(random_), unit(random_), unit(random_)}});
    }
    RunKeysShader(cases);

    const RemoraPlace origin = lattice_.Locate(origin_m_);
    for (const KeyCase& c : cases) {
      const RemoraPlace place = RemoraLocate(c.position_m, origin.cell,
                                             origin.fraction * cell_size_m, lattice_.cells_per_m());
      const uvec2 key =
          RemoraKey(RemoraCoarsen(place, c.level).cell, c.level, RemoraFacing(c.normal));
      ASSERT_EQ(c.key, JoinKey(key)) << c.position_m.x << " on level " << c.level;
      ASSERT_EQ(c.hash, RemoraHash(key));
    }
    EXPECT_GT(std::ranges::count(cases, 0u, &KeyCase::key), 100) << "beyond the lattice";
    EXPECT_LT(std::ranges::count(cases, 0u, &KeyCase::key), 1500);
  }
}

TEST_F(TableTest, KeepsTheNearestOfFourTimesItsKeysAndFollowsTheView) {
  const std::vector<KeyedCell> cells = RandomCells(4 * kSlots, 200, random_);
  origin_m_ = {40, -3, 9};
  view_.position_m = {-8, 1, 2};
  const std::set<Key> evicted = Apply(cells);
  ExpectNearestHeld(cells);
  ASSERT_EQ(evicted.size(), 3 * kSlots);
  EXPECT_EQ(table_.live_cells(), kSlots);

  view_.position_m = {10, 0, -5};
  std::vector<KeyedCell> again;
  std::ranges::copy_if(cells, std::back_inserter(again),
                       [&](const KeyedCell& cell) { return evicted.contains(cell.key); });
  Apply(again);
  ExpectNearestHeld(cells);
}

TEST_F(TableTest, AParentOutlastsItsChildren) {
  const KeyedCell parent{JoinKey(RemoraKey({3, 0, 0}, 6, 2)), RandomCells(1, 1, random_)[0].cell};
  Apply({&parent, 1});
  Apply(RandomCells(4 * kSlots, 200, random_));
  EXPECT_TRUE(Held().contains(parent.key));
}

TEST_F(TableTest, WithdrawnCellsGiveWayFirst) {
  std::vector<KeyedCell> near = RandomCells(4 * kSlots, 20, random_);
  Apply(near);
  for (KeyedCell& cell : near) cell.cell = RemoraNoCell();
  EXPECT_TRUE(Apply(near).empty());
  EXPECT_TRUE(Held().empty());
  EXPECT_EQ(table_.live_cells(), 0u);

  const std::vector<KeyedCell> far = RandomCells(kSlots / 4, 100'000, random_);
  EXPECT_TRUE(Apply(far).empty());
  EXPECT_EQ(Held().size(), far.size());
}

TEST_F(TableTest, HoldsWhatItWasGivenLessWhatItReportsAfterAnyUpdates) {
  std::vector<KeyedCell> pool = RandomCells(3 * kSlots, 100, random_);
  CellWords expected;
  size_t evictions = 0;
  for (int round = 0; round < 60; ++round) {
    std::ranges::shuffle(pool, random_);
    std::vector<KeyedCell> changes = RandomCells(random_() % (2 * kSlots), 100, random_);
    for (size_t i = 0; i < changes.size(); ++i) {
      changes[i].key = pool[i].key;
      if (random_() % 4 < round % 4u) changes[i].cell = RemoraNoCell();
    }
    view_.position_m = lattice_.Center(pool[0].key);
    const bool clear = round % 25 == 24;
    if (clear) expected.clear();
    ApplyTo(expected, changes);
    for (const Key key : Apply(changes, clear)) {
      ASSERT_EQ(expected.erase(key), 1u);
      ++evictions;
    }
    ASSERT_TRUE(Held() == expected) << "in round " << round;
    ASSERT_EQ(table_.live_cells(), expected.size());
  }
  EXPECT_GT(evictions, kSlots);
  EXPECT_TRUE(Found(pool) == expected);
}

// The other tests' silence means something only if this is heard.
TEST(ValidationTest, NoticesAMissingBarrier) {
  const auto gpu = Must(gpu::Gpu::Create({.validate = true}));
  if (!gpu->validating()) GTEST_SKIP() << "the Vulkan validation layer is not installed";
  const gpu::Buffer buffer = Must(gpu::Buffer::Create(
      gpu->device(), 64, VK_BUFFER_USAGE_TRANSFER_DST_BIT, gpu::Memory::kDevice));
  Must(gpu->Run([&](VkCommandBuffer commands) {
    for (const uint32_t value : {1, 2}) vkCmdFillBuffer(commands, buffer.get(), 0, 64, value);
  }));
  EXPECT_GT(gpu->validation_errors(), 0);
}

}  // namespace
}  // namespace remora::test
