// remora probe against remora-server, both as real processes.
#include <gmock/gmock.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/client/baked_scene.h"
#include "tests/client/glowing_box.h"
#include "tests/support/paths.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kBoxPoints =
    "x,y,z,nx,ny,nz\n0,0,0,0,1,0\n0.5,0.4,0.1,-1,0,0\n-0.2,1,0.3,0,-1,0\n0.49,0,0.49,0,1,0\n";

Outcome RunProbe(const std::string& source, std::string_view csv, Arguments more = {},
                 const std::string& timeout_s = UntilSettled()) {
  const TemporaryFolder folder;
  more.insert(more.begin(), {"remora", "probe", source, "--points", folder.Write("points.csv", csv),
                             "--timeout", timeout_s});
  return RunProgram(more);
}

// The r, g and b of every row, in a row.
std::vector<double> ProbedLux(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::vector<double> lux;
  const std::vector<std::string> rows = absl::StrSplit(outcome.out, '\n', absl::SkipEmpty());
  for (size_t row = 1; row < rows.size(); ++row) {
    const std::vector<std::string> fields = absl::StrSplit(rows[row], ',');
    for (size_t i = 6; i < 9; ++i) lux.push_back(std::stod(fields.at(i)));
  }
  EXPECT_FALSE(lux.empty());
  return lux;
}

void ExpectProbed(const Outcome& outcome, double lux, double tolerance = 0.02) {
  for (const double value : ProbedLux(outcome)) EXPECT_NEAR(value / lux, 1, tolerance);
}

void ExpectProbeError(const Outcome& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(cause));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
}

Scene GroundPlane() {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  AddObject(scene, "Ground", {Quad({-2, 0, 2}, {4, 0, 0}, {0, 0, -4}, grey)});
  return scene;
}

