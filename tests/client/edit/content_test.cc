// Content from memory, through the public API to a real server and back.
#include <cmath>
#include <random>

#include "remora/asset_loader.h"
#include "tests/client/edit/live.h"
#include "tests/support/loopback_proxy.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A texture, a material, a mesh and a node 1 m above the floor, in one batch.
Result<Ticket> AddRoof(Client& client, const RemoraGeometry& geometry = kTile) {
  const uint8_t red[] = {255, 0, 0, 255};
  const RemoraPixels pixels{1, 1, red};
  const RemoraMaterialTextures textures{.base_color = {.name = "Red", .wrap_u = kRemoraWrapClamp}};
  const RemoraMeshPart part{.geometry = geometry, .material_name = "Paint"};
  const RemoraEdit edits[] = {
      {.kind = kRemoraAddTexture, .new_name = "Red", .pixels = &pixels},
      {.kind = kRemoraAddMaterial,
       .new_name = "Paint",
       .fields = kRemoraFieldBaseColorTexture | kRemoraFieldDoubleSided,
       .material = {.double_sided = 1},
       .textures = &textures},
      {.kind = kRemoraAddMesh, .new_name = "Tile", .parts = &part, .part_count = 1},
      {.kind = kRemoraAddNode,
       .new_name = "Roof",
       .fields = kRemoraFieldTranslation | kRemoraFieldMesh,
       .node = {.translation_m = {0, 1, 0}, .mesh_name = "Tile"}}};
  return client.Queue(edits);
}

class ContentTest : public testing::Test {
 protected:
  const std::unique_ptr<ServerProcess> server_ = ServeScene(LampOverFloor());
  Client client_ = Join(server_->address());
};

TEST_F(ContentTest, AMeshIsAddedReplacedAndRemovedWithItsContent) {
  EXPECT_NEAR(DirectAtCentre(client_), 100, 0.1);
  const Ticket roof = Must(AddRoof(client_));
  EXPECT_EQ(DirectAtCentre(client_), 0);
  Must(roof.status());
  const auto scene = SceneAt(client_, roof.revision());
  const RemoraSceneContent& content = *scene->content;
  ASSERT_EQ(content.texture_count, 1u);
  const RemoraSceneNode& node = *NodeNamed(*scene, "Roof");
  const uint32_t material = content.meshes[node.mesh].primitives[0].material;
  EXPECT_THAT(roof.ids(), ElementsAre(content.textures[0].id, scene->materials[material].id,
                                      node.values.mesh_id, node.id));
  EXPECT_EQ(content.materials[material].base_color_texture.image, content.textures[0].image);
  EXPECT_EQ(content.materials[material].base_color_texture.wrap_u, kRemoraWrapClamp);
  EXPECT_EQ(scene->materials[material].values.double_sided, 1u);

  const float aside[] = {1, 0, 0, 1, 0, 1, 2, 0, 1, 2, 0, 0};
  RemoraMeshPart part{.geometry = kTile, .material_name = "Paint"};
  part.geometry.positions_m = aside;
  Must(
      ApplyOne(client_, {.kind = kRemoraSetMesh, .name = "Tile", .parts = &part, .part_count = 1}));
  EXPECT_NEAR(DirectAtCentre(client_), 100, 0.1);

  EXPECT_EQ(Answer(client_.Queue({.kind = kRemoraRemoveMesh, .name = "Tile"})).code(),
            kRemoraFailedPrecondition);
  const Ticket gone =
      Done(client_.Queue({.kind = kRemoraRemoveNode, .name = "Roof", .with_content = 1}));
  const auto bare = SceneAt(client_, gone.revision());
  EXPECT_EQ(bare->content->mesh_count, 1u);
  EXPECT_EQ(bare->content->texture_count, 0u);
  EXPECT_EQ(bare->material_count, scene->material_count - 1);
}

