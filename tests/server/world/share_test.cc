// How clients share a world's paths and its table.

#include <random>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// Spots in cells of their own on the ground, from `corner` onwards.
std::vector<Spot> Patch(dvec3 corner, int side) {
  std::vector<Spot> spots;
  for (int u = 0; u < side; ++u) {
    for (int v = 0; v < side; ++v) spots.push_back({corner + dvec3(u, 0, v) / 16.0, {0, 1, 0}});
  }
  return spots;
}

double MeanConfidence(const LitWorld& lit, const std::vector<Spot>& spots) {
  double sum = 0;
  for (const Spot& spot : spots) sum += lit.Read(spot).confidence;
  return sum / static_cast<double>(spots.size());
}

TEST(Sharing, AGreedyClientStarvesNobody) {
  // Ground that sees the sky only past the edge of a roof, so that its light is noisy.
  Scene scene;
  const int black = AddMaterial(scene, "Black", vec3(0));
  AddObject(scene, "Ground", {Quad({-40, 0, -40}, {0, 0, 80}, {80, 0, 0}, black)});
  AddObject(scene, "Roof", {Quad({-40, 20, -40}, {80, 0, 0}, {0, 0, 80}, black)});
  scene.sky.radiance_nits = vec3(100);
  WorldOptions options = SmallWorld();
  options.cells = 1 << 18;
  options.paths_per_tick = 4096;  // Never enough for both.
  LitWorld lit(scene, options);
  const std::vector<Spot> greedy = Patch({1, 0, 1}, 200);
  const std::vector<Spot> modest = Patch({-7, 0, -7}, 4);
  lit.world().SetInterest(1, {{}, greedy});
  lit.world().SetInterest(2, {{}, modest});

  ASSERT_TRUE(lit.TickUntil([&](const TickResult&) { return MeanConfidence(lit, modest) >= 4; }));
  // Were every cell to count alike, the two would be level. A step of confidence halves the error.
  EXPECT_LT(MeanConfidence(lit, greedy), MeanConfidence(lit, modest) - 0.5);
}

// An ordinary viewer over this plain wants about a third of the table. Its light is even, so cells
// sleep after their first paths.
class Plain {
 public:
  static constexpr uint32_t kCells = 1 << 17;
  static constexpr int kMostTicks = 150;  // Several times what any step here takes.

  // Its low resolution only makes the tests quick.
  static Viewer ModestViewer(int number) { return {{-600, 1.7, -400.0 * number}, {}, {}, 0.25f}; }

  // Far from the modest viewers.
  dvec3 Anywhere(double height_m) {
    std::uniform_real_distribution<double> metres(0, 800);
    return {metres(random_), height_m, metres(random_)};
  }

  Interest Views(int count, float scale) {
    Interest interest;
    for (int i = 0; i < count; ++i) interest.viewers.push_back({Anywhere(1), {}, {}, scale});
    return interest;
  }

  Interest Spots(int count) {
    Interest interest;
    for (int i = 0; i < count; ++i) interest.spots.push_back({Anywhere(0), {0, 1, 0}});
    return interest;
  }

  // Whether a viewer reads the right light, from any cells or from those that it asks for.
  [[nodiscard]] bool IsLitAround(const Viewer& viewer) const {
    return Reads(viewer, kRemoraLevels);
  }
  [[nodiscard]] bool HasItsOwnCells(const Viewer& viewer) const { return Reads(viewer, 1); }

  [[nodiscard]] bool IsFull() { return lit.world().stats().cells > kCells / 100 * 99; }

  LitWorld lit{Ground(), Options()};

 private:
  static constexpr float kSkyNits = 100;

  // At points of the ground from 2 to 20 m away.
  [[nodiscard]] bool Reads(const Viewer& viewer, float most_levels_coarser) const {
    constexpr int kPoints = 50;
    for (int i = kPoints; i >= 0; --i) {
      const double away_m = 2 * std::pow(10, static_cast<double>(i) / kPoints);
      const dvec3 at =
          viewer.position_m * dvec3(1, 0, 1) + away_m * dvec3(std::cos(i), 0, std::sin(i));
      const float footprint_m =
          RemoraFootprintAt(static_cast<float>(distance(at, viewer.position_m))) /
          viewer.resolution_scale;
      const RemoraLight light = lit.Read({at, {0, 1, 0}, footprint_m});
      if (std::abs(light.irradiance.y / (kSkyNits * kPiF) - 1) > 0.2f ||
          light.level > RemoraLod(footprint_m, Lattice().cells_per_m()) + most_levels_coarser) {
        return false;
      }
    }
    return true;
  }

  static Scene Ground() {
    Scene scene;
    const int black = AddMaterial(scene, "Black", vec3(0));
    AddObject(scene, "Ground", {Quad({-1000, 0, -1000}, {0, 0, 2000}, {2000, 0, 0}, black)});
    scene.sky.radiance_nits = vec3(kSkyNits);
    return scene;
  }

