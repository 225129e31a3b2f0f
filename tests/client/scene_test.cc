// The public API's scenes, assets and undo.
#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <numeric>

#include "client/scene/asset_view.h"
#include "client/scene/chunks.h"
#include "client/scene/owned_scene.h"
#include "proto/files/edits_file.h"
#include "remora/asset_loader.h"
#include "remora/remora.h"
#include "server/scene/hierarchy.h"
#include "tests/client/baked_scene.h"
#include "tests/client/glowing_box.h"
#include "tests/support/server_process.h"

extern "C" {
RemoraCode CountTrianglesFromC(const RemoraClientOptions* options, double timeout_s,
                               size_t* triangles);
RemoraCode RemoveUndoAndRedoFromC(const char* address, double timeout_s, const char* edits_path,
                                  size_t node_counts[3]);
}

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<uint32_t> AllAssets(const RemoraScene& scene) {
  std::vector<uint32_t> all(scene.content->asset_count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Status IgnoreAsset(const RemoraAsset& /*asset*/) { return {}; }

// A baked file of two textured cards, as placements of one node, and a camera.
class BakedSceneTest : public testing::Test {
 protected:
  BakedSceneTest() {
    Scene scene;
    const int leaf = AddMaterial(scene, "Leaf", vec3(0.5f));
    scene.images.push_back(std::make_shared<Image>(Image{1, 1, {10, 200, 30, 255}}));
    scene.materials[leaf].base_color_texture.image = 0;
    scene.materials[leaf].alpha_mode = AlphaMode::kMask;
    AddObject(scene, "Card", {Quad({0, 0, 0}, {2, 0, 0}, {0, 3, 0}, leaf)});
    Placements placements(2, Placements::value_type(1));
    placements[1][3].z = 7;
    scene.nodes[0].placements = std::make_shared<Placements>(placements);
    Place(scene);
    AddCamera(scene, "Front", {1, 1, 20}, {1, 1, 0}, 0.7f);
    Must(WriteBakedScene(scene, {}, {{1, 2, 3}, 0.25f}, path_));
  }

  [[nodiscard]] Client Open() const { return Must(Client::Open({.baked_file = path_.c_str()})); }

  TemporaryFolder folder_;
  const std::string path_ = folder_ / "card.remora";
};

TEST_F(BakedSceneTest, HasAnsweredFromTheStartWithItsLattice) {
  const Client client = Open();
  EXPECT_TRUE(client.WaitForSource(0).ok());
  EXPECT_EQ(client.state().cell_size_m, 0.25f);
  EXPECT_EQ(ToGlm(client.state().lattice_origin_m), dvec3(1, 2, 3));
}

TEST_F(BakedSceneTest, GivesAllThatItTakesToDrawIt) {
  const Client client = Open();
  const auto scene = Must(client.WaitForScene(0));
  EXPECT_EQ(client.WaitForScene(0, scene.get()).status().code(), kRemoraDeadlineExceeded);
  EXPECT_EQ(client.scene(), nullptr) << "that is the server's";
  ASSERT_EQ(scene->camera_count, 1u);
  EXPECT_STREQ(scene->cameras[0].name, "Front");
  EXPECT_EQ(scene->cameras[0].position_m.z, 20);
  EXPECT_EQ(scene->cameras[0].vertical_fov_rad, 0.7f);

  const RemoraSceneContent& content = *scene->content;
  EXPECT_EQ(ToGlm(content.high_m), dvec3(2, 3, 7));
  EXPECT_EQ(content.panorama, REMORA_NO_INDEX);
  const RemoraSceneNode& node = scene->nodes[0];
  ASSERT_LT(node.mesh, content.mesh_count);
  ASSERT_EQ(content.meshes[node.mesh].primitive_count, 1u);
  const RemoraPrimitive& primitive = content.meshes[node.mesh].primitives[0];
  const RemoraMaterialContent& material = content.materials[primitive.material];
  EXPECT_EQ(material.alpha_mode, kRemoraAlphaMask);
  EXPECT_EQ(material.normal_texture.image, REMORA_NO_INDEX);
  EXPECT_THAT(material.normal_texture.uv_transform, ElementsAre(1, 0, 0, 1, 0, 0));

  std::map<RemoraAssetKind, uint32_t> received;
  AssetLoader loader(client);
  Must(loader.Fetch(*scene, AllAssets(*scene), [&](const RemoraAsset& asset) {
    EXPECT_TRUE(received.emplace(asset.kind, asset.index).second);
    EXPECT_LT(loader.progress(), 1);
    if (asset.kind == kRemoraGeometryAsset) {
      const RemoraGeometry& card = asset.geometry;
      EXPECT_EQ(card.index_count, 6u);
      EXPECT_EQ(*std::max_element(card.positions_m, card.positions_m + 3 * card.vertex_count), 3);
      EXPECT_EQ(card.colors, nullptr);
    } else if (asset.kind == kRemoraImageAsset) {
      EXPECT_THAT(std::string(asset.image.bytes, asset.image.bytes + 4), "\x89PNG");
    } else {
      EXPECT_EQ(asset.placements.count, 2u);
      EXPECT_EQ(asset.placements.to_node[23], 7);
    }
    return Status();
  }));
  EXPECT_EQ(loader.progress(), 1);
  EXPECT_THAT(received, ElementsAre(std::pair(kRemoraGeometryAsset, primitive.geometry),
                                    std::pair(kRemoraImageAsset, material.base_color_texture.image),
                                    std::pair(kRemoraPlacementsAsset, node.placements)));
}

TEST_F(BakedSceneTest, AFetchEndsAtABadArgumentARefusalOrACancel) {
  const Client client = Open();
  const auto scene = Must(client.WaitForScene(0));
  AssetLoader loader(client);
  EXPECT_EQ(loader.Fetch(*scene, std::vector{3u}, IgnoreAsset).code(), kRemoraInvalidArgument);
  EXPECT_EQ(loader.Fetch({}, {}, IgnoreAsset).code(), kRemoraInvalidArgument);
  EXPECT_EQ(SaveEdits({}, "unused.json").code(), kRemoraInvalidArgument);
  const auto refuse = [](const RemoraAsset&) { return Status(kRemoraResourceExhausted, "full"); };
  EXPECT_EQ(loader.Fetch(*scene, AllAssets(*scene), refuse).message(), "full");

  int received = 0;
  const auto cancel = [&](const RemoraAsset&) {
    ++received;
    loader.Cancel();
    return Status();
  };
  for (int fetch = 0; fetch < 2; ++fetch) {
    EXPECT_EQ(loader.Fetch(*scene, AllAssets(*scene), cancel).code(), kRemoraCancelled);
  }
  EXPECT_EQ(received, 1);
}

TEST_F(BakedSceneTest, AFileThatLacksItsMeshesOrAnAssetSaysSo) {
  v1::PackedScene packed = Must(ReadPackedScene(*Must(CacheReader::Open(path_))));
  CacheWriter writer({});
  Must(writer.Commit(path_));
  EXPECT_THAT(Open().WaitForScene(0).status().message(), HasSubstr("--meshes"));

  packed.mutable_chunks()->RemoveLast();
  writer.SetAttachment(kPreviewAttachment, packed.SerializeAsString());
  Must(writer.Commit(path_));
  const auto scene = Must(Open().WaitForScene(0));
  EXPECT_EQ(AssetLoader(Open()).Fetch(*scene, AllAssets(*scene), IgnoreAsset).code(),
            kRemoraDataLoss);
}

TEST_F(BakedSceneTest, CCallerFetchesTheGeometry) {
  const RemoraClientOptions options{.baked_file = path_.c_str()};
  size_t triangles = 0;
  ASSERT_EQ(CountTrianglesFromC(&options, 0, &triangles), kRemoraOk) << remora_last_error();
  EXPECT_EQ(triangles, 2u);
}

TEST(ServedSceneTest, CCallerFetchesUndoesRedoesAndSaves) {
  const auto server = ServeScene(GlowingBox(10));
  const RemoraClientOptions options{.address = server->address().c_str()};
  size_t triangles = 0;
  ASSERT_EQ(CountTrianglesFromC(&options, kHangTimeoutS, &triangles), kRemoraOk)
      << remora_last_error();
  EXPECT_EQ(triangles, 12u);

  const TemporaryFolder folder;
  const std::string path = folder / "edits.json";
  size_t node_counts[3] = {};
  ASSERT_EQ(RemoveUndoAndRedoFromC(options.address, kHangTimeoutS, path.c_str(), node_counts),
            kRemoraOk)
      << remora_last_error();
  EXPECT_THAT(node_counts, ElementsAre(0, 1, 0));
  const v1::EditsFile saved = Must(ParseEditsFile(ReadFile(path)));
  ASSERT_EQ(saved.edits_size(), 1);
  EXPECT_EQ(saved.edits(0).remove_node().node().name(), "Box");
}

TEST(ServedSceneTest, AnUndoRestoresValuesAndKeepsTheFingerprintAndTheAssets) {
  const auto server = ServeScene(GlowingBox(10));
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  const auto first = Must(client.WaitForScene(kHangTimeoutS));
  EXPECT_EQ(client.WaitForScene(0, first.get()).status().code(), kRemoraDeadlineExceeded);

  const RemoraEdit dim{.kind = kRemoraSetMaterial, .name = "Glow", .fields = kRemoraFieldEmission};
  const EditReceipt dimmed = Must(client.ApplyUndoable({&dim, 1}, kHangTimeoutS));
  EXPECT_THAT(dimmed.ids, ElementsAre(first->materials[0].id));
  const auto second = Must(client.WaitForScene(kHangTimeoutS, first.get()));
  EXPECT_EQ(second->revision, dimmed.revision);
  EXPECT_EQ(second->materials[0].values.emission_nits.y, 0);

  const EditReceipt undone = Must(client.Undo(*dimmed.undo, kHangTimeoutS));
  const auto third = Must(client.WaitForScene(kHangTimeoutS, second.get()));
  EXPECT_EQ(third->revision, undone.revision);
  EXPECT_EQ(third->materials[0].values.emission_nits.y, 10);
  EXPECT_STREQ(third->fingerprint, first->fingerprint);
  EXPECT_STREQ(third->content->assets[0].id, first->content->assets[0].id);

  server->Stop();
  EXPECT_EQ(AssetLoader(client).Fetch(*third, AllAssets(*third), IgnoreAsset).code(),
            kRemoraUnavailable);
}

TEST(ServedSceneTest, WaitsFailAtOnceForWhatWillNeverCome) {
  const auto server = ServeScene(GlowingBox(10));
  const char* address = server->address().c_str();
  Client meter = Must(Client::Open({.address = address, .skip_scene = 1}));
  Must(meter.WaitForSource(kHangTimeoutS));
  EXPECT_GT(meter.state().cell_size_m, 0);
  Must(meter.SetSpots(std::vector{RemoraSpot{.normal = {0, 1, 0}}}));
  Must(meter.Wait(kHangTimeoutS));
  EXPECT_EQ(meter.scene(), nullptr);
  EXPECT_EQ(meter.WaitForScene(kHangTimeoutS).status().code(), kRemoraFailedPrecondition);

  const Client lost = Must(Client::Open({.address = address, .world = "mars"}));
  EXPECT_EQ(lost.WaitForSource(kHangTimeoutS).code(), kRemoraNotFound);
  EXPECT_EQ(lost.WaitForScene(kHangTimeoutS).status().code(), kRemoraNotFound);
}

template <typename T>
void PadWithOnes(google::protobuf::RepeatedField<T>& field, int size) {
  while (field.size() < size) field.Add(1);
}

v1::Asset TriangleAsset() {
  v1::Asset asset;
  for (const float x : {0.f, 0.f, 0.f, 1.f, 0.f, 0.f, 0.f, 2.f, 0.f}) {
    asset.mutable_geometry()->add_positions(x);
  }
  for (const int delta : {0, 1, 1}) asset.mutable_geometry()->add_index_deltas(delta);
  return asset;
}

TEST(AssetViewTest, RefusesWhatWouldReadOutOfBounds) {
  AssetArrays arrays;
  v1::Asset asset = TriangleAsset();
  PadWithOnes(*asset.mutable_geometry()->mutable_normals(), 8);
  EXPECT_EQ(Must(ViewAsset(asset, arrays)).geometry.normals, nullptr) << "too few";
  EXPECT_THAT(arrays.indices, ElementsAre(0, 1, 2));
  for (const int delta : {2, -2, std::numeric_limits<int>::max()}) {
    asset.mutable_geometry()->set_index_deltas(2, delta);
    EXPECT_THAT(std::string(ViewAsset(asset, arrays).status().message()), HasSubstr("indices"));
  }
  asset = TriangleAsset();
  asset.mutable_geometry()->set_positions(4, std::numeric_limits<float>::infinity());
  EXPECT_FALSE(ViewAsset(asset, arrays).ok());
  asset.mutable_panorama()->set_width(4);
  asset.mutable_panorama()->set_height(2);
  EXPECT_FALSE(ViewAsset(asset, arrays).ok());
  PadWithOnes(*asset.mutable_panorama()->mutable_texels(), 24);
  EXPECT_EQ(Must(ViewAsset(asset, arrays)).panorama.width, 4u);
}

TEST(AssetViewTest, GivesARigWithWeightsThatAddUpAndRefusesABrokenOne) {
  v1::Asset good = TriangleAsset();
  v1::Rig& rig = *good.mutable_geometry()->mutable_rig();
  rig.set_influences(2);
  PadWithOnes(*rig.mutable_joints(), 6);
  PadWithOnes(*rig.mutable_weights(), 6);
  rig.set_weights(1, 3);
  PadWithOnes(*rig.add_morph_targets()->mutable_values(), 9);
  AssetArrays arrays;
  EXPECT_EQ(Must(ViewAsset(TriangleAsset(), arrays)).geometry.rig, nullptr);
  const RemoraRig& view = *Must(ViewAsset(good, arrays)).geometry.rig;
  EXPECT_EQ(view.joints[5], 1);
  EXPECT_EQ(view.weights[1], 0.75f);
  ASSERT_EQ(view.morph_target_count, 1u);
  EXPECT_EQ(view.morph_targets[0][8], 1);
  EXPECT_EQ(view.bind_positions_m, nullptr);

  std::vector<v1::Rig> bad(7, rig);
  bad[0].set_influences(3);
  bad[1].set_joints(0, 65536);
  bad[2].set_weights(0, -1);
  bad[3].set_weights(2, 0);
  bad[3].set_weights(3, 0);
  bad[4].set_weights(0, NAN);
  bad[5].mutable_morph_targets(0)->mutable_values()->RemoveLast();
  bad[6].add_positions(1);
  for (const v1::Rig& broken : bad) {
    rig = broken;
    EXPECT_TRUE(absl::IsDataLoss(ViewAsset(good, arrays).status()));
  }
}

TEST(OwnedSceneTest, GivesNamesOwnersPosesAndTheSky) {
  const auto state = std::make_shared<v1::SceneState>();
  state->add_assets()->set_id("i");
  state->add_textures()->set_image("i");
  state->mutable_textures(0)->set_name("Brick");
  state->add_meshes()->set_id(7);
  state->add_nodes();
  v1::SceneNode& node = *state->add_nodes();
  node.set_mesh(0);
  node.set_owner("ada");
  PadWithOnes(*node.mutable_to_world(), 12);
  PadWithOnes(*node.mutable_joint_matrices(), 24);
  state->mutable_sky()->set_rotation_rad(2);
  state->mutable_sky()->mutable_physical()->set_on(true);
  state->mutable_sky()->mutable_physical()->set_haze(3);

  const OwnedScene owned(state);
  const RemoraScene& scene = owned.scene();
  ASSERT_EQ(owned.fault(), absl::OkStatus());
  ASSERT_EQ(scene.content->texture_count, 1u);
  EXPECT_STREQ(scene.content->textures[0].name, "Brick");
  EXPECT_EQ(scene.content->textures[0].image, 0u);
  EXPECT_EQ(scene.nodes[0].values.pose, nullptr);
  EXPECT_STREQ(scene.nodes[1].owner, "ada");
  EXPECT_EQ(scene.nodes[1].values.mesh_id, 7u);
  EXPECT_EQ(scene.nodes[1].values.pose->joint_count, 2u);
  EXPECT_EQ(scene.sky.rotation_rad, 2);
  EXPECT_EQ(scene.physical_sky.haze, 3);

  node.add_joint_matrices(1);
  EXPECT_TRUE(absl::IsDataLoss(OwnedScene(state).fault()));
}

TEST(OwnedSceneTest, ReportsDanglingReferencesAndLeavesThemOut) {
  v1::SceneState good;
  good.add_assets()->set_id("g");
  good.add_materials();
  good.add_meshes()->add_primitives()->set_geometry("g");
  good.add_nodes()->set_mesh(0);
  PadWithOnes(*good.mutable_nodes(0)->mutable_to_world(), 12);
  EXPECT_EQ(OwnedScene(std::make_shared<v1::SceneState>(good)).fault(), absl::OkStatus());

  std::vector<v1::SceneState> bad(5, good);
  bad[0].mutable_nodes(0)->set_mesh(1);
  bad[1].mutable_nodes(0)->mutable_to_world()->RemoveLast();
  bad[2].mutable_meshes(0)->mutable_primitives(0)->set_material(1);
  bad[3].mutable_meshes(0)->mutable_primitives(0)->set_geometry("other");
  bad[4].mutable_nodes(0)->set_placements("other");
  for (const v1::SceneState& state : bad) {
    const OwnedScene owned(std::make_shared<v1::SceneState>(state));
    EXPECT_TRUE(absl::IsDataLoss(owned.fault()));
    EXPECT_TRUE(owned.scene().nodes[0].mesh == REMORA_NO_INDEX ||
                owned.scene().content->meshes[0].primitive_count == 0);
  }
}

TEST(OwnedSceneTest, ReportsTexturesThatCannotBeRead) {
  std::vector<v1::SceneState> bad(3);
  for (v1::SceneState& state : bad) state.add_materials();
  bad[0].mutable_materials(0)->mutable_base_color_texture()->set_uv_set(2);
  bad[1].mutable_materials(0)->mutable_base_color_texture()->set_image("other");
  bad[2].mutable_sky()->set_panorama("other");
  for (const v1::SceneState& state : bad) {
    const OwnedScene owned(std::make_shared<v1::SceneState>(state));
    EXPECT_TRUE(absl::IsDataLoss(owned.fault()));
    const RemoraSceneContent& content = *owned.scene().content;
    EXPECT_LE(content.materials[0].base_color_texture.uv_set, 1u);
    EXPECT_EQ(content.materials[0].base_color_texture.image, REMORA_NO_INDEX);
    EXPECT_EQ(content.panorama, REMORA_NO_INDEX);
  }
}

}  // namespace
}  // namespace remora::test
