// What the preview works out on the CPU: render scenes, shadow maps and exposure.
#include <gmock/gmock.h>

#include "client/preview/appearance.h"
#include "client/preview/assets.h"
#include "client/preview/light_plan.h"

namespace remora::preview {
namespace {

TEST(Assets, AnImageThatIsNoneIsRefused) {
  constexpr uint8_t kText[] = "no image";
  EXPECT_FALSE(DecodeAsset({.kind = kRemoraImageAsset, .image = {kText, sizeof(kText)}}).ok());
}

TEST(Assets, AMeshIsDrawnAtEachPlacementAndItsGeometryMustBeGeometry) {
  constexpr float kPositions[] = {0, 0, 0, 1, 0, 0, 0, 2, 0};
  constexpr uint32_t kIndices[] = {0, 1, 2};
  constexpr float kPlacements[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0,  //
                                   1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 7};
  const RemoraGeometry triangle{
      .vertex_count = 3, .positions_m = kPositions, .index_count = 3, .indices = kIndices};
  const Assets assets = {
      {"g", *DecodeAsset({.kind = kRemoraGeometryAsset, .geometry = triangle})},
      {"p", *DecodeAsset({.kind = kRemoraPlacementsAsset, .placements = {kPlacements, 2}})}};

  const RemoraAssetInfo listed[] = {{"g"}, {"p"}};
  RemoraPrimitive primitive{.geometry = 0};
  const RemoraMesh mesh{&primitive, 1};
  const RemoraSceneMaterial material;
  const RemoraMaterialContent maps;
  const RemoraSceneContent content{listed, 2, &mesh, 1, &maps};
  const RemoraSceneNode node{
      .visible = 1, .mesh = 0, .placements = 1, .to_world = {1, 0, 0, 0, 1, 0, 0, 0, 1, 5, 0, 0}};
  const auto description = std::make_shared<RemoraScene>(RemoraScene{.nodes = &node,
                                                                     .node_count = 1,
                                                                     .materials = &material,
                                                                     .material_count = 1,
                                                                     .content = &content});

  const absl::StatusOr<RenderScene> scene = RenderSceneBuilder().Build(description, assets);
  ASSERT_EQ(scene.status(), absl::OkStatus());
  ASSERT_EQ(scene->instances.size(), 2);
  EXPECT_EQ(scene->instances[1].to_world[3], dvec4(5, 0, 7, 1));
  EXPECT_EQ(scene->instances[1].geometry->high, vec3(1, 2, 0));
  primitive.geometry = 1;
  EXPECT_FALSE(RenderSceneBuilder().Build(description, assets).ok());
}

TEST(Poser, PosesEachNodeAndOnlyWhenItsPoseChanges) {
  constexpr float kPositions[] = {0, 0, 0, 1, 0, 0, 0, 2, 0};
  constexpr float kNormals[] = {0, 0, 1, 0, 0, 1, 0, 0, 1};
  constexpr uint32_t kIndices[] = {0, 1, 2};
  constexpr uint16_t kJoints[] = {1, 1, 0};
  constexpr float kWeights[] = {1, 1, 1};
  constexpr float kTaller[] = {0, 0, 0, 0, 0, 0, 0, 2, 0};
  const float* const targets[] = {kTaller};
  const RemoraRig rig{1, kJoints, kWeights, targets, 1};
  const RemoraGeometry triangle{.vertex_count = 3,
                                .positions_m = kPositions,
                                .normals = kNormals,
                                .index_count = 3,
                                .indices = kIndices,
                                .rig = &rig};
  const auto bound = DecodeAsset({.kind = kRemoraGeometryAsset, .geometry = triangle})->geometry;

  constexpr float kQuarterTurnAboutX[] = {1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 0, 0};
  float weight = 0.5f;
  const RemoraPose pose{kQuarterTurnAboutX, 1, &weight, 1};
  const RemoraSceneNode node{.id = 1, .values = {.pose = &pose}};
  Poser poser;
  EXPECT_EQ(poser.Pose(bound, {.id = 2}), bound);
  const auto posed = poser.Pose(bound, node);
  EXPECT_EQ(posed->high, vec3(1, 0, 3));
  EXPECT_EQ(posed->vertices[2].normal, vec3(0, -1, 0));
  EXPECT_EQ(posed->vertices[1].normal, vec3(0, 0, 1));
  poser.BeginScene();
  EXPECT_EQ(poser.Pose(bound, node), posed);
  poser.BeginScene();
  weight = 1;
  EXPECT_EQ(poser.Pose(bound, node)->high, vec3(1, 0, 4));
}

TEST(SkyPainter, PaintsWhenTheSunMovesAndTheAirDimsThatSun) {
  RemoraSceneLight sun{.id = 1,
                       .visible = 1,
                       .values = {.kind = kRemoraDirectionalLight,
                                  .color = {1, 1, 1},
                                  .intensity = 1e5f,
                                  .direction = {-1, -0.1, 0}}};
  const RemoraSceneContent content{.panorama = REMORA_NO_INDEX};
  const auto description = std::make_shared<RemoraScene>(
      RemoraScene{.lights = &sun,
                  .light_count = 1,
                  .sky = {.radiance_nits = {1, 1, 1}, .rotation_rad = 2},
                  .content = &content,
                  .physical_sky = {.on = 1, .haze = 1}});
  RenderSceneBuilder builder;
  const RenderScene evening = builder.Build(description, {}).value();
  ASSERT_EQ(evening.lights.size(), 1);
  EXPECT_NEAR(evening.lights[0].intensity.b, 1e5f * SkyModel::SunlightShare(std::atan(0.1f)).z, 1);
  EXPECT_EQ(evening.panorama_rotation_rad, 0);
  description->sky.radiance_nits.x = 2;
  EXPECT_EQ(builder.Build(description, {})->panorama, evening.panorama);

  sun.values.direction.y = 0.1;
  const RenderScene dusk = builder.Build(description, {}).value();
  EXPECT_TRUE(dusk.lights.empty());
  EXPECT_LT(dusk.panorama->at(0, 0).b, evening.panorama->at(0, 0).b / 100);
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
