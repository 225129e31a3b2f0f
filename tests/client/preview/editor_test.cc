// The window's editor and scene follower against a server, with no window.
#include "client/preview/window/editor.h"

#include <gtest/gtest.h>

#include "client/preview/window/scene_follower.h"
#include "server/scene/shapes.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

using preview::Editor;

TEST(EditorTest, ADragIsOneStepAndTheFollowerKeepsItsGeometryThroughEdits) {
  Scene scene;
  AddObject(scene, "Crate", {Box(vec3(0), vec3(1), AddMaterial(scene, "Grey", vec3(0.5f)))});
  const TemporaryFolder folder;
  const auto server = ServerProcess::Start({WriteGlb(scene, folder / "crate.glb")});
  ASSERT_EQ(server.status(), absl::OkStatus());
  Result<Client> client = Client::Open({.address = (*server)->address().c_str()});
  ASSERT_TRUE(client.ok()) << client.status().message();
  Editor editor(*client);
  const preview::SceneFollower follower(*client);
  const auto after_the_edits = [&] {
    EXPECT_TRUE(WaitUntil([&] {
      const Editor::State state = editor.state();
      const auto latest = follower.latest().scene;
      return !state.busy && latest && latest->description->revision == state.revision;
    }));
    return follower.latest().scene;
  };
  const auto first = after_the_edits();

  editor.Submit({.kind = kRemoraAddLight,
                 .new_name = std::string("A name that ends with this call").c_str(),
                 .fields = kRemoraFieldIntensity,
                 .light = {.intensity = 1}},
                "Add", 1);
  editor.Submit({.kind = kRemoraCopyNode, .id = first->instances.at(0).node}, "Copy", 2);
  const auto added = after_the_edits();
  const std::vector<Editor::Outcome> outcomes = editor.TakeOutcomes();
  ASSERT_EQ(outcomes.size(), 2);
  ASSERT_EQ(added->lights.size(), first->lights.size() + 1);
  EXPECT_STREQ(preview::LightsOf(*added->description).back().name,
               "A name that ends with this call");
  EXPECT_EQ(added->instances.at(1).node, outcomes[1].new_node);
  EXPECT_EQ(added->instances.at(1).geometry, first->instances.at(0).geometry);

  for (const float intensity : {2.0f, 3.0f}) {
    editor.Submit({.kind = kRemoraSetLight,
                   .id = outcomes[0].new_light,
                   .fields = kRemoraFieldIntensity,
                   .light = {.intensity = intensity}},
                  "Drag", 3);
    EXPECT_EQ(after_the_edits()->lights.back().intensity.g, intensity);
  }
  editor.Undo();
  EXPECT_EQ(after_the_edits()->lights.back().intensity.g, 1);
  EXPECT_EQ(editor.state().undo, "Copy");
  editor.Redo();
  EXPECT_EQ(after_the_edits()->lights.back().intensity.g, 3);
}

class EditorSessionTest : public testing::Test {
 protected:
  void SetUp() override {
    Scene scene;
    AddObject(scene, "Crate", {Box(vec3(0), vec3(1), AddMaterial(scene, "Grey", vec3(0.5f)))});
    for (const char* name : {"A", "B", "C"}) AddPointLight(scene, name, {0, 2, 0}, 1);
    auto server = ServerProcess::Start({WriteGlb(scene, folder_ / "crate.glb")});
    ASSERT_EQ(server.status(), absl::OkStatus());
    server_ = *std::move(server);
    Result<Client> client = Client::Open({.address = server_->address().c_str()});
    ASSERT_TRUE(client.ok()) << client.status().message();
    client_ = *std::move(client);
    editor_.emplace(*client_);
  }

  // Once it has all the editor's edits. It lasts until the next call.
  const RemoraScene& Latest() {
    EXPECT_TRUE(WaitUntil([&] {
      const Editor::State state = editor_->state();
      const auto scene = client_->WaitForScene(kHangTimeoutS);
      if (scene.ok()) scene_ = *scene;
      return scene_ && !state.busy && scene_->revision >= state.revision;
    }));
    return *scene_;
  }

  std::string Shining() {
    std::string names;
    for (const RemoraSceneLight& light : preview::LightsOf(Latest())) {
      if (light.visible != 0) names += light.name;
    }
    return names;
  }

  const RemoraSceneLight* Named(std::string_view name) {
    return &*std::ranges::find(preview::LightsOf(*scene_), name, &RemoraSceneLight::name);
  }

  TemporaryFolder folder_;
  std::unique_ptr<ServerProcess> server_;
  std::optional<Client> client_;
  std::optional<Editor> editor_;
  std::shared_ptr<const RemoraScene> scene_;
};

TEST_F(EditorSessionTest, LeavingASoloRestoresWhatWasMutedEvenThroughUndo) {
  ASSERT_EQ(Shining(), "ABC");
  ToggleMute(*Named("B"), *editor_);
  ASSERT_EQ(Shining(), "AC");
  SetSolo(Named("A"), *scene_, *editor_);
  ASSERT_EQ(Shining(), "A");
  SetSolo(Named("B"), *scene_, *editor_);
  ASSERT_EQ(Shining(), "B");
  SetSolo(nullptr, *scene_, *editor_);
  ASSERT_EQ(Shining(), "AC");
  EXPECT_EQ(editor_->state().solo, nullptr);

  editor_->Undo();
  editor_->Undo();
  ASSERT_EQ(Shining(), "A");
  ASSERT_NE(editor_->state().solo, nullptr);
  EXPECT_EQ(editor_->state().solo->name, "A");
  editor_->Redo();
  ASSERT_EQ(Shining(), "B");
  SetSolo(nullptr, *scene_, *editor_);
  EXPECT_EQ(Shining(), "AC");
}

TEST_F(EditorSessionTest, ASavedCameraIsUndoneAndGoesIntoAnEditsFile) {
  const RemoraSceneCamera camera{"Hero", {1, 2, 3}, {0, 0, -1}, {0, 1, 0}, 0.5f};
  editor_->Submit({.kind = kRemoraSaveCamera, .camera = &camera}, "Save");
  editor_->Submit({.kind = kRemoraRemoveCamera, .name = std::string("Hero").c_str()}, "Remove");
  EXPECT_EQ(Latest().camera_count, 0);
  editor_->Undo();
  ASSERT_EQ(Latest().camera_count, 1);
  EXPECT_EQ(scene_->cameras[0].saved, 1);

  const std::string edits = folder_ / "edits.json";
  ASSERT_TRUE(SaveEdits(*scene_, edits.c_str()).ok());
  const Outcome again =
      RunProgram({"remora", "edit", server_->address(), "--reset", "--file", edits});
  ASSERT_EQ(again.status, 0) << again.err;
  const uint64_t revision = scene_->revision;
  ASSERT_TRUE(WaitUntil([&] { return Latest().revision > revision; }));
  const std::vector<preview::Camera> cameras = preview::CamerasOf(*scene_);
  EXPECT_EQ(cameras.at(0).name, "Overview");
  EXPECT_EQ(cameras.at(1), (preview::Camera{"Hero", {1, 2, 3}, {0, 0, -1}, {0, 1, 0}, 0.5}));
}

}  // namespace
}  // namespace remora::test
