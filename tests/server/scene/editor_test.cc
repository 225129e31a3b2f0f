#include "server/scene/editor.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <map>
#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "proto/codec/compression.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/exporter.h"
#include "server/scene/images.h"
#include "server/scene/open_scene.h"
#include "server/scene/shapes.h"
#include "tests/support/paths.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

// Cart (1) carries Post (2), which carries the light Lamp (1). Two nodes are named Crate.
Scene CartScene() {
  Scene scene;
  const Primitive box = Box({0, 0, 0}, {1, 1, 1}, AddMaterial(scene, "Wood", glm::vec3(0.5f)));
  const uint32_t cart = AddObject(scene, "Cart", {box}, {.translation_m = {10, 0, 0}});
  const uint32_t post =
      AddObject(scene, "Post", {box}, {.translation_m = {1, 0, 0}, .shear = {0.5, 0, 0}}, cart);
  AddObject(scene, "Crate", {box});
  AddObject(scene, "Crate", {box}, {.translation_m = {0, 0, 5}});
  AddPointLight(scene, "Lamp", {}, 100).node = post;
  AddSun(scene, "Sun", {0, -1, 0}, 1000);
  Place(scene);
  return scene;
}

// Equal but for the order of things.
bool SameScene(const Scene& a, const Scene& b) {
  return std::ranges::is_permutation(a.nodes, b.nodes) &&
         std::ranges::is_permutation(a.instances, b.instances) && a.lights == b.lights &&
         a.hidden_lights == b.hidden_lights && a.materials == b.materials && a.sky == b.sky;
}

class EditorTest : public testing::Test {
 protected:
  // Takes edits in Protocol Buffers' text format, and returns the error's message if there is one.
  std::string Edit(const std::vector<std::string>& edits) {
    v1::EditBatch batch;
    for (const std::string& edit : edits) {
      EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(edit, batch.add_edits())) << edit;
    }
    return std::string(editor_.Apply(batch, &result_).message());
  }
  std::string Edit(const char* edit) { return Edit(std::vector<std::string>{edit}); }

  [[nodiscard]] const Scene& scene() const { return editor_.scene(); }

  SceneEditor editor_{CartScene()};
  v1::EditResult result_;
};

TEST_F(EditorTest, ALightMovesAndHidesWithItsNode) {
  ASSERT_EQ(Edit("set_node { node { name: 'Cart' } values { rotation { y: 3 w: 3 } } }"), "");
  EXPECT_LT(glm::distance(scene().lights[0].position_m, glm::dvec3(10, 0, -1)), 1e-12);
  EXPECT_LT(glm::distance(scene().lights[0].direction, glm::vec3(-1, 0, 0)), 1e-6);
  ASSERT_EQ(result_.applied().edits_size(), 2);
  EXPECT_NEAR(result_.applied().edits(1).set_light().values().position_m().z(), -1, 1e-12);
  EXPECT_EQ(editor_.NetEdits().edits_size(), 1);

  ASSERT_EQ(Edit("set_light { light { id: 1 } values { position_m { x: 3 y: 4 z: 5 } } }"), "");
  ASSERT_EQ(Edit("set_node { node { id: 1 } values { translation_m { x: 11 } } }"), "");
  EXPECT_LT(glm::distance(scene().lights[0].position_m, glm::dvec3(4, 4, 5)), 1e-12);

  ASSERT_EQ(Edit("set_node { node { id: 1 } values { hidden: true } }"), "");
  EXPECT_EQ(scene().instances.size(), 2);
  EXPECT_THAT(scene().lights, testing::ElementsAre(testing::Field(&Light::name, "Sun")));
}

