// Skies from files, and their suns.
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <stb_image_write.h>

#include <numbers>

#include "remora/v1/edit.pb.h"
#include "server/scene/exporter.h"
#include "server/scene/images.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/replay.h"
#include "tests/server/scene/game_scene.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr double kHalfTurn = std::numbers::pi;
constexpr double kSunDiameterRad = 0.06;
constexpr glm::vec3 kSunNits(3e6f, 2e6f, 1e6f);

// `channels` has a letter for each, and they take the texels' components in turn.
std::string ExrOf(const Panorama& panorama, Imf::Compression compression, Imf::PixelType type,
                  std::string_view channels = "RGB") {
  const Imath::Box2i box({-3, 5}, {panorama.width - 4, panorama.height + 4});
  Imf::Header header(box, box);
  header.compression() = compression;
  const auto* floats = reinterpret_cast<const float*>(panorama.texels.data());
  const std::vector<half> halves(floats, floats + 3 * panorama.texels.size());
  Imf::FrameBuffer slices;
  for (size_t c = 0; c < channels.size(); ++c) {
    const std::string name(1, channels[c]);
    header.channels().insert(name, Imf::Channel(type));
    slices.insert(name, type == Imf::HALF
                            ? Imf::Slice::Make(type, &halves[c], box, 3 * sizeof(half))
                            : Imf::Slice::Make(type, &floats[c], box, sizeof(glm::vec3)));
  }
  Imf::StdOSStream bytes;
  {
    Imf::OutputFile output(bytes, header);
    output.setFrameBuffer(slices);
    output.writePixels(panorama.height);
  }
  return bytes.str();
}

glm::dvec3 DirectionOf(const Panorama& panorama, size_t i) {
  const size_t row = i / panorama.width;
  const double down = kHalfTurn * (row + 0.5) / panorama.height;
  const double around = 2 * kHalfTurn * ((i % panorama.width + 0.5) / panorama.width - 0.5);
  return {sin(down) * sin(around), cos(down), -sin(down) * cos(around)};
}

// Brighter towards the zenith, as an overcast sky is. A zero direction gives no sun.
Panorama SkyWithSun(glm::dvec3 towards_sun, int height = 256) {
  Panorama sky{2 * height, height, std::vector<glm::vec3>(size_t{2} * height * height)};
  for (size_t i = 0; i < sky.texels.size(); ++i) {
    const glm::dvec3 d = DirectionOf(sky, i);
    sky.texels[i] = glm::dvec3(300, 500, 900) * (2 + d.y);
    if (dot(d, towards_sun) > cos(kSunDiameterRad / 2)) sky.texels[i] += kSunNits;
  }
  return sky;
}

glm::dvec3 IrradianceOf(const Panorama& panorama, glm::dvec3 normal) {
  glm::dvec3 sum(0);
  for (size_t i = 0; i < panorama.texels.size(); ++i) {
    const glm::dvec3 d = DirectionOf(panorama, i);
    sum += glm::dvec3(panorama.texels[i]) * std::max(dot(d, normal), 0.0) * sqrt(1 - d.y * d.y);
  }
  return sum * (2 * kHalfTurn * kHalfTurn / static_cast<double>(panorama.texels.size()));
}

TEST(Panorama, IsReadFromBothFormatsAndRefusedIfCut) {
  const TemporaryFolder folder;
  Panorama sky{32, 16, std::vector(512, glm::vec3(0.5f))};
  sky.texels[33] = {4096, 2048, 1024};
  ASSERT_NE(stbi_write_hdr((folder / "sky.hdr").c_str(), 32, 16, 3, &sky.texels[0].x), 0);
  folder.Write("sky.exr", ExrOf(sky, Imf::ZIP_COMPRESSION, Imf::FLOAT));
  for (const char* name : {"sky.hdr", "sky.exr"}) {
    const Sky loaded = LoadScene("", {.sky_panorama = folder / name, .empty = true})->scene.sky;
    EXPECT_EQ(loaded.radiance_nits, glm::vec3(1));
    EXPECT_EQ(loaded.panorama->texels, sky.texels);
    const std::string whole = ReadFile(folder / name);
    for (size_t size = 0; size < whole.size(); size += 7) {
      EXPECT_FALSE(DecodePanorama(whole.substr(0, size), 16).ok()) << name << " " << size;
    }
    EXPECT_TRUE(absl::IsResourceExhausted(DecodePanorama(whole, 15).status()));
  }
}

