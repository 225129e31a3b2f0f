#include "server/bake/baker.h"

#include <gmock/gmock.h>

#include <numbers>
#include <random>

#include "server/bake/sites.h"
#include "server/scene/shapes.h"
#include "tests/server/bake/baked_light.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

constexpr float kBrightLux = 200 * std::numbers::pi_v<float>;  // pi x 100 / (1 - 0.5).
constexpr float kRoomM = 2;

// A room that glows all over, at x < 0, and 2 cm from it a sealed dark one of `dark_length_m`.
Scene TwoRooms(float dark_length_m = kRoomM) {
  Scene scene;
  const int glow = AddMaterial(scene, "Glow", vec3(0.5f), vec3(100));
  const int matte = AddMaterial(scene, "Matte", vec3(0.5f));
  AddObject(scene, "Bright", {Inverted(Box({-kRoomM, 0, 0}, {0, kRoomM, kRoomM}, glow))});
  AddObject(scene, "Dark", {Inverted(Box({0.02f, 0, 0}, {dark_length_m, kRoomM, kRoomM}, matte))});
  return scene;
}

// Seeded points on the six faces of a room that spans `low_x` to `high_x`, or in its air.
std::vector<Spot> RoomSpots(double low_x, double high_x, float footprint_m = 0,
                            bool in_air = false) {
  std::mt19937 random;
  const dvec3 low(low_x, 0, 0);
  const dvec3 high(high_x, kRoomM, kRoomM);
  std::vector<Spot> spots(300, {.footprint_m = footprint_m});
  for (size_t i = 0; i < spots.size(); ++i) {
    dvec3 where = 0.02 + 0.96 * dvec3{random(), random(), random()} / 0x1p32;
    const int axis = static_cast<int>(i % 3);
    if (!in_air) {
      where[axis] = static_cast<double>(i % 2);
      spots[i].normal[axis] = i % 2 == 0 ? 1 : -1;
    }
    spots[i].position_m = mix(low, high, where);
  }
  return spots;
}

void ExpectBright(const BakedLight& light, const std::vector<Spot>& spots) {
  const Errors errors = Compare(light.Read(spots), std::vector(spots.size(), vec3(kBrightLux)));
  EXPECT_LT(errors.p90, 10);
  EXPECT_LT(std::abs(errors.bias), 4);
}

void ExpectDark(const BakedLight& light, const std::vector<Spot>& spots) {
  for (const Spot& spot : spots) {
    ASSERT_TRUE(light.Read(spot).found);
    ASSERT_LT(light.Read(spot).irradiance.g, 0.01f * kBrightLux);
  }
}

class BakerTest : public testing::Test {
 protected:
  BakedLight Bake(
      const Scene& scene, const Baker::Observer& observer = [](auto&) { return true; }) {
    Baker baker(SceneEditor(scene), options_);
    if (const auto earlier = CacheReader::Open(out_); earlier.ok()) {
      EXPECT_EQ(baker.Resume(**earlier), absl::OkStatus());
    }
    EXPECT_EQ(baker.Run(observer), absl::OkStatus());
    EXPECT_EQ(baker.ToFile().value().Commit(out_), absl::OkStatus());
    settled_ = baker.settled();
    return BakedLight(out_);
  }

  TemporaryFolder folder_;
  std::string out_ = folder_ / "light.remora";
  BakeOptions options_ = {.world = Repeatable({.backend = BestBackend(),
                                               .cells = 1 << 15,
                                               .cell_size_m = 0.25f,
                                               .settled_error = 0.08f}),
                          .clock_s = [this] { return now_s_; }};
  double now_s_ = 0;
  bool settled_ = false;
};

TEST_F(BakerTest, LightsEverySurfaceAndTheAirInPartsThatFitTheTable) {
  options_.world.cells = 2048;
  BakeProgress last;
  const BakedLight light = Bake(TwoRooms(), [&](const BakeProgress& progress) {
    EXPECT_GE(progress.fraction, std::exchange(last, progress).fraction);
    return true;
  });
  EXPECT_TRUE(settled_);
  EXPECT_GT(last.parts, 2);
  EXPECT_GT(light.cells.size(), options_.world.cells);
  for (const int level : {0, 1, 2}) {
    SCOPED_TRACE(level);
    const float footprint_m = 0.26f * static_cast<float>(1 << level);
    const std::vector<Spot> spots = RoomSpots(-kRoomM, 0, footprint_m);
    ExpectBright(light, spots);
    for (const Spot& spot : spots) ASSERT_NEAR(light.Read(spot).level, level, 0.5);
    ExpectDark(light, RoomSpots(0.02, kRoomM, footprint_m));
  }
  ExpectBright(light, RoomSpots(-kRoomM, 0, 0, true));
  EXPECT_EQ(light.Read({{-1, kRoomM, 1}, {0, 1, 0}}).level, 0);  // The roof, from outside.
}