TEST_F(EditorTest, ACopyTakesItsDescendantsAndSharesTheirMeshes) {
  ASSERT_EQ(Edit({"copy_node { node { name: 'Cart' } values { translation_m { x: 20 } } }",
                  "set_light { light { name: 'Lamp.001' } values { intensity: 7 } }",
                  "remove_node { node { name: 'Cart' } }"}),
            "");
  EXPECT_EQ(result_.ids(0), 1u << 30);
  EXPECT_EQ(scene().instances.size(), 4);
  EXPECT_EQ(scene().meshes, editor_.loaded().meshes);
  ASSERT_EQ(scene().lights.size(), 2);
  EXPECT_EQ(scene().lights[1].position_m, glm::dvec3(21, 0, 0));
  EXPECT_EQ(scene().lights[1].intensity, 7);
}

TEST_F(EditorTest, ChangesMaterialsAndTheSky) {
  ASSERT_EQ(
      Edit({"set_material { material { name: 'Wood' } base_color { r: 1 } emission_nits { g: 5 } }",
            "set_sky { radiance_nits { b: 9 } }"}),
      "");
  EXPECT_EQ(scene().materials[0].base_color, glm::vec4(1, 0, 0, 1));
  EXPECT_EQ(scene().materials[0].emission_nits, glm::vec3(0, 5, 0));
  EXPECT_EQ(scene().sky.radiance_nits, glm::vec3(0, 0, 9));
}

TEST_F(EditorTest, FindsATargetAfterAnExportRenumbersIt) {
  ASSERT_EQ(Edit("set_node { node { id: 4 name: 'Post' } }"), "");
  EXPECT_EQ(result_.ids(0), 2);
  ASSERT_EQ(Edit("set_node { node { id: 4 name: 'Crate' } }"), "");
  EXPECT_EQ(result_.ids(0), 4);
  ASSERT_EQ(Edit("remove_light { light { name: 'Post' } }"), "");  // By its node's name.
  EXPECT_EQ(result_.ids(0), 1);
}

TEST_F(EditorTest, ARefusedBatchSaysWhyAndChangesNothing) {
  const char* const cases[][2] = {
      {"set_light { light { name: 'lamb' } }",
       "no light is named \"lamb\"; did you mean \"Lamp\"?"},
      {"set_light { light { name: 'Chandelier' } }", "the scene has \"Lamp\", \"Sun\""},
      {"set_light { light { name: 'a\\nb' } }", "\"a\\nb\""},
      {"remove_node { node { name: 'Crate' } }",
       "2 nodes are named \"Crate\"; pick one by its id: 3, 4"},
      {"remove_node { node { id: 99 } }", "no node has the id 99"},
      {"remove_node {}", "needs an id or a name"},
      {"", "the edit is empty"},
      {"add_light { values { intensity: nan } }", "intensity must be finite"},
      {"add_light { values { intensity: -1 } }", "intensity can't be negative"},
      {"add_light { values { color { g: -0.1 } } }", "color can't be negative"},
      {"add_light { values { direction {} } }", "direction can't be zero"},
      {"add_light { values { inner_cone_rad: 1 } }", "can't exceed outer_cone_rad"},
      {"add_light { values { position_m { x: 1e10 } } }", "reaches further"},
      {"add_light { values { radius_m: -1 } }", "radius_m can't be negative"},
      {"add_light { values { width_m: nan } }", "width_m must be finite"},
      {"add_light { values { height_m: 1e7 } }", "height_m can't exceed"},
      {"add_light { values { angular_diameter_rad: 4 } }", "angular_diameter_rad can't exceed"},
      {"add_light { values { up {} } }", "up can't be zero"},
      {"add_light { id: 2 }", "the id 2 is taken"},
      {"set_node { node { id: 1 } values { translation_m { y: inf } } }",
       "translation_m must be finite"},
      {"set_node { node { id: 1 } values { rotation {} } }", "rotation can't be zero"},
      {"set_node { node { id: 1 } values { scale { x: 1e11 } } }", "reaches further"},
      {"set_material { material { id: 1 } base_color { r: 255 } }", "base_color can't exceed 1"},
      {"set_sky { radiance_nits { r: -1 } }", "radiance_nits can't be negative"},
      {"set_sky { panorama: true }", "--sky-panorama"},
  };
  for (const auto& [edit, message] : cases) {
    EXPECT_THAT(Edit(std::vector<std::string>{"set_sky { radiance_nits { r: 5 } }", edit}),
                HasSubstr(message));
    EXPECT_TRUE(SameScene(scene(), editor_.loaded())) << edit;
  }
}