TEST_F(ContentTest, AMaterialIsMatteUntilAnEditGivesItGloss) {
  const auto matte = SceneAt(client_, Done(AddRoof(client_)).revision());
  const size_t paint = matte->material_count - 1;
  EXPECT_EQ(matte->materials[paint].values.roughness, 1);
  EXPECT_EQ(matte->content->materials[paint].metallic_roughness_texture.image, REMORA_NO_INDEX);

  const RemoraMaterialTextures textures{.metallic_roughness = {.name = "Red"}};
  const Ticket edit = Done(
      client_.Queue({.kind = kRemoraSetMaterial,
                     .name = "Paint",
                     .fields = kRemoraFieldMetallic | kRemoraFieldRoughness |
                               kRemoraFieldBaseColorTexture | kRemoraFieldMetallicRoughnessTexture,
                     .material = {.metallic = 0.75f, .roughness = 0},
                     .textures = &textures}));
  const auto scene = SceneAt(client_, edit.revision());
  const RemoraMaterialContent& content = scene->content->materials[paint];
  EXPECT_EQ(scene->materials[paint].values.metallic, 0.75f);
  EXPECT_EQ(content.metallic, 0.75f);
  EXPECT_EQ(content.roughness, 0);
  EXPECT_EQ(content.metallic_roughness_texture.image, scene->content->textures[0].image);
  EXPECT_EQ(Answer(client_.Queue({.kind = kRemoraRemoveTexture, .name = "Red"})).code(),
            kRemoraFailedPrecondition);
}

TEST_F(ContentTest, EachKindOfContentIsRemovedByItself) {
  Done(AddRoof(client_));
  const uint8_t green[] = {0, 255, 0, 255};
  const RemoraPixels pixels{1, 1, green};
  const RemoraEdit edits[] = {{.kind = kRemoraSetTexture, .name = "Red", .pixels = &pixels},
                              {.kind = kRemoraSetNode, .name = "Roof", .fields = kRemoraFieldMesh},
                              {.kind = kRemoraRemoveMesh, .name = "Tile"},
                              {.kind = kRemoraRemoveMaterial, .name = "Paint"},
                              {.kind = kRemoraRemoveTexture, .name = "Red"}};
  const auto scene = SceneAt(client_, Done(client_.Queue(edits)).revision());
  EXPECT_EQ(NodeNamed(*scene, "Roof")->mesh, REMORA_NO_INDEX);
  EXPECT_EQ(scene->content->asset_count, 1u);
}

TEST_F(ContentTest, BadGeometryIsNamedAndChangesNothing) {
  const float corners[] = {0, 0, 0, 0, 0, 1, 1, NAN, 1, 1, 0, 0};
  RemoraGeometry geometry = kTile;
  geometry.positions_m = corners;
  const Status status = Answer(AddRoof(client_, geometry));
  EXPECT_EQ(status.code(), kRemoraInvalidArgument);
  EXPECT_THAT(status.message(), HasSubstr("vertex 2"));
  EXPECT_EQ(Done(AddRoof(client_)).revision(), 1u);
}

TEST_F(ContentTest, PlacementsAndModelsCastShadowsUntilAReset) {
  const float to_node[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 9, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0};
  const RemoraPlacements placements{to_node, 2};
  const uint32_t floor = SceneAt(client_, 0)->content->meshes[0].id;
  Done(client_.Queue({.kind = kRemoraAddNode,
                      .fields = kRemoraFieldMesh,
                      .node = {.mesh_id = floor},
                      .placements = &placements}));
  EXPECT_EQ(DirectAtCentre(client_), 0);
  Done(client_.Queue({.kind = kRemoraReset}));
  EXPECT_NEAR(DirectAtCentre(client_), 100, 0.1);

  const std::string glb = ToGlb(LampOverFloor());
  const Ticket model = Done(client_.Queue({.kind = kRemoraAddModel,
                                           .new_name = "Storey",
                                           .fields = kRemoraFieldTranslation,
                                           .node = {.translation_m = {0, 1, 0}},
                                           .file = {glb.data(), glb.size()}}));
  EXPECT_EQ(DirectAtCentre(client_), 0);
  const auto scene = SceneAt(client_, model.revision());
  EXPECT_EQ(NodeNamed(*scene, "Storey")->id, model.ids()[0]);
  EXPECT_EQ(scene->light_count, 2u);
}