TEST_F(BakerTest, AirKeepsTheDirectionOfItsColourAlsoWhenResumed) {
  Scene scene;
  const int red = AddMaterial(scene, "Red", vec3(0), {100, 0, 0});
  AddObject(scene, "Floor", {Quad({-2, 0, -2}, {0, 0, 4}, {4, 0, 0}, red)});
  scene.sky.radiance_nits = {0, 0, 100};
  options_.world.cells = 2048;
  for (int run = 0; run < 2; ++run) {
    const BakedLight light = Bake(scene);
    // Higher cells see the sky past the edge of the floor, which makes the light from below blue.
    const Spot mid_air{{0, 0.25, 0}, vec3(0)};
    const vec3 up = light.Read(mid_air, {0, 1, 0}).irradiance;
    const vec3 down = light.Read(mid_air, {0, -1, 0}).irradiance;
    EXPECT_LT(up.r, 0.2f * up.b);
    EXPECT_LT(down.b, 0.2f * down.r);
  }
}

TEST_F(BakerTest, BakesOnlyWhatCanBeReachedRoundAnyCorner) {
  Scene scene = TwoRooms(4);
  AddObject(scene, "Screen", {Box({-1.1f, 0, 0}, {-1, kRoomM, 1.4f}, 0)});
  options_.from_m = {-1.5, 1, 0.2};
  const BakedLight light = Bake(scene);
  const Spot hidden{{-0.5, 0, 0.3}, {0, 1, 0}};
  EXPECT_EQ(light.Read(hidden).level, 0);
  EXPECT_NEAR(light.Read(hidden).irradiance.g, kBrightLux, 0.1f * kBrightLux);
  for (const auto& [key, cell] : light.cells) {
    if (RemoraKeyLevel(SplitKey(key)) == 0) {
      ASSERT_LT(light.lattice.Center(key).x, 0.5);
    }
  }
}

TEST_F(BakerTest, DarkCellsAreLeftOutAndReadAsBlack) {
  Scene scene = TwoRooms(4);
  scene.materials[1].emission_nits = vec3(0.1f);
  const BakedLight whole = Bake(scene);
  options_.darker_than_lux = 2;
  const BakedLight thinned = Bake(scene, [](const BakeProgress& p) { return p.part < 1; });
  EXPECT_LT(thinned.cells.size(), whole.cells.size() * 0.8);
  ExpectBright(thinned, RoomSpots(-kRoomM, 0));
  for (const Spot& spot : RoomSpots(0.02, 4)) {
    ASSERT_GT(whole.Read(spot).irradiance.g, 0.3f);
    ASSERT_TRUE(thinned.Read(spot).found);
    ASSERT_EQ(thinned.Read(spot).irradiance, vec3(0));
  }
}

TEST_F(BakerTest, ALaterRunGoesOnFromTheFile) {
  const BakedLight coarse = Bake(TwoRooms(), [](const BakeProgress& p) { return p.part < 2; });
  EXPECT_FALSE(settled_);
  const BakedLight whole = Bake(TwoRooms());
  EXPECT_TRUE(settled_);
  EXPECT_GT(whole.cells.size(), coarse.cells.size());

  const BakedLight again = Bake(TwoRooms(), [](const BakeProgress& p) { return p.part < 1; });
  EXPECT_GE(again.cells.size(), whole.cells.size());
  ExpectBright(again, RoomSpots(-kRoomM, 0));
}

// By the test's clock a tick takes a second. The bake has two parts, and neither would ever settle.
class TimedBakeTest : public BakerTest {
 protected:
  // How many ticks the coarse part gets, and whether the fine one is begun.
  std::pair<int, bool> Run(double seconds, double start_s) {
    options_.world.settled_error = 1e-4f;
    options_.seconds = seconds;
    size_t part = 0;
    int ticks = 0;
    const absl::Status status =
        Baker(SceneEditor(TwoRooms()), options_).Run([&](const BakeProgress& progress) {
          const bool has_started = std::exchange(part, progress.part) != progress.part;
          now_s_ += has_started ? start_s : static_cast<double>(part);
          ticks += !has_started && part == 1;
          return part < 2;
        });
    EXPECT_EQ(status, absl::OkStatus());
    return {ticks, part == 2};
  }
};

TEST_F(TimedBakeTest, GoesFinerIfTheTracingFitsHoweverSlowlyPartsStart) {
  const int ticks_to_be_usable = Run(0, 0).first;
  ASSERT_GT(ticks_to_be_usable, 5);
  const double start_s = 1000.0 * ticks_to_be_usable;
  EXPECT_TRUE(Run(2.1 * start_s, start_s).second);
  EXPECT_THAT(Run(2 * ticks_to_be_usable, 0),
              testing::Pair(testing::Ge(2 * ticks_to_be_usable), false));
}

