// `remora render`, as a user runs it.
#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>

#include "server/scene/shapes.h"
#include "tests/client/baked_scene.h"
#include "tests/client/preview/pictures.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

// A closed box whose walls glow, so all of it receives pi L / (1 - albedo) and shows 200 cd/m².
class RenderTest : public testing::Test {
 protected:
  static constexpr double kBoxLux = 200 * std::numbers::pi;

  static Scene GlowingCube() {
    Scene scene;
    const int glow = AddMaterial(scene, "Glow", vec3(0.5f), vec3(100));
    AddObject(scene, "Box", {Inverted(Box(vec3(-0.3f), vec3(0.3f), glow))});
    AddCamera(scene, "Corner", {0, 0, 0}, {1, 0.5, -1});
    AddCamera(scene, "Floor", {0, 0, 0}, {0, -1, -0.1});
    return scene;
  }

  // The source is a baked file with the exact light, unless a test changes it.
  void SetUp() override {
    std::vector<KeyedCell> cells;
    for (int corner = 0; corner < 8; ++corner) {
      const ivec3 cell = ivec3(corner & 1, corner >> 1 & 1, corner >> 2) - 1;
      for (int facing = 0; facing < kRemoraAir; ++facing) {
        cells.push_back(EvenCell(cell, 0, facing, vec3(kBoxLux)));
      }
    }
    ASSERT_EQ(WriteBakedScene(GlowingCube(), cells, {.cell_size_m = 0.5f}, source_),
              absl::OkStatus());
  }

  [[nodiscard]] Outcome Render(const std::string& out, Arguments more) const {
    more.insert(more.begin(),
                {"remora", "render", source_, "--out", folder_ / out, "--timeout", UntilSettled()});
    return RunProgram(more, {"REMORA_VALIDATE=1", "DISPLAY="});
  }

  TemporaryFolder folder_;
  std::string source_ = folder_ / "box.remora";
};

TEST_F(RenderTest, WritesASequenceOfNumberedFrames) {
  const Arguments flags = {"--size", "48x27", "--frames", "11", "--interval", "0"};
  const Outcome outcome = Render("frame%03d.png", flags);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("frame010.png: at "));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "frame011.png"));
  ASSERT_EQ(Render("one.png", {"--size", "48x27"}).status, 0);
  for (const char* name : {"frame000.png", "frame010.png"}) {
    EXPECT_EQ(ReadFile(folder_ / name), ReadFile(folder_ / "one.png"));
  }
  for (const char* name : {"frame.png", "%s.png", "%d%d.png", "%3d.png", "%0999999999d.png"}) {
    EXPECT_THAT(Render(name, flags).err, HasSubstr("the frame's number"));
  }
}