  static WorldOptions Options() {
    WorldOptions options = SmallWorld(0.1f);
    options.cells = kCells;
    options.paths_per_tick = 1 << 18;
    return options;
  }

  std::mt19937 random_{1};
};

struct Greed {
  std::string name;
  std::function<void(Plain&, int tick)> act;
};

void PrintTo(const Greed& greed, std::ostream* out) { *out << greed.name; }

const Greed kGreeds[] = {
    {"HugeResolution",
     [](Plain& plain, int tick) {
       if (tick == 0) plain.lit.world().SetInterest(1, plain.Views(1, 4));
     }},
    {"ManyViews",
     [](Plain& plain, int tick) {
       if (tick == 0) plain.lit.world().SetInterest(1, plain.Views(16, 1));
     }},
    {"ManyHugeViews",
     [](Plain& plain, int tick) {
       if (tick == 0) plain.lit.world().SetInterest(1, plain.Views(16, 4));
     }},
    {"Teleporting",
     [](Plain& plain, int /*tick*/) { plain.lit.world().SetInterest(1, plain.Views(1, 1)); }},
    {"HugeSpeed",
     [](Plain& plain, int tick) {
       if (tick == 0) plain.lit.world().SetInterest(1, {{{{0, 1, 0}, {}, {1000, 0, 0}}}, {}});
     }},
    {"ManySpots",
     [](Plain& plain, int tick) {
       if (tick == 0) plain.lit.world().SetInterest(1, plain.Spots(65536));
     }},
    {"EverNewSpots",
     [](Plain& plain, int /*tick*/) { plain.lit.world().SetInterest(1, plain.Spots(2048)); }},
    {"ManyStreams",
     [](Plain& plain, int tick) {
       for (uint64_t stream = 1; stream <= 8 && tick == 0; ++stream) {
         Interest interest = plain.Views(1, 1);
         interest.party = 7;
         plain.lit.world().SetInterest(stream, std::move(interest));
       }
     }},
    {"ManySamples",
     [](Plain& plain, int /*tick*/) {
       std::vector<SubmittedSample> samples;
       for (const Spot& spot : plain.Spots(4096).spots) {
         samples.push_back({spot.position_m, spot.normal, 0, spot.normal, vec3(100), 1 / kPiF});
       }
       plain.lit.world().Submit(samples);
     }},
};

class BesideGreed : public testing::TestWithParam<Greed> {};

TEST_P(BesideGreed, OneViewerKeepsItsCellsAndANewcomerFindsRoom) {
  Plain plain;
  LitWorld& lit = plain.lit;
  const Viewer first = Plain::ModestViewer(0);
  lit.world().SetInterest(100, {{first}, {}});
  ASSERT_TRUE(lit.TickUntil([&](const TickResult&) { return plain.HasItsOwnCells(first); }));

  const std::unordered_map<Key, RemoraCell> before = lit.cells();
  size_t lost = 0;
  int ticks = 0;
  const auto tick = [&] {
    GetParam().act(plain, ticks++);
    for (const auto& [key, cell] : lit.Tick().changes) {
      lost += (RemoraFlags(cell) & kRemoraPresent) == 0 && before.contains(key) ? 1 : 0;
    }
  };
  while (ticks < Plain::kMostTicks && !plain.IsFull()) tick();
  ASSERT_TRUE(plain.IsFull());

  const Viewer newcomer = Plain::ModestViewer(1);
  lit.world().SetInterest(101, {{newcomer}, {}});
  const int joined = ticks;
  while (ticks < joined + Plain::kMostTicks && !plain.HasItsOwnCells(newcomer)) tick();
  EXPECT_TRUE(plain.HasItsOwnCells(newcomer));
  EXPECT_TRUE(plain.HasItsOwnCells(first));
  // A bucket may be full by chance.
  EXPECT_LE(lost, before.size() / 100);
}

TEST(Sharing, BeyondItsShareOfAFullTableAClientGetsCoarserCells) {
  Plain plain;
  const Interest greedy = plain.Views(16, 4);
  plain.lit.world().SetInterest(1, greedy);
  plain.lit.world().SetInterest(100, {{Plain::ModestViewer(0)}, {}});
  const auto is_lit = [&](const Viewer& view) { return plain.IsLitAround(view); };
  for (int tick = 0; tick < Plain::kMostTicks; ++tick) {
    plain.lit.Tick();
    if (plain.IsFull() && std::ranges::all_of(greedy.viewers, is_lit)) return;
  }
  FAIL() << "its views have gaps";
}

INSTANTIATE_TEST_SUITE_P(Sharing, BesideGreed, testing::ValuesIn(kGreeds),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace remora::test