// A row of rooms: one that glows, with a solid block in it that holds a little light; a dim one; a
// bright one whose walls are inside out; and a sealed one. The clock stands still.
class HiddenSitesTest : public BakerTest {
 protected:
  HiddenSitesTest() {
    const int matte = AddMaterial(scene_, "Matte", vec3(0.2f));
    const auto room = [](float x, int material) {
      return Box({x, 0, 0}, {x + kRoomM, kRoomM, kRoomM}, material);
    };
    AddObject(scene_, "Rooms",
              {Inverted(room(-2, AddMaterial(scene_, "Glow", vec3(0.2f), vec3(100)))),
               Box({-1.6f, 0.4f, 0.4f}, {-0.4f, 1.6f, 1.6f}, matte),
               Inverted(room(3, AddMaterial(scene_, "Dim", vec3(0.2f), vec3(0.2f)))),
               room(6, matte), Inverted(room(14, matte))});
    AddPointLight(scene_, "Leak", {-1, 1, 1}, 0.1f);
    AddPointLight(scene_, "Lamp", {7, 1, 1}, 1000);
    options_.world.settled_error = 0.25f;
    options_.world.cell_size_m = 0.35f;
    options_.seconds = 1;
  }

  // Whether a bake has the finest cell of a floor.
  static bool HasFloorAt(const BakedLight& light, dvec3 position_m) {
    const ivec3 cell = CellAt(light.lattice, position_m - light.lattice.origin_m, 0);
    return light.cells.contains(JoinKey(RemoraKey(cell, 0, RemoraFacing(vec3(0, 1, 0)))));
  }

  static constexpr dvec3 kInBlock{-1, 0.4, 1};
  static constexpr dvec3 kSealed{15, 0, 1};
  Scene scene_;
};

TEST_F(HiddenSitesTest, WaitUntilAllThatShowsHasSettled) {
  options_.world.cells = 1 << 12;  // The finest levels come in several parts.
  size_t part = 0;
  const BakedLight early = Bake(scene_, [&](const BakeProgress& progress) {
    return progress.part >= std::exchange(part, progress.part);  // Until the second round.
  });
  EXPECT_FALSE(settled_);
  for (const double x : {-1.8, 4.0, 7.0}) EXPECT_TRUE(HasFloorAt(early, {x, 0, 1})) << x;
  EXPECT_FALSE(HasFloorAt(early, kInBlock));
  EXPECT_FALSE(HasFloorAt(early, kSealed));
  ExpectDark(early, RoomSpots(14, 16));

  const BakedLight whole = Bake(scene_);
  EXPECT_TRUE(settled_);
  EXPECT_TRUE(HasFloorAt(whole, kInBlock));
  EXPECT_TRUE(HasFloorAt(whole, kSealed));
}

TEST(BakeQuality, IsThatOfTheFinestLevelsLitCells) {
  BakedBricks bricks;
  const auto add = [&](int level, int count, uint16_t confidence, int16_t light) {
    const BrickId id = MakeBrickId(ivec3(0), level, 0);
    std::vector<QuantizedCell>& cells = bricks[id].cells;
    cells.insert(cells.end(), count, {.flags = confidence, .light = {light}});
  };
  add(3, 100, 0, 1);
  add(2, 100, kRemoraSettled, 0);
  EXPECT_FLOAT_EQ(JudgeQuality(bricks, 0.5f, 0.01f).p90_error, 0.01f);
  bricks[MakeBrickId(ivec3(0), 2, kRemoraAir)].cells.assign(500, {.light = {1}});
  add(2, 20, 3, 1);
  add(2, 30, 5, 1);
  add(2, 50, kRemoraSettled, 1);
  const BakeQuality quality = JudgeQuality(bricks, 0.5f, 0.01f);
  EXPECT_EQ(quality.cell_size_m, 2);
  EXPECT_NEAR(quality.median_error, 0.01, 1e-6);
  EXPECT_NEAR(quality.p90_error, std::exp2(-3.5), 1e-6);
  EXPECT_NEAR(JudgeQuality(bricks, 0.5f, 0.1f).p90_error, 0.1, 1e-6);
}

TEST_F(BakerTest, RefusesAtOnceWhatItCouldNeverHold) {
  Scene scene;
  AddObject(scene, "Sea",
            {Quad({-3e4f, 0, -3e4f}, {0, 0, 6e4f}, {6e4f, 0, 0}, AddMaterial(scene, "", vec3(1)))});
  const absl::Status status = Baker(SceneEditor(scene), options_).Run([](auto&) { return true; });
  EXPECT_THAT(status.ToString(), HasSubstr("--cell-size"));
}