TEST_F(EditorTest, ARectangleTurnsWithItsNodeAndAMutedLightKeepsItsValues) {
  ASSERT_EQ(Edit({"set_light { light { id: 1 } values { kind: LIGHT_KIND_RECTANGLE up { x: 2 } } }",
                  "set_node { node { id: 1 } values { rotation { z: 1 w: 1 } } }"}),
            "");
  EXPECT_LT(glm::distance(scene().lights[0].up, glm::vec3(0, 1, 0)), 1e-6);

  ASSERT_EQ(Edit("set_light { light { id: 1 } values { muted: true } }"), "");
  EXPECT_EQ(scene().lights.size(), 1);
  ASSERT_EQ(scene().hidden_lights.size(), 1);
  EXPECT_EQ(scene().hidden_lights[0].intensity, 100);
}

TEST_F(EditorTest, NoShadowReachesANodesDescendantsAndNoOthers) {
  ASSERT_EQ(Edit("set_node { node { name: 'Cart' } values { no_shadow: true } }"), "");
  for (const Instance& instance : scene().instances) {
    EXPECT_EQ(instance.no_shadow, instance.id >> 32 <= 2);
  }
}

TEST_F(EditorTest, NetEditsStayShortWhileADoorSwings) {
  for (int frame = 0; frame < 300; ++frame) {
    ASSERT_EQ(Edit({absl::StrFormat(
                        "set_node { node { id: 1 } values { rotation { y: %d w: 99 } } }", frame),
                    "add_light { name: 'Spark' }", "remove_light { light { name: 'Spark' } }"}),
              "");
  }
  EXPECT_EQ(editor_.NetEdits().edits_size(), 1);
}

std::string RandomEdit(const Scene& scene, std::mt19937& random) {
  const auto pick = [&](const auto& items) {
    return items.empty() ? 1 : items[random() % items.size()].id;
  };
  const uint32_t node = pick(scene.nodes);
  const uint32_t light = pick(random() % 4 == 0 ? scene.hidden_lights : scene.lights);
  const double x = static_cast<double>(random() % 100) / 37;
  const std::string edits[] = {
      absl::StrFormat(
          "set_node { node { id: %d } values { rotation { x: %f w: 1 } translation_m { z: %f } } }",
          node, x, x),
      absl::StrFormat("set_node { node { id: %d } values { scale { x: %d y: 1 z: -1 } } }", node,
                      random() % 3),
      absl::StrFormat("set_node { node { id: %d } values { hidden: %d } }", node, random() % 2),
      absl::StrFormat("copy_node { node { id: %d } }", node),
      absl::StrFormat("remove_node { node { id: %d } }", node),
      absl::StrFormat("add_node { id: %d name: 'Post' parent { id: %d } like { id: 2 } }",
                      random() % 5, node),
      absl::StrFormat("add_light { id: %d node { id: %d } values { position_m { y: %f } } }",
                      random() % 3, node, x),
      absl::StrFormat("add_light { values { kind: LIGHT_KIND_SPOT outer_cone_rad: %f } }", x / 2),
      absl::StrFormat(
          "set_light { light { id: %d } values { intensity: %f direction { x: 1 y: %f } } }", light,
          x, x),
      absl::StrFormat(
          "set_light { light { id: %d } values { kind: LIGHT_KIND_RECTANGLE width_m: %f "
          "up { x: %d y: 1 } muted: %d } }",
          light, x, random() % 2, random() % 2),
      absl::StrFormat("set_light { light { id: %d } values { radius_m: %f angular_diameter_rad: %f "
                      "height_m: %f no_shadow: %d } }",
                      light, x, x, x, random() % 2),
      absl::StrFormat("set_node { node { id: %d } values { no_shadow: %d } }", node, random() % 2),
      absl::StrFormat("remove_light { light { id: %d } }", light),
      absl::StrFormat("set_material { material { id: 1 } emission_nits { r: %f } }", x),
      absl::StrFormat("set_sky { radiance_nits { g: %f } }", x),
  };
  return edits[random() % std::size(edits)];
}

