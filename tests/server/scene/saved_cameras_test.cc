#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/camera_limits.h"
#include "server/scene/editor.h"
#include "server/scene/exporter.h"
#include "server/scene/replay.h"
#include "server/scene/shapes.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Scene SceneWithCamera(const std::string& name) {
  Scene scene;
  AddPointLight(scene, "Lamp", {}, static_cast<float>(name.size()));
  AddCamera(scene, name, {0, 0, 1}, {0, 0, 0}, 1);
  return scene;
}

std::string Saving(const std::string& name, int x = 0) {
  return absl::StrCat("edits { save_camera { name: '", name, "' position_m { x: ", x,
                      " } forward { x: 2 } vertical_fov_rad: 0.5 } }");
}

std::vector<std::string> CamerasOf(const SceneEditor& editor) {
  std::vector<std::string> cameras;
  for (const Camera& camera : editor.scene().cameras) {
    cameras.push_back(absl::StrCat(camera.name, " ", camera.position_m.x));
  }
  return cameras;
}

class SavedCamerasTest : public testing::Test {
 protected:
  std::string Edit(const std::string& text, const std::string& player = "") {
    v1::EditBatch batch;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &batch)) << text;
    EditContext context;
    context.actor.player = player;
    context.actor.lease = "a client";
    return editor_.Apply(batch, context, &result_).ToString();
  }
  void Undo() {
    ASSERT_EQ(editor_.Apply(v1::EditBatch(result_.undo()), &result_), absl::OkStatus());
  }

  SceneEditor editor_{SceneWithCamera("Own")};
  v1::EditResult result_;
};

TEST_F(SavedCamerasTest, EveryChangeCanBeUndone) {
  ASSERT_EQ(Edit(Saving("A", 1) + Saving("B", 2)), "OK");
  EXPECT_EQ(editor_.scene().cameras[1].forward, glm::vec3(1, 0, 0));
  ASSERT_EQ(Edit(Saving("A", 3)), "OK");
  EXPECT_THAT(CamerasOf(editor_), ElementsAre("Own 0", "A 3", "B 2"));
  Undo();
  ASSERT_EQ(Edit("edits { remove_camera { name: 'B' } }" + Saving("C", 4)), "OK");
  EXPECT_THAT(CamerasOf(editor_), ElementsAre("Own 0", "A 1", "C 4"));
  Undo();
  ASSERT_EQ(Edit("edits { reset {} }"), "OK");
  EXPECT_THAT(CamerasOf(editor_), ElementsAre("Own 0"));
  Undo();
  EXPECT_THAT(CamerasOf(editor_), ElementsAre("Own 0", "A 1", "B 2"));
}

TEST_F(SavedCamerasTest, RefusalsNameTheirCause) {
  const auto with = [&](const char* values) {
    return Edit(absl::StrCat("edits { save_camera { name: 'A' ", values, " } }"));
  };
  EXPECT_THAT(with("vertical_fov_rad: 1"), HasSubstr("forward can't be zero"));
  EXPECT_THAT(with("forward { x: 1 } vertical_fov_rad: 4"), HasSubstr("vertical_fov_rad"));
  EXPECT_THAT(with("forward { x: 1 } up { y: nan }"), HasSubstr("up must be finite"));
  EXPECT_THAT(with("position_m { x: 2e9 }"), HasSubstr("position_m can't exceed"));
  EXPECT_THAT(Edit(Saving("")), HasSubstr("needs a name"));
  EXPECT_THAT(Edit(Saving(std::string(1025, 'x'))), HasSubstr("1024 bytes"));
  EXPECT_THAT(Edit(Saving("Own")), HasSubstr("ALREADY_EXISTS"));
  EXPECT_THAT(Edit("edits { remove_camera { name: 'Own' } }"), HasSubstr("no saved camera"));
  EXPECT_THAT(Edit("edits { save_camera {} transient: true }"), HasSubstr("transient"));
  EXPECT_THAT(Edit(Saving("A"), "ada"), HasSubstr("PERMISSION_DENIED"));

  for (int i = 0; i < kMaxSavedCameras; ++i) ASSERT_EQ(Edit(Saving(absl::StrCat(i))), "OK");
  EXPECT_THAT(Edit(Saving("One more")), HasSubstr("256 saved cameras at most"));
  EXPECT_EQ(Edit(Saving("7", 1)), "OK");
  EXPECT_THAT(Edit("edits { remove_camera { name: '7' } }", "ada"), HasSubstr("PERMISSION_DENIED"));
}

TEST_F(SavedCamerasTest, NeitherACacheFileNorAReleasedLibraryMeetsTheirEdits) {
  const std::string unedited = editor_.NetEditsJson();
  ASSERT_EQ(Edit(Saving("A")), "OK");
  EXPECT_EQ(editor_.NetEditsJson(), unedited);
  const v1::SceneState state = SceneExporter(editor_).State(editor_, 1);
  EXPECT_EQ(state.edits_size(), 0);
  ASSERT_EQ(state.cameras_size(), 2);
  EXPECT_FALSE(state.cameras(0).saved());
  EXPECT_TRUE(state.cameras(1).saved());
}

TEST_F(SavedCamerasTest, ANewExportKeepsThemUnlessItTakesTheName) {
  ASSERT_EQ(Edit(Saving("A", 1) + Saving("B", 2)), "OK");
  SceneEditor next(SceneWithCamera("B"));
  EditContext context;
  const ReplayReport report = ReplayEdits(EditsToCarryOver(editor_, {}), next, context);
  EXPECT_THAT(CamerasOf(next), ElementsAre("B 0", "A 1"));
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("has a camera named \"B\"")));
}

}  // namespace
}  // namespace remora::test