TEST(Panorama, IsReadWithEveryCompressionOfOpenExr) {
  const Panorama sky = SkyWithSun({}, 40);
  for (int method = 0; method <= Imf::DWAB_COMPRESSION; ++method) {
    for (const Imf::PixelType type : {Imf::HALF, Imf::FLOAT}) {
      const std::string file = ExrOf(sky, static_cast<Imf::Compression>(method), type);
      const Panorama read = DecodePanorama(file, 40).value();
      ASSERT_EQ(read.texels.size(), sky.texels.size());
      float worst = 0;
      for (size_t i = 0; i < sky.texels.size(); ++i) {
        worst = std::max(worst, distance(read.texels[i], sky.texels[i]) / length(sky.texels[i]));
      }
      // From B44 on they are lossy.
      EXPECT_LT(worst, method < Imf::B44_COMPRESSION ? 1e-3 : 0.05) << method;
      EXPECT_FALSE(DecodePanorama(file.substr(0, file.size() - 9), 40).ok()) << method;
    }
  }
}

TEST(Panorama, HasOneChannelOrThreeColours) {
  const Panorama sky{2, 1, {{1, 2, 3}, {4, NAN, 6}}};
  const auto read = [&](const char* channels) {
    return DecodePanorama(ExrOf(sky, Imf::NO_COMPRESSION, Imf::FLOAT, channels), 1);
  };
  EXPECT_THAT(read("Y").value().texels, ElementsAre(glm::vec3(1), glm::vec3(4)));
  EXPECT_THAT(read("BGR").value().texels, ElementsAre(glm::vec3(3, 2, 1), glm::vec3(6, 0, 4)));
  EXPECT_THAT(read("RG").status(), Fails(absl::StatusCode::kInvalidArgument, "no channel B"));
}

TEST(PanoramaSun, KeepsTheIrradianceWhereverItStands) {
  const glm::dvec3 at_seam(0, 0.6, 0.8);
  const glm::dvec3 across_pole = normalize(glm::dvec3(0.01, 1, 0));
  for (const glm::dvec3 towards : {{0.48, 0.6, -0.64}, at_seam, {0, 1, 0}, across_pole}) {
    const auto whole = std::make_shared<const Panorama>(SkyWithSun(towards));
    const auto sunless = ExtractSun(whole).value();
    EXPECT_LT(distance(sunless->towards_sun, towards), 0.003);
    EXPECT_NEAR(sunless->sun_diameter_rad, kSunDiameterRad, 0.2 * kSunDiameterRad);
    const Panorama clear = SkyWithSun({});
    for (size_t i = 0; i < clear.texels.size(); ++i) {
      ASSERT_LT(distance(sunless->texels[i], clear.texels[i]), 0.02 * length(clear.texels[i]));
    }
    for (const glm::dvec3 normal : {towards, {0, 1, 0}, {0.6, 0.8, 0}, {0, -1, 0}}) {
      const glm::dvec3 direct =
          glm::dvec3(sunless->sun_lux) * std::max(dot(normal, sunless->towards_sun), 0.0);
      const glm::dvec3 ratio =
          (IrradianceOf(*sunless, normal) + direct) / IrradianceOf(*whole, normal);
      EXPECT_LT(distance(ratio, glm::dvec3(1)), 1e-3);
    }
  }
}

TEST(PanoramaSun, IsNeitherABrightCloudNorAStrayTexel) {
  Panorama sky = SkyWithSun({});
  for (size_t i = 0; i < sky.texels.size(); ++i) {
    if (DirectionOf(sky, i).x > 0.9) sky.texels[i] *= 100;
  }
  EXPECT_THAT(ExtractSun(std::make_shared<Panorama>(sky)).status(),
              Fails(absl::StatusCode::kInvalidArgument, "overcast"));
  EXPECT_FALSE(ExtractSun(std::make_shared<Panorama>(Panorama{1, 1, {{1, 1, 1}}})).ok());
  EXPECT_FALSE(ExtractSun(std::make_shared<Panorama>(Panorama{2, 1, {{}, {}}})).ok());
  sky = SkyWithSun({1, 0, 0});
  sky.texels[20000] = 2.f * kSunNits;
  EXPECT_GT(ExtractSun(std::make_shared<Panorama>(sky)).value()->towards_sun.x, 0.999);
}

class PanoramaSunTest : public GameSceneTest {
 protected:
  LoadedScene Load(glm::dvec3 towards_sun, bool extract_sun) {
    const std::string file = ExrOf(SkyWithSun(towards_sun, 64), Imf::NO_COMPRESSION, Imf::FLOAT);
    return LoadScene("", {.sky_panorama = folder_.Write("sky.exr", file),
                          .extract_sun = extract_sun,
                          .baked_lights = {"*"},
                          .empty = true})
        .value();
  }

  const Light* sun() const { return editor_.scene().lights.Find(kPanoramaSunId); }

  const glm::dvec3 towards_ = {0.6, 0.8, 0};
  TemporaryFolder folder_;
};