TEST_F(EditorTest, UndoAppliedAndTheEditsFileAllReplayExactly) {
  int applied = 0;
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    editor_ = SceneEditor(CartScene());
    for (int step = 0; step < 20; ++step) {
      SceneEditor follower = editor_;
      const Scene before = scene();
      if (!Edit(std::vector{RandomEdit(before, random), RandomEdit(before, random)}).empty())
        continue;
      ++applied;
      SCOPED_TRACE(result_.DebugString());
      ASSERT_EQ(follower.Apply(result_.applied()), absl::OkStatus());
      ASSERT_TRUE(SameScene(follower.scene(), scene()));
      ASSERT_EQ(follower.Apply(result_.undo()), absl::OkStatus());
      ASSERT_TRUE(SameScene(follower.scene(), before));
    }
    SceneEditor restarted(CartScene());
    ASSERT_EQ(ApplyJson(editor_.NetEditsJson(), restarted), absl::OkStatus());
    ASSERT_TRUE(SameScene(restarted.scene(), scene())) << editor_.NetEditsJson();
  }
  EXPECT_GT(applied, 300);
}

TEST(EditsFile, LoadsBesideTheSceneOrSaysWhyNot) {
  const TemporaryFolder folder;
  const auto open = [&](const std::string& text) {
    return OpenScene("", {.edits = folder.Write("a.json", text)});
  };
  const auto opened = open(
      "\xef\xbb\xbf{\"version\": 1,\r\n"
      R"("edits": [{"setLight": {"light": {"name": "Sun"}, "values": {"intensity": 5}}}]})");
  ASSERT_TRUE(opened.ok()) << opened.status();
  EXPECT_EQ(opened->editor.scene().lights[0].intensity, 5);

  const char* const cases[][2] = {
      {"", "a.json"},
      {R"({"version": 1, "edits": [{"setLi)", "not an edits file"},
      {"{\"version\": 1,\n\"edits\": [\n// The lamp.\n]}", "line 3, column 1"},
      {R"({"version": 1, "edits": [{"setSky": {"radianceNits": {"r": "n/a"}}}]})", "edits[0]."},
      {R"({"version": 1, "edits": [{"setSky": {"radianceNits": {"r": 1, "r": 2}}}]})", "twice"},
      {R"({"version": 1, "edits": [{"setSky": {}}, {"setSky": {}}], "edits": []})", "twice"},
      {R"({"edits": []})", "\"version\": 1 is missing"},
      {R"({"version": 2, "edits": [{"setFog": {}}]})", "has version 2"},
      {R"({"version": 1, "edits": [{"setSky": {"radiance": {}}}]})", "radiance"},
      {R"({"version": 1, "edits": [{"removeNode": {"node": {"name": "Dor"}}}]})", "\"Door\""}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(std::string(open(text).status().message()), HasSubstr(message));
  }
}

TEST(Fingerprint, FollowsTheLightAndNothingElse) {
  const auto changed = [](const auto& change) {
    Scene scene = CartScene();
    change(scene);
    return SceneEditor(scene).fingerprint() != SceneEditor(CartScene()).fingerprint();
  };
  EXPECT_FALSE(changed([](Scene& s) { AddCamera(s, "Camera", {0, 0, 0}, {1, 0, 0}); }));
  EXPECT_TRUE(changed([](Scene& s) { s.sky.radiance_nits.b = 1; }));
  EXPECT_TRUE(changed([](Scene& s) { s.lights[1].baked = true; }));
  EXPECT_TRUE(changed([](Scene& s) { s.materials[0].double_sided = true; }));
  EXPECT_TRUE(changed([](Scene& s) { s.nodes[3].transform.translation_m.x = 1e-3; }));
  EXPECT_TRUE(changed([](Scene& s) {
    s.meshes.Mutable(0) = std::make_shared<Mesh>(Mesh{{Box({0, 0, 0}, {1, 1, 2}, 0)}});
  }));
}

