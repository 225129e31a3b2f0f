// Render scenes follow what a game adds to a real server, replaces and removes.
#include "client/preview/scene_loader.h"

#include <gtest/gtest.h>

#include "client/conversions.h"
#include "server/scene/shapes.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

class SceneLoaderTest : public testing::Test {
 protected:
  static constexpr float kCorners[] = {0, 0, 0, 1, 0, 0, 0, 2, 0};
  static constexpr uint32_t kTriangle[] = {0, 1, 2};

  void SetUp() override {
    Scene scene;
    AddObject(scene, "Floor", {Box(vec3(-1), vec3(1), AddMaterial(scene, "Grey", vec3(0.5f)))});
    AddSun(scene, "Sun", {0, -1, 0}, 1e5f);
    server_ = ServerProcess::Start({WriteGlb(scene, folder_ / "floor.glb")}).value();
    client_ = std::make_unique<Client>(
        ToAbsl(Client::Open({.address = server_->address().c_str()})).value());
    loader_ = std::make_unique<preview::SceneLoader>(*client_);
  }

  std::shared_ptr<const RemoraScene> Describe(const std::vector<RemoraEdit>& edits) {
    const uint64_t revision = ToAbsl(client_->Apply(edits, {}, kHangTimeoutS)).value();
    std::shared_ptr<const RemoraScene> scene;
    while (scene == nullptr || scene->revision < revision) {
      scene = ToAbsl(client_->WaitForScene(kHangTimeoutS, scene.get())).value();
    }
    return scene;
  }
  std::shared_ptr<const preview::RenderScene> Edit(const std::vector<RemoraEdit>& edits) {
    return loader_->Load(Describe(edits)).value();
  }

  std::vector<RemoraEdit> AddFlag() {
    return {{.kind = kRemoraAddMaterial, .new_name = "Cloth"},
            {.kind = kRemoraAddMesh, .new_name = "Flag", .parts = &part_, .part_count = 1},
            {.kind = kRemoraAddNode,
             .new_name = "Flag",
             .fields = kRemoraFieldMesh,
             .node = {.mesh_name = "Flag"}}};
  }

  RemoraMeshPart part_{.geometry = {.vertex_count = 3,
                                    .positions_m = kCorners,
                                    .index_count = 3,
                                    .indices = kTriangle},
                       .material_name = "Cloth"};
  TemporaryFolder folder_;
  std::unique_ptr<ServerProcess> server_;
  std::unique_ptr<Client> client_;
  std::unique_ptr<preview::SceneLoader> loader_;
};

// An asset that was fetched again would be another object.
TEST_F(SceneLoaderTest, FetchesOnlyWhatIsNewAndLetsGoOfWhatIsRemoved) {
  const auto first = Edit(AddFlag());
  ASSERT_EQ(first->instances.size(), 2);
  EXPECT_EQ(first->instances[1].geometry->high, vec3(1, 2, 0));

  uint8_t texel[] = {255, 0, 0, 255};
  const RemoraPixels pixels{1, 1, texel};
  const RemoraMaterialTextures maps{.base_color = {.name = "Dye"}};
  const auto dye_of = [](const preview::RenderScene& scene) {
    return scene.materials[scene.instances[1].material].textures[0].bitmap;
  };
  const auto red = Edit({{.kind = kRemoraAddTexture, .new_name = "Dye", .pixels = &pixels},
                         {.kind = kRemoraSetMaterial,
                          .name = "Cloth",
                          .fields = kRemoraFieldBaseColorTexture,
                          .textures = &maps}});
  EXPECT_EQ(red->instances, first->instances);
  EXPECT_EQ(ivec3(dye_of(*red)->at(0, 0)), ivec3(255, 0, 0));

  constexpr float kLarger[] = {0, 0, 0, 3, 0, 0, 0, 2, 0};
  part_.geometry.positions_m = kLarger;
  auto next = Edit({{.kind = kRemoraSetMesh, .name = "Flag", .parts = &part_, .part_count = 1}});
  EXPECT_EQ(next->instances[1].geometry->high, vec3(3, 2, 0));
  EXPECT_EQ(dye_of(*next), dye_of(*red));

  texel[1] = 255;
  next = Edit({{.kind = kRemoraSetTexture, .name = "Dye", .pixels = &pixels}});
  EXPECT_EQ(ivec3(dye_of(*next)->at(0, 0)), ivec3(255, 255, 0));

  const std::weak_ptr flag = next->instances[1].geometry;
  next = Edit({{.kind = kRemoraRemoveNode, .name = "Flag", .with_content = 1}});
  EXPECT_EQ(next->instances, std::vector{first->instances[0]});
  EXPECT_TRUE(flag.expired());
}

TEST_F(SceneLoaderTest, FollowsAPoseAndTheSky) {
  constexpr uint16_t kJoints[] = {0, 0, 1};
  constexpr float kWeights[] = {1, 1, 1};
  const RemoraRig rig{1, kJoints, kWeights};
  part_.geometry.rig = &rig;
  const auto first = Edit(AddFlag());

  constexpr float kTipRaised[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0,  //
                                  1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 3, 0};
  const RemoraPose pose{kTipRaised, 2};
  const auto posed = Edit({{.kind = kRemoraSetNode,
                            .name = "Flag",
                            .fields = kRemoraFieldPose,
                            .node = {.pose = &pose}}});
  EXPECT_EQ(posed->instances[0], first->instances[0]);
  EXPECT_EQ(posed->instances[1].geometry->high, vec3(1, 5, 0));

  const auto outdoors =
      Edit({{.kind = kRemoraSetSky, .fields = kRemoraFieldPhysicalSky, .physical_sky = {.on = 1}}});
  EXPECT_EQ(outdoors->instances, posed->instances);
  ASSERT_NE(outdoors->panorama, nullptr);
  const vec3 nits = outdoors->sky_nits * vec3(outdoors->panorama->at(0, 80));
  EXPECT_GT(nits.b, 1.5 * nits.r);
  EXPECT_GT(nits.r, 1000);
}

}  // namespace
}  // namespace remora::test
