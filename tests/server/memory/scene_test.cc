// Scenes, edits and uploads against a budget, with no server.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"
#include "server/host/asset_store.h"
#include "server/scene/editor.h"
#include "server/scene/images.h"
#include "server/scene/shapes.h"
#include "tests/server/memory/growth.h"
#include "tests/support/gltf_file.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

class Budgeted : public testing::Test {
 protected:
  static Scene Crate() {
    Scene scene;
    AddObject(scene, "Crate",
              {Box(glm::vec3(0), glm::vec3(1), AddMaterial(scene, "Wood", {1, 1, 1}))});
    return scene;
  }

  absl::Status Apply(const Growth& growth) {
    EditContext context{.actor = {}, .find_asset = FinderOf(growth.assets)};
    return editor_.Apply(growth.batch, context, &result_);
  }
  absl::Status Apply(const std::string& edits) { return Apply({{}, ParseBatch(edits)}); }

  absl::Status Load(const std::string& file) {
    SceneOptions options;
    options.limits = limits_;
    const UploadedFiles files = {{"scene.glb", std::make_shared<const std::string>(file)}};
    return LoadUploadedScene("scene.glb", files, options).status();
  }

  // Leaves the budget no room at all.
  void FillUp() { filler_.Force(filler_.bytes() + budget_->room_bytes(MemoryUse::kLasting)); }

  std::shared_ptr<MemoryBudget> budget_ =
      std::make_shared<MemoryBudget>(std::make_shared<MemoryPool>(1024 * kMib), 24 * kMib);
  MemoryClaim filler_{budget_, MemoryUse::kLasting};
  SceneLimits limits_{.memory = budget_};
  SceneEditor editor_ = SceneEditor::Create(Crate(), limits_).value();
  v1::EditResult result_;
};

class EachGrowth : public Budgeted, public testing::WithParamInterface<GrowthKind> {};

TEST_P(EachGrowth, IsRefusedPastTheBudgetAndGivesBackWhatItTook) {
  const uint64_t at_first = budget_->charged_bytes();
  const absl::Status status = Apply(GetParam().make(4));
  EXPECT_TRUE(IsOverBudget(status)) << status;
  EXPECT_EQ(editor_.NetEdits().edits_size(), 0);
  EXPECT_EQ(budget_->charged_bytes(), at_first);

  ASSERT_EQ(Apply(GetParam().make(0)), absl::OkStatus());
  EXPECT_GT(budget_->charged_bytes(), at_first + kMib);
  FillUp();
  EXPECT_EQ(Apply({{}, result_.undo()}), absl::OkStatus());
  // Only the blank places of removed content are left.
  EXPECT_LT(budget_->charged_bytes() - filler_.bytes(), at_first + 64);
}

INSTANTIATE_TEST_SUITE_P(, EachGrowth, testing::ValuesIn(GrowthKinds()),
                         testing::PrintToStringParamName());

TEST_F(Budgeted, ADoublingIsRefusedBeforeItsFirstCopy) {
  const Growth doubling = EmptyNodes(20);
  EXPECT_THAT(Apply(doubling).ToString(),
              testing::AllOf(HasSubstr("edit 32: "), HasSubstr("24 MiB (--memory)")));

  // Other edits between the copies hide what is to come. It is still far from 4 million nodes.
  Growth hidden;
  for (const v1::Edit& edit : doubling.batch.edits()) {
    *hidden.batch.add_edits() = edit;
    hidden.batch.add_edits()->mutable_add_light();
  }
  EXPECT_TRUE(IsOverBudget(Apply(hidden)));
}

// A batch that brings content is tried off the tick, and that scene is held until the tick has it.
TEST_F(Budgeted, ABatchThatIsAppliedTwiceAtOnceIsChargedOnce) {
  SceneEditor tried = editor_;
  ASSERT_EQ(tried.Apply(EmptyNodes(1).batch), absl::OkStatus());
  FillUp();
  EXPECT_EQ(Apply(EmptyNodes(1)), absl::OkStatus());
}

TEST_F(Budgeted, AFullWorldCanMoveHideSwapAndReset) {
  ASSERT_EQ(Apply("edits {remove_node {node {name: 'Crate'}}}"), absl::OkStatus());
  ASSERT_EQ(Apply(EmptyNodes(1)), absl::OkStatus());
  FillUp();
  EXPECT_TRUE(IsOverBudget(Apply("edits {add_light {name: 'One more'}}")));
  EXPECT_EQ(Apply("edits {set_node {node {name: 'Heap'} values {hidden: true scale {x: 2}}}}"),
            absl::OkStatus());
  EXPECT_EQ(
      Apply("edits {add_light {name: 'One more'}} edits {remove_node {node {name: 'Group1'}}}"),
      absl::OkStatus());
  FillUp();
  EXPECT_EQ(Apply("edits {reset {}}"), absl::OkStatus());
}