TEST_F(RenderTest, IrradianceFromAServerIsInLuxAndItEndsOnceSettled) {
  const auto server =
      ServerProcess::Start({WriteGlb(GlowingCube(), folder_ / "box.glb"), "--sky", "0,0,0"});
  ASSERT_EQ(server.status(), absl::OkStatus());
  source_ = (*server)->address();
  const Outcome outcome = Render("lux.EXR", {"--view", "irradiance", "--size", "48x27"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Validation")));
  EXPECT_THAT(outcome.out, HasSubstr(" 0.000% misses, settled"));
  const preview::FloatImage image = ReadExr(folder_ / "lux.EXR");
  ASSERT_EQ(image.size, ivec2(48, 27));
  for (const vec4& texel : image.texels) ASSERT_NEAR(texel.g, kBoxLux, 0.05 * kBoxLux);
}

TEST_F(RenderTest, AReferenceComesFromAServerAndIsExposedAsTheOrdinaryPicture) {
  const Arguments flags = {"--reference", "--matte", "--size", "24x16", "--samples", "64"};
  EXPECT_THAT(Render("baked.exr", flags).err, HasSubstr("only a server"));
  EXPECT_THAT(Render("lux.exr", {"--reference", "--view", "lux"}).err, HasSubstr("--view"));
  const auto server =
      ServerProcess::Start({WriteGlb(GlowingCube(), folder_ / "box.glb"), "--sky", "0,0,0"});
  ASSERT_EQ(server.status(), absl::OkStatus());
  source_ = (*server)->address();
  ASSERT_EQ(Render("traced.exr", flags).status, 0);
  const preview::FloatImage image = ReadExr(folder_ / "traced.exr");
  ASSERT_EQ(image.size, ivec2(24, 16));
  float nits = 0;
  for (const vec4& texel : image.texels) nits += texel.g / (24 * 16);
  EXPECT_NEAR(nits, 200, 4);
  ASSERT_EQ(Render("traced.png", flags).status, 0);
  ASSERT_EQ(Render("drawn.png", {"--matte", "--size", "24x16"}).status, 0);
  EXPECT_NEAR(MeanColor(ReadPng(folder_ / "traced.png")).g,
              MeanColor(ReadPng(folder_ / "drawn.png")).g, 3);
}

TEST_F(RenderTest, WithoutTheStreamedLightThePictureIsDarkerAtTheSameExposure) {
  Arguments flags = {"--camera", "Floor", "--size", "32x32", "--tone-map", "linear"};
  ASSERT_EQ(Render("with.png", flags).status, 0);
  flags.emplace_back("--no-indirect");
  ASSERT_EQ(Render("without.png", flags).status, 0);
  // Middle grey and half of it, sRGB-encoded.
  EXPECT_NEAR(MeanColor(ReadPng(folder_ / "with.png")).g, 118, 2);
  EXPECT_NEAR(MeanColor(ReadPng(folder_ / "without.png")).g, 85, 3);
}

TEST_F(RenderTest, LuxViewHasALegendAndTheColourOfItsPlaceOnIt) {
  // 628 lux lies at 4.8 of these 7 decades, and the palette has 7 steps.
  ASSERT_EQ(Render("lux.png", {"--view", "lux", "--size", "200x120", "--samples", "1", "--lux-min",
                               "0.01", "--lux-max", "1e5"})
                .status,
            0);
  const preview::Bitmap picture = ReadPng(folder_ / "lux.png");
  ASSERT_EQ(picture.size, ivec2(200, 120));
  const vec3 on_legend = picture.at(18 + static_cast<int>(164 * 4.8 / 7), 120 - 22);
  EXPECT_LT(distance(normalize(vec3(picture.at(100, 30))), normalize(on_legend)), 0.03);
  EXPECT_GT(distance(vec3(picture.at(30, 120 - 22)), on_legend), 100);
}

TEST_F(RenderTest, BadInputGetsOneLineThatNamesTheCauseAndNoFile) {
  const struct {
    std::string out;
    Arguments flags;
    std::string cause;
  } cases[] = {
      {"a.png", {"--camera", "Cornr"}, "no camera is named 'Cornr'; the scene has Corner, Floor"},
      {"a.png", {"--size", "640"}, "--size"},
      {"a.png", {"--size", "0x10"}, "--size"},
      {"a.png", {"--size", "100000x100000"}, "8192"},
      {"a.png", {"--size", "64x64x3"}, "--size"},
      {"a.png", {"--view", "pretty"}, "irradiance"},
      {"a.png", {"--lux-min", "10"}, "--lux-max"},
      {"a.png", {"--eye", "1,1,1", "--target", "1,1,1"}, "--target"},
      {"a.jpg", {}, ".png or .exr"},
      {"nowhere/a.png", {}, "no folder"},
  };
  for (const auto& [out, flags, cause] : cases) {
    const Outcome outcome = Render(out, flags);
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_FALSE(std::filesystem::exists(folder_ / out));
  }
}

TEST_F(RenderTest, ViewWithoutADisplaySaysWhatToUseInstead) {
  const Outcome outcome = RunProgram({"remora", "view", source_}, {"DISPLAY=", "WAYLAND_DISPLAY="});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("`remora render` needs no display"));
}

}  // namespace
}  // namespace remora::test