// Saved caches hold it, so a change here makes every one of them another scene's.
TEST(Fingerprint, StaysTheSameFromReleaseToRelease) {
  EXPECT_EQ(absl::BytesToHexString(SceneEditor(CartScene()).fingerprint()),
            "fe2b6db3d8a87c389f062ae3b1fda024");
  EXPECT_EQ(absl::BytesToHexString(OpenScene("").value().editor.fingerprint()),
            "2e3eb996b7ae4111c8dbb665375dede2");
}

TEST(Fingerprint, StaysTheSameForTheReferenceScenes) {
  for (const auto& [name, fingerprint] :
       {std::pair("cornell_sphere", "2a03d5c5cac7a16a18f324661e10af77"),
        std::pair("two_rooms", "97231d7d381c0874d7ad8868906f9824"),
        std::pair("sponza", "124c378d9f5f40d1e2a021edd1463cf1")}) {
    const auto path = ReferenceScene(name);
    if (!path) GTEST_SKIP() << "the reference scenes are not at hand";
    EXPECT_EQ(absl::BytesToHexString(OpenScene(*path).value().editor.fingerprint()), fingerprint);
  }
}

TEST(Exporter, SendsEachAssetOnceInChunksAndAnEditChangesNone) {
  Scene scene = CartScene();
  Image noise{640, 640, std::vector<uint8_t>(640 * 640 * 4)};
  std::ranges::generate(noise.rgba, std::mt19937());
  scene.images.push_back(std::make_shared<Image>(noise));
  scene.materials[0].normal_texture.image = 0;
  SceneEditor editor(scene);
  const SceneExporter exporter(editor);
  const v1::SceneState before = exporter.State(editor, 0);
  ASSERT_EQ(ApplyJson(R"({"version": 1, "edits": [{"copyNode": {"node": {"id": 1},
      "values": {"translationM": {"x": 30}}}}]})",
                      editor),
            absl::OkStatus());

  std::map<std::string, std::string> frames;
  const v1::PackedScene packed = exporter.PackAll(editor, 7).value();
  for (const v1::SceneChunk& chunk : packed.chunks()) {
    EXPECT_LE(chunk.data().size(), 1 << 20);
    frames[chunk.asset_id()] += chunk.data();
  }
  EXPECT_EQ(frames.size(), 3);  // The state, the box that four meshes have, and the image.
  EXPECT_EQ(packed.chunks_size(), 4);

  v1::SceneState state;
  ASSERT_TRUE(state.ParseFromString(Decompress(frames[""], 1 << 24).value()));
  EXPECT_EQ(state.revision(), 7);
  EXPECT_EQ(state.fingerprint(), before.fingerprint());
  EXPECT_EQ(state.meshes(0).DebugString(), before.meshes(0).DebugString());
  EXPECT_EQ(state.nodes(5).to_world(9), 31);
  EXPECT_EQ(state.high_m().x(), 32.5);
  EXPECT_EQ(state.edits_size(), 3);

  v1::Asset asset;
  ASSERT_TRUE(asset.ParseFromString(
      Decompress(frames[state.meshes(3).primitives(0).geometry()], 1 << 24).value()));
  std::vector<uint32_t> indices;
  for (const int delta : asset.geometry().index_deltas())
    indices.push_back((indices.empty() ? 0 : indices.back()) + delta);
  EXPECT_EQ(indices, scene.meshes[3]->primitives[0].indices);
  EXPECT_EQ(asset.geometry().positions_size(), 72);
  ASSERT_TRUE(asset.ParseFromString(
      Decompress(frames[state.materials(0).normal_texture().image()], 1 << 24).value()));
  EXPECT_TRUE(DecodeImage(asset.image().file()).value().rgba == noise.rgba);
  EXPECT_TRUE(absl::IsNotFound(exporter.PackAsset("none").status()));
}

}  // namespace
}  // namespace remora::test