TEST_F(PanoramaSunTest, TurnsAndDimsWithTheSkyAndKeepsWhatEditsSet) {
  editor_ = SceneEditor(Load(towards_, true).scene);
  const Light first = *sun();
  EXPECT_TRUE(first.baked);
  EXPECT_LT(distance(glm::dvec3(first.direction), -towards_), 0.03);
  ASSERT_EQ(Edit(R"({ set_light { light { name: 'PanoramaSun' } values { baked: false } } },
                    { set_sky { rotation_rad: 1.5707963 radiance_nits { r: 2 g: 2 b: 2 } } })"),
            absl::OkStatus());
  EXPECT_LT(distance(sun()->direction, glm::vec3(0, -0.8, 0.6)), 0.03);
  EXPECT_FLOAT_EQ(sun()->intensity, 2 * first.intensity);
  EXPECT_FALSE(sun()->baked);
  EXPECT_THAT(Edit("{ remove_light { light { name: 'PanoramaSun' } } }"),
              Fails(absl::StatusCode::kInvalidArgument, "extract_sun"));

  const v1::SceneState sunless = SceneExporter(editor_).State(editor_, 0);
  EXPECT_TRUE(sunless.sky().extract_sun());
  ASSERT_EQ(Edit("{ set_sky { extract_sun: false } }"), absl::OkStatus());
  const v1::SceneState whole = SceneExporter(editor_).State(editor_, 0);
  EXPECT_EQ(whole.lights_size(), sunless.lights_size() - 1);
  EXPECT_NE(whole.sky().panorama(), sunless.sky().panorama());
  EXPECT_EQ(editor_.scene().sky.panorama->texels, SkyWithSun(towards_, 64).texels);
  ASSERT_EQ(Edit("{ reset {} }"), absl::OkStatus());
  EXPECT_EQ(editor_.NetEdits().edits_size(), 0);
}

TEST_F(PanoramaSunTest, AnOvercastSkyStaysAsItIs) {
  EXPECT_THAT(Edit("{ set_sky { extract_sun: true } }"),
              Fails(absl::StatusCode::kInvalidArgument, "no panorama"));
  EXPECT_THAT(LoadScene("", {.extract_sun = true}).status(),
              Fails(absl::StatusCode::kInvalidArgument, "--sky-panorama"));
  const LoadedScene loaded = Load({}, true);
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("overcast")));
  editor_ = SceneEditor(loaded.scene);
  EXPECT_THAT(Edit("{ set_sky { extract_sun: true } }"),
              Fails(absl::StatusCode::kInvalidArgument, "overcast"));
  EXPECT_EQ(sun(), nullptr);
}

TEST_F(PanoramaSunTest, AnyEditsAreUndoneAndSaved) {
  const std::vector<std::string> edits = {
      "set_sky { extract_sun: true }",
      "set_sky { extract_sun: false }",
      "set_sky { panorama: true }",
      "set_sky { panorama: false }",
      "set_sky { panorama_asset: $sky }",
      "set_sky { panorama_asset: '' }",
      "set_sky { physical { on: true } }",
      "set_sky { rotation_rad: 2 }",
      "set_sky { radiance_nits { g: 3 } }",
      "set_sky { radiance_nits {} rotation_rad: 1 }",
      "set_light { light { name: 'PanoramaSun' } values { intensity: 5 range_m: 1 } }",
      "set_access { kind: THING_KIND_LIGHT target { name: 'PanoramaSun' } player: 'a' access: 1 }",
      "reset {}"};
  std::mt19937 random(1);
  for (const bool extract_sun : {false, true}) {
    editor_ = SceneEditor(Load(towards_, extract_sun).scene);
    Scene next_export = editor_.loaded();
    next_export.materials.emplace_back();
    for (int step = 0; step < 150; ++step) {
      const std::string before = Describe(editor_);
      const std::string& edit = edits[random() % edits.size()];
      if (!Edit("{" + edit + "}").ok()) continue;
      SCOPED_TRACE(edit);
      const Sky& sky = editor_.scene().sky;
      ASSERT_EQ(sun() != nullptr, sky.extract_sun && sky.panorama != nullptr);
      SceneEditor undone = editor_;
      ASSERT_EQ(Replay(undone, result_.undo()), absl::OkStatus());
      ASSERT_EQ(Describe(undone), before);
      SceneEditor saved = editor_.WithoutEdits();
      ASSERT_EQ(Replay(saved, editor_.NetEdits()), absl::OkStatus());
      ASSERT_EQ(Describe(saved), Describe(editor_));
      SceneEditor pushed(next_export);
      EditContext context;
      ASSERT_EQ(ReplayEdits(EditsToCarryOver(editor_, {}), pushed, context).skipped_count, 0u);
    }
  }
}

}  // namespace
}  // namespace remora::test
