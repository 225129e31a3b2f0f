// What the preview works out on the CPU: scenes from messages, shadow maps and exposure.
#include <gmock/gmock.h>

#include <limits>

#include "client/preview/appearance.h"
#include "client/preview/assets.h"
#include "client/preview/light_plan.h"
#include "remora/v1/scene.pb.h"

namespace remora::preview {
namespace {

v1::Asset TriangleAsset() {
  v1::Asset asset;
  for (const float x : {0.f, 0.f, 0.f, 1.f, 0.f, 0.f, 0.f, 2.f, 0.f}) {
    asset.mutable_geometry()->add_positions(x);
  }
  for (const int delta : {0, 1, 1}) asset.mutable_geometry()->add_index_deltas(delta);
  return asset;
}

TEST(Assets, RefuseWhatWouldReadOutOfBounds) {
  ASSERT_TRUE(DecodeAsset(TriangleAsset()).ok());
  for (const int delta : {2, -2, std::numeric_limits<int>::max()}) {
    v1::Asset asset = TriangleAsset();
    asset.mutable_geometry()->set_index_deltas(2, delta);
    EXPECT_THAT(std::string(DecodeAsset(asset).status().message()), testing::HasSubstr("indices"));
  }
  v1::Asset asset = TriangleAsset();
  asset.mutable_geometry()->set_positions(4, std::numeric_limits<float>::infinity());
  EXPECT_FALSE(DecodeAsset(asset).ok());
  asset.mutable_image()->set_file("no image");
  EXPECT_FALSE(DecodeAsset(asset).ok());
  asset.mutable_panorama()->set_width(4);
  asset.mutable_panorama()->set_height(2);
  EXPECT_FALSE(DecodeAsset(asset).ok());
}

TEST(Assets, ARenderSceneRefusesDanglingReferences) {
  v1::SceneState good;
  good.add_materials();
  good.add_meshes()->add_primitives()->set_geometry("g");
  v1::SceneNode& node = *good.add_nodes();
  node.set_visible(true);
  node.set_mesh(0);
  node.mutable_to_world()->Resize(12, 1);
  const Assets assets = {{"g", *DecodeAsset(TriangleAsset())}};
  const auto build = [&](const v1::SceneState& state) {
    return BuildRenderScene(std::make_shared<v1::SceneState>(state), assets);
  };
  ASSERT_TRUE(build(good).ok());
  EXPECT_EQ(build(good)->instances.size(), 1);

  std::vector<v1::SceneState> bad(4, good);
  bad[0].mutable_nodes(0)->set_mesh(1);
  bad[1].mutable_nodes(0)->mutable_to_world()->RemoveLast();
  bad[2].mutable_meshes(0)->mutable_primitives(0)->set_material(1);
  bad[3].mutable_meshes(0)->mutable_primitives(0)->set_geometry("other");
  for (const v1::SceneState& state : bad) EXPECT_FALSE(build(state).ok());
}

RenderScene StreetOfLamps(int lamps) {
  RenderScene scene{.low_m = {-5, 0, -1000}, .high_m = {5, 10, 0}};
  scene.lights.push_back({.kind = LightKind::kDirectional, .intensity = vec3(1e5f)});
  for (int i = 0; i < lamps; ++i) {
    scene.lights.push_back({.intensity = vec3(100), .position_m = {0, 4, -i}});
  }
  return scene;
}

TEST(LightPlan, TilesLieInTheAtlasAndNeverOverlap) {
  for (const int lamps : {0, 1, 2, 7, 42, 1000}) {
    const std::vector<ShadowTile> tiles = PlanLights(StreetOfLamps(lamps), {}).tiles;
    ASSERT_LE(tiles.size(), kMaxCascades + kMaxSharedTiles);
    for (size_t i = 0; i < tiles.size(); ++i) {
      const ivec2 end = tiles[i].corner + tiles[i].size;
      ASSERT_TRUE(end.x <= kAtlasWidth && end.y <= kAtlasHeight);
      for (size_t j = 0; j < i; ++j) {
        const ivec2 shared =
            min(end, tiles[j].corner + tiles[j].size) - max(tiles[i].corner, tiles[j].corner);
        ASSERT_TRUE(shared.x <= 0 || shared.y <= 0) << lamps << " lamps";
      }
    }
  }
}

TEST(LightPlan, OfManyLightsTheNearestKeepTheirShadows) {
  const LightPlan plan = PlanLights(StreetOfLamps(1000), {.position_m = {0, 2, -500}});
  ASSERT_EQ(plan.lights.size(), 1001);
  EXPECT_EQ(plan.lights[0].tiles, kMaxCascades);
  EXPECT_EQ(plan.lights[501].tiles, 6);
  EXPECT_EQ(plan.lights[1].tiles, 0);
  EXPECT_EQ(plan.unshadowed, 1000 - kMaxSharedTiles / 6);
}

TEST(LightPlan, ASmallStepRedrawsNoShadowMap) {
  const RenderScene scene = StreetOfLamps(10);
  EXPECT_EQ(PlanLights(scene, {.position_m = {0, 2, -5}}).tiles,
            PlanLights(scene, {.position_m = {0.05, 2, -5.05}}).tiles);
}

TEST(Exposure, PutsAnEvenPictureAtMiddleGreyWhateverItsLampsAndShadows) {
  for (const float nits : {0.01f, 4000.0f}) {
    std::vector<ReadingData> grid(100, {.radiance_nits = vec3(nits)});
    grid[0].radiance_nits *= 1000;
    grid[1].radiance_nits *= 0.01f;
    grid[2].radiance_nits *= 0;
    const float ev100 = MeterExposure(ViewMode::kLit, grid).value_or(0);
    EXPECT_NEAR(nits * ExposureFactor(ViewMode::kLit, ev100), 0.18, 1e-3);
  }
  EXPECT_FALSE(MeterExposure(ViewMode::kLit, std::vector<ReadingData>(100)));
}

TEST(Legend, LabelsEveryDecade) {
  const std::optional<Legend> legend =
      LegendOf({.view = ViewMode::kLux, .lux_decades = {-1, 4}}, 1);
  EXPECT_THAT(legend.value_or(Legend{}).labels,
              testing::ElementsAre("0.1", "1", "10", "100", "1k", "10k"));
}

}  // namespace
}  // namespace remora::preview