TEST_F(ContentTest, JointsAndMorphWeightsMoveAShadowAndComeBackInTheScene) {
  const uint16_t joints[] = {1, 1, 1, 1};
  const float weights[] = {1, 1, 1, 1};
  const float offsets[] = {-3, 0, 0, -3, 0, 0, -3, 0, 0, -3, 0, 0};
  const float* const targets[] = {offsets};
  const RemoraRig rig{1, joints, weights, targets, 1};
  RemoraGeometry geometry = kTile;
  geometry.rig = &rig;
  const uint32_t node = Done(AddRoof(client_, geometry)).ids()[3];

  const float matrices[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 3, 0, 0};
  Done(client_.SetPoses(std::vector<RemoraNodePose>{{node, {matrices, 2}}}));
  EXPECT_NEAR(DirectAtCentre(client_), 100, 0.1);
  const Ticket morphed =
      Done(client_.SetPoses(std::vector<RemoraNodePose>{{node, {nullptr, 0, weights, 1}}}));
  EXPECT_EQ(DirectAtCentre(client_), 0);

  const auto scene = SceneAt(client_, morphed.revision());
  const RemoraSceneNode& roof = *NodeNamed(*scene, "Roof");
  ASSERT_NE(roof.values.pose, nullptr);
  EXPECT_EQ(roof.values.pose->joint_matrices[21], 3);
  EXPECT_EQ(roof.values.pose->morph_weights[0], 1);
  const uint32_t asset = scene->content->meshes[roof.mesh].primitives[0].geometry;
  float fetched_offset = 0;
  Must(AssetLoader(client_).Fetch(*scene, {&asset, 1}, [&](const RemoraAsset& fetched) {
    if (fetched.geometry.rig != nullptr) fetched_offset = fetched.geometry.rig->morph_targets[0][0];
    return Status();
  }));
  EXPECT_EQ(fetched_offset, -3);

  const Ticket rested =
      Done(client_.Queue({.kind = kRemoraSetNode, .id = node, .fields = kRemoraFieldPose}));
  EXPECT_EQ(NodeNamed(*SceneAt(client_, rested.revision()), "Roof")->values.pose, nullptr);
}

TEST_F(ContentTest, APanoramaLightsTheFloorUntilThePhysicalSkyComesOn) {
  const std::vector<float> texels(size_t{8} * 4 * 3, 10);
  const RemoraPixels pixels{.width = 8, .height = 4, .rgb = texels.data()};
  const RemoraSpot floor{.normal = {0, 1, 0}};
  Must(client_.SetSpots({&floor, 1}));
  Done(client_.Queue({.kind = kRemoraSetSky,
                      .fields = kRemoraFieldPanoramaImage | kRemoraFieldSkyRotation,
                      .sky = {.rotation_rad = 1},
                      .pixels = &pixels}));
  Must(client_.Wait(kHangTimeoutS));
  EXPECT_NEAR(client_.Lookup(floor).irradiance_lux.y / (10 * std::numbers::pi), 1, 0.03);
  EXPECT_EQ(client_.scene()->sky.rotation_rad, 1);

  const Ticket hazy = Done(client_.Queue(
      {.kind = kRemoraSetSky, .fields = kRemoraFieldHaze, .physical_sky = {.haze = 4}}));
  const auto scene = SceneAt(client_, hazy.revision());
  EXPECT_EQ(scene->sky.panorama, 0u);
  EXPECT_EQ(scene->physical_sky.on, 1u);
  EXPECT_EQ(scene->physical_sky.haze, 4);
}

TEST_F(ContentTest, ContentThatTheWorldHasIsNotSentAgain) {
  std::vector<uint32_t> noise(size_t{512} * 512);
  std::ranges::generate(noise, std::mt19937(1));
  const RemoraPixels pixels{512, 512, reinterpret_cast<const uint8_t*>(noise.data())};
  const RemoraEdit edit{.kind = kRemoraAddTexture, .pixels = &pixels};
  const LoopbackProxy proxy(server_->address());
  for (int time = 0; time < 2; ++time) {
    Client client = Join(proxy.address());
    Done(client.Queue(edit));
    EXPECT_NEAR(static_cast<double>(proxy.bytes_up()) / (1 << 20), 1, 0.05);
  }
}

TEST_F(ContentTest, SavedEditsHoldTheirContentForTheServerAndTheCommand) {
  const TemporaryFolder folder;
  const std::string path = folder / "edits.json";
  Must(SaveEdits(*SceneAt(client_, Done(AddRoof(client_)).revision()), path.c_str()));
  const std::string scene = WriteGlb(LampOverFloor(), folder / "scene.glb");

  const auto restarted = Must(ServerProcess::Start({scene, "--edits", path}));
  Client first = Join(restarted->address());
  EXPECT_EQ(DirectAtCentre(first), 0);

  const auto fresh = Must(ServerProcess::Start({scene}));
  const Outcome outcome = RunProgram({"remora", "edit", fresh->address(), "--file", path});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  Client second = Join(fresh->address());
  EXPECT_EQ(DirectAtCentre(second), 0);
}

}  // namespace
}  // namespace remora::test
