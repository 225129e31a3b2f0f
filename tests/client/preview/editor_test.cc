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

}  // namespace
}  // namespace remora::test