TEST(ProbeTest, GlowingBoxAtBothEndsOfTheScale) {
  for (const float nits : {0.01f, 50'000.0f}) {
    ExpectProbed(RunProbe(ServeScene(GlowingBox(nits))->address(), kBoxPoints),
                 GlowingBoxLux(nits));
  }
}

TEST(ProbeTest, PointLightInsideASphere) {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", vec3(0.6f));
  AddObject(scene, "Sphere", {Inverted(Sphere(vec3(0), 1, grey, 32))});
  AddPointLight(scene, "Lamp", {0.3, 0.1, 0}, 100);
  // Wherever the lamp is, bounced light is even: I / r^2 x albedo / (1 - albedo).
  ExpectProbed(RunProbe(ServeScene(scene)->address(),
                        "x,y,z,nx,ny,nz\n0,-1,0,0,1,0\n0.6,0,0.8,-0.6,0,-0.8\n"
                        "-0.577,0.577,0.577,1,-1,-1\n"),
               150);
}

TEST(ProbeTest, PlaneUnderTheSkyRowForRow) {
  const auto server = ServeScene(GroundPlane(), "100,200,400");
  const Outcome outcome = RunProbe(
      server->address(), "name,nz,ny,nx,z,y,x\na,0,2,0,0.123456789,0,-1.5\nb,0,1,0,0,0,0\n");
  EXPECT_THAT(outcome.out, testing::StartsWith("x,y,z,nx,ny,nz,r,g,b\n-1.5,0,0.123456789,0,2,0,"));
  const std::vector<double> lux = ProbedLux(outcome);
  ASSERT_EQ(lux.size(), 6u);
  for (size_t i = 0; i < lux.size(); ++i) {
    EXPECT_NEAR(lux[i] / (std::numbers::pi * (100 << i % 3)), 1, 0.02);
  }
}

TEST(ProbeTest, TwoRoomsDoNotLeak) {
  const std::optional<std::filesystem::path> scene = ReferenceScene("two_rooms");
  if (!scene) GTEST_SKIP() << "the reference scenes are not at hand";
  const auto server = Must(ServerProcess::Start({*scene, "--sky", "0,0,0"}));
  const auto points = [&](const char* name) { return ReadFile(scene->parent_path() / name); };
  ExpectProbed(RunProbe(server->address(), points("reference.csv")), GlowingBoxLux(100), 0.03);
  for (const double lux : ProbedLux(RunProbe(server->address(), points("dark.csv")))) {
    EXPECT_LE(lux, 0.01 * GlowingBoxLux(100));
  }
}

TEST(ProbeTest, ReadsWhatAViewerSees) {
  // The cells around the origin hold 100 lux on level 0, and twice as much on each level above.
  std::vector<KeyedCell> cells;
  for (int level = 0; level < 4; ++level) {
    for (int corner = 0; corner < 8; ++corner) {
      const ivec3 cell = ivec3(corner & 1, corner >> 1 & 1, corner >> 2) - 1;
      cells.push_back(EvenCell(cell, level, RemoraFacing({0, 1, 0}), vec3(100 << level)));
    }
  }
  const TemporaryFolder folder;
  const std::string file = folder / "levels.remora";
  Must(WriteBakedScene(GroundPlane(), cells, {}, file));
  // From 12 m away, cells are four times as wide as the finest.
  ExpectProbed(RunProbe(file, "x,y,z,nx,ny,nz\n0,0,0,0,1,0\n", {"--eye", "0,12,0"}), 400);
}

TEST(ProbeTest, ReadsABakedFileInBatchesAndLeavesAMissEmpty) {
  const TemporaryFolder folder;
  CacheWriter writer({});
  const KeyedCell cell{JoinKey(RemoraKey(ivec3(0), 0, 2)),
                       RemoraMakeCell(RemoraPackLight(vec3(100), vec3(0)), uvec3(0),
                                      kRemoraPresent | kRemoraSettled)};
  writer.AddCells({&cell, 1});
  const std::string file = folder / "lit:1.remora";
  Must(writer.Commit(file));
  std::string csv = "x,y,z,nx,ny,nz\n";
  for (int i = 0; i < 20'000; ++i) csv += "0.03,0.03,0.03,0,1,0\n";
  const Outcome lit = RunProbe(file, csv);
  EXPECT_EQ(ProbedLux(lit).size(), 60'000u);
  ExpectProbed(lit, 100);

  const Outcome missed = RunProbe(file, csv + "1e300,0,0,0,1e-50,0\n");
  EXPECT_TRUE(missed.out == lit.out + "1e+300,0,0,0,1e-50,0,,,\n");
  ExpectProbeError(missed, "no data at 1 of 20001");
}

TEST(ProbeTest, TellsPointsApartByAFifthOfAMillimetreFarFromTheOrigin) {
  // Between the centres of a dark cell and a bright one, the light rises with the position.
  const std::array corners = {ivec3(0), ivec3(64'000, 0, 0)};
  std::vector<KeyedCell> cells;
  std::string csv = "x,y,z,nx,ny,nz\n";
  for (const ivec3 corner : corners) {
    cells.push_back(EvenCell(corner, 0, RemoraFacing({0, 1, 0}), vec3(1)));
    cells.push_back(EvenCell(corner + ivec3(1, 0, 0), 0, RemoraFacing({0, 1, 0}), vec3(10'000)));
    for (const char* fraction : {".0401", ".0403"}) {
      absl::StrAppend(&csv, corner.x / 16, fraction, ",0.03,0.03,0,1,0\n");
    }
  }
  const TemporaryFolder folder;
  CacheWriter writer({});
  writer.AddCells(cells);
  Must(writer.Commit(folder / "far.remora"));
  const std::vector<double> lux = ProbedLux(RunProbe(folder / "far.remora", csv));
  ASSERT_EQ(lux.size(), 12u);
  const double step = lux[3] - lux[0];
  ASSERT_GT(step, 5);
  EXPECT_NEAR(lux[6], lux[0], step / 10);
  EXPECT_NEAR(lux[9], lux[3], step / 10);
}

TEST(ProbeTest, NamesTheCauseOfAnError) {
  const auto server = ServeScene(GlowingBox(10));
  ExpectProbeError(RunProbe(server->address(), "x,y,z,nx,ny,nz\n0,0,0,0,0,0\n"), "normal");
  ExpectProbeError(RunProbe(server->address(), kBoxPoints, {"--world", "mars"}), "mars");
  ExpectProbeError(RunProbe("absent.remora", kBoxPoints), "absent.remora");
  server->Signal(SIGSTOP);
  ExpectProbeError(RunProbe(server->address(), kBoxPoints, {}, "1"), server->address());
  server->Stop(SIGKILL);
  ExpectProbeError(RunProbe(server->address(), kBoxPoints, {}, "1"), server->address());
}

}  // namespace
}  // namespace remora::test