TEST(SurfaceSites, RefuseAForestWithoutVisitingEveryTree) {
  const auto refusal = [](size_t trees) {
    Scene scene;
    AddObject(scene, "Tree", {Sphere(vec3(0), 10, AddMaterial(scene, "", vec3(1)), 120)});
    scene.nodes[0].placements = std::make_shared<Placements>(trees, glm::mat4x3(1));
    Place(scene);
    const Lattice lattice{dvec3(0), 0.0625f};
    return SurfaceSites(scene, lattice, [] { return false; }).status().ToString();
  };
  EXPECT_THAT(refusal(30000), HasSubstr("the scene has over"));
  EXPECT_THAT(refusal(40000), HasSubstr("triangles with all instances"));
}

class BakeProgramTest : public BakerTest {
 protected:
  Arguments Command(const Arguments& more) const {
    Arguments command = {"remora-bake", scene_, "--out", out_, "--cells", "32768"};
    command.insert(command.end(), more.begin(), more.end());
    return command;
  }

  std::string scene_ = WriteGlb(TwoRooms(), folder_ / "rooms.glb");
};

TEST_F(BakeProgramTest, CtrlCKeepsTheLightAndNoOtherFileIsOverwritten) {
  Process bake(Command(
      {"--cell-size", "0.25", "--settled-error", "0.001", "--save-interval", "0.1", "--meshes"}));
  ASSERT_TRUE(WaitUntil([&] { return std::filesystem::exists(out_); })) << bake.err();
  const Outcome outcome = bake.Stop(SIGINT);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("run it again to go on"));
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("at p90"), testing::Not(HasSubstr("ran out"))));

  const std::string good = ReadFile(out_);
  const std::string edits = folder_.Write(
      "edits.json", R"({"version": 1, "edits": [{"removeNode": {"node": {"name": "Dark"}}}]})");
  const auto expect_refused = [&](const Arguments& flags, const std::string& bytes,
                                  const char* why) {
    folder_.Write("light.remora", bytes);
    const Outcome refused = RunProgram(Command(flags));
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("won't overwrite"), HasSubstr(why)));
    EXPECT_EQ(std::ranges::count(refused.err, '\n'), 1);
    EXPECT_TRUE(ReadFile(out_) == bytes);
  };
  expect_refused({"--sky", "1,1,1"}, good, "rooms.glb");
  expect_refused({"--edits", edits}, good, "other edits");
  expect_refused({"--cell-size", "0.5"}, good, "--cell-size 0.25");
  expect_refused({}, good.substr(0, good.size() / 2), "");
  expect_refused({}, "my notes", "");

  folder_.Write("light.remora", good);
  const Outcome resumed = RunProgram(Command({"--settled-error", "0.1"}));
  EXPECT_THAT(resumed.err, HasSubstr("going on from"));
  EXPECT_THAT(resumed.out, HasSubstr("has settled"));
  EXPECT_TRUE(CacheReader::Open(out_).value()->ReadAttachment(kPreviewAttachment).ok());
}

TEST_F(BakeProgramTest, SaysWhatErrorItReachedAndThatTheTimeRanOut) {
  const Outcome loose = RunProgram(Command({"--cell-size", "0.5", "--settled-error", "0.2"}));
  EXPECT_THAT(loose.err, HasSubstr("reached cells of 0.5 m, whose estimated error is 20.0% at the "
                                   "median and 20.0% at p90"));
  EXPECT_THAT(loose.err, testing::Not(HasSubstr("ran out")));

  const Outcome rushed = RunProgram(Command({"--settled-error", "0.001", "--seconds", "0.001"}));
  EXPECT_EQ(rushed.status, 0);
  EXPECT_THAT(rushed.err,
              HasSubstr("warning: the 0.001 s ran out before all cells met --settled-error 0.001"));
  EXPECT_THAT(rushed.out, testing::EndsWith("s; run it again to go on\n"));
  EXPECT_EQ(std::ranges::count(rushed.out, '\n'), 1);
}

TEST_F(BakeProgramTest, RefusesBadFlagsBeforeItBakes) {
  for (const Arguments& flags : {Arguments{"--seconds", "nan"},
                                 {"--from", "1,2"},
                                 {"--sky", "1,-1,1"},
                                 {"--unit-scale", "0"},
                                 {"--darker-than", "-1"}}) {
    const Outcome outcome = RunProgram(Command(flags));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(flags[0]));
  }
  EXPECT_THAT(RunProgram({"remora-bake", scene_, "--out", folder_ / "no/light"}).err,
              HasSubstr("can't write"));
}

}  // namespace
}  // namespace remora::test
