// What is exported is read again by the server's loader.
#include "client/preview/light_export.h"

#include <gmock/gmock.h>

#include <numbers>

#include "client/conversions.h"
#include "client/preview/render_scene.h"
#include "server/scene/load.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using preview::ExportLights;

constexpr RemoraSceneLight kLights[] = {{.name = "A \"lamp\"\n%s ü",
                                         .visible = 1,
                                         .values = {.color = {4, 2, 1},
                                                    .intensity = 10,
                                                    .position_m = {1e6 + 0.001, 2, 3},
                                                    .range_m = 7,
                                                    .baked = 1,
                                                    .radius_m = 0.25f}},
                                        {.name = "Sun",
                                         .visible = 1,
                                         .values = {.kind = kRemoraDirectionalLight,
                                                    .intensity = 1e5f,
                                                    .direction = {0, -1, 0},
                                                    .angular_diameter_rad = 0.01f,
                                                    .up = {0, 1, 0},
                                                    .no_shadow = 1}},
                                        {.name = "Panel",
                                         .visible = 1,
                                         .values = {.kind = kRemoraRectangleLight,
                                                    .direction = {0.6, 0, 0.8},
                                                    .width_m = 2,
                                                    .height_m = 0.5f,
                                                    .up = {0.8f, 0, -0.6f}}},
                                        {.name = "Muted",
                                         .values = {.kind = kRemoraSpotLight,
                                                    .direction = {0, 0, 1},
                                                    .inner_cone_rad = std::numbers::pi_v<float> / 2,
                                                    .outer_cone_rad = std::numbers::pi_v<float> / 2,
                                                    .muted = 1}},
                                        {.name = "Hidden"}};
constexpr RemoraScene kScene{.lights = kLights, .light_count = std::size(kLights)};

TEST(LightExportTest, GivesTheSameLightsInBothFormats) {
  const TemporaryFolder folder;
  for (const std::string& path : {folder / "lights.gltf", folder / "lights.GLB"}) {
    ASSERT_EQ(ExportLights(kScene, path, false), absl::OkStatus());
    const absl::StatusOr<LoadedScene> loaded = LoadScene(path, {});
    ASSERT_EQ(loaded.status(), absl::OkStatus());
    const Scene& scene = loaded->scene;
    ASSERT_EQ(scene.lights.size(), 3);
    ASSERT_EQ(scene.hidden_lights.size(), 2);

    const Light& lamp = scene.lights[0];
    EXPECT_EQ(lamp.name, kLights[0].name);
    EXPECT_EQ(lamp.color, vec3(1, 0.5f, 0.25f));
    EXPECT_EQ(lamp.intensity, 40);
    EXPECT_EQ(lamp.position_m, ToGlm(kLights[0].values.position_m));
    EXPECT_EQ(lamp.range_m, 7);
    EXPECT_EQ(lamp.radius_m, 0.25f);
    EXPECT_TRUE(lamp.baked);

    const Light& sun = scene.lights[1];
    EXPECT_EQ(sun.type, LightType::kDirectional);
    EXPECT_LT(distance(sun.direction, vec3(0, -1, 0)), 1e-6);
    EXPECT_EQ(sun.angular_diameter_rad, 0.01f);
    EXPECT_TRUE(sun.no_shadow);

    const Light& panel = scene.lights[2];
    EXPECT_EQ(panel.type, LightType::kRectangle);
    EXPECT_EQ(vec2(panel.width_m, panel.height_m), vec2(2, 0.5f));
    EXPECT_LT(distance(panel.direction, vec3(0.6f, 0, 0.8f)), 1e-6);
    EXPECT_LT(distance(panel.up, vec3(0.8f, 0, -0.6f)), 1e-6);

    const Light& muted = scene.hidden_lights[0];
    EXPECT_TRUE(muted.muted);
    EXPECT_EQ(muted.inner_cone_rad, kLights[3].values.inner_cone_rad);
    EXPECT_EQ(muted.outer_cone_rad, kLights[3].values.outer_cone_rad);
    EXPECT_FALSE(scene.hidden_lights[1].muted);
  }
}

TEST(LightExportTest, ReplacesOnlyAnEarlierExportAndOnlyIfTold) {
  const TemporaryFolder folder;
  const std::string own = folder.Write("scene.gltf", R"({"asset": {"version": "2.0"}})");
  EXPECT_THAT(ExportLights(kScene, own, true).message(), testing::HasSubstr("not an export"));
  EXPECT_EQ(ReadFile(own), R"({"asset": {"version": "2.0"}})");
  for (const std::string& path : {folder / "a.gltf", folder / "a.glb"}) {
    ASSERT_EQ(ExportLights(kScene, path, false), absl::OkStatus());
    EXPECT_TRUE(absl::IsAlreadyExists(ExportLights(kScene, path, false)));
    EXPECT_EQ(ExportLights(kScene, path, true), absl::OkStatus());
  }
  EXPECT_TRUE(absl::IsInvalidArgument(ExportLights(kScene, folder / "a.json", false)));
  EXPECT_TRUE(absl::IsNotFound(ExportLights(kScene, folder / "none/a.gltf", false)));
  EXPECT_TRUE(absl::IsFailedPrecondition(ExportLights({}, folder / "b.gltf", false)));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
}

}  // namespace
}  // namespace remora::test