TEST_F(Budgeted, AMaterialThatBeginsToEmitPaysForAllItsInstances) {
  const auto kind = std::ranges::find(GrowthKinds(), std::string("Placements"), &GrowthKind::name);
  ASSERT_EQ(Apply(kind->make(0)), absl::OkStatus());
  FillUp();
  EXPECT_TRUE(
      IsOverBudget(Apply("edits {set_material {material {name: 'Paint'} emission_nits {r: 1}}}")));
  EXPECT_EQ(Apply("edits {set_material {material {name: 'Paint'} base_color {r: 1}}}"),
            absl::OkStatus());
}

TEST_F(Budgeted, MeshesThatABatchMakesAndDropsCountToo) {
  const auto kind = std::ranges::find(GrowthKinds(), std::string("Triangles"), &GrowthKind::name);
  Growth growth = kind->make(0);
  v1::Edit again;
  again.mutable_set_mesh()->mutable_mesh()->set_name("Shape");
  *again.mutable_set_mesh()->mutable_parts() = growth.batch.edits(2).add_mesh().parts();
  for (int i = 0; i < 500; ++i) *growth.batch.add_edits() = again;
  EXPECT_TRUE(IsOverBudget(Apply(growth)));
}

TEST_F(Budgeted, SmallFilesThatExpandAreRefused) {
  Scene scene = Crate();
  Image image{3072, 3072, std::vector<uint8_t>(size_t{4} * 3072 * 3072)};
  scene.images.push_back(std::make_shared<Image>(std::move(image)));
  scene.materials[0].base_color_texture.image = 0;
  EXPECT_TRUE(IsOverBudget(Load(GltfFile(scene).Glb())));

  GltfFile crowd(Crate());
  ASSERT_EQ(Load(crowd.Glb()), absl::OkStatus());
  crowd.json["accessors"].push_back(
      {{"count", 3000000}, {"type", "VEC3"}, {"componentType", 5126}});
  crowd.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"]["TRANSLATION"] =
      crowd.json["accessors"].size() - 1;
  EXPECT_TRUE(IsOverBudget(Load(crowd.Glb())));

  std::string zeros = R"({"asset": {"version": "2.0"}, "extras": [0)";
  for (int i = 0; i < 2000000; ++i) zeros += ",0";
  EXPECT_TRUE(IsOverBudget(Load(zeros + "]}")));
  // A limit of another kind keeps its own message.
  EXPECT_THAT(Load("{\"a\":" + std::string(2000, '[')).ToString(), HasSubstr("levels of nesting"));
}

TEST_F(Budgeted, UnusedAssetsAreChargedAndMakeRoomForEachOther) {
  AssetStore store(1024 * kMib, budget_);
  const uint64_t at_first = budget_->charged_bytes();
  std::vector<std::string> ids;
  const auto upload = [&](int side, char fill) {
    v1::Asset message;
    message.mutable_image()->set_width(side);
    message.mutable_image()->set_height(side);
    message.mutable_image()->mutable_rgba()->resize(size_t{4} * side * side, fill);
    const auto asset = store.Decode(EncodeAsset(message).value()->frame, kMaxDecodedAssetBytes);
    if (!asset.ok()) return asset.status();
    ids.push_back((*asset)->id);
    return store.Add(*asset, {});
  };
  ASSERT_EQ(upload(512, 0), absl::OkStatus());
  const AssetRef used = store.Find(ids[0]);
  EXPECT_EQ(budget_->charged_bytes(), at_first + used->bytes);
  for (char fill = 1; fill < 40; ++fill) {
    ASSERT_EQ(upload(512, fill), absl::OkStatus());
    EXPECT_LE(budget_->charged_bytes(), 24 * kMib);
  }
  EXPECT_NE(store.Find(ids[0]), nullptr);
  EXPECT_EQ(store.Find(ids[1]), nullptr);
  EXPECT_NE(store.Find(ids.back()), nullptr);

  const absl::Status status = upload(3072, 0);
  EXPECT_TRUE(absl::IsOutOfRange(status));
  EXPECT_THAT(status.ToString(), HasSubstr("--memory"));
  EXPECT_THAT(store.Expect(30 * kMib).status().ToString(), HasSubstr("--memory"));
}

}  // namespace
}  // namespace remora::test
