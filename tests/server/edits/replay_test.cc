// Saved edits against another export of their scene.
#include "server/scene/replay.h"

#include <google/protobuf/text_format.h>

#include "server/scene/indexed_scene.h"
#include "server/scene/open_scene.h"
#include "server/scene/originals.h"
#include "server/scene/placement.h"
#include "server/scene/shapes.h"
#include "tests/server/scene/game_scene.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Boxes with these names, each at that many metres along x, and a light "Lamp".
SceneEditor Export(const std::vector<std::pair<std::string, double>>& nodes, float candela = 100) {
  Scene scene;
  const Primitive box = Box({0, 0, 0}, {1, 1, 1}, AddMaterial(scene, "Wood", glm::vec3(0.5f)));
  for (const auto& [name, x] : nodes) AddObject(scene, name, {box}, {.translation_m = {x, 0, 0}});
  AddPointLight(scene, "Lamp", {}, candela);
  Place(scene);
  return SceneEditor(scene);
}

void Apply(SceneEditor& editor, const std::string& edits) {
  v1::EditBatch batch;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString("edits [" + edits + "]", &batch));
  ASSERT_EQ(editor.Apply(batch), absl::OkStatus());
}

// A world, through one export after another.
struct Carried {
  void To(SceneEditor next) {
    EditContext context;
    report = ReplayEdits(EditsToCarryOver(editor, report), next, context);
    editor = next;
  }

  [[nodiscard]] std::vector<std::string> Hidden() const {
    std::vector<std::string> found;
    for (const Node& node : editor.scene().nodes) {
      if (node.hidden)
        found.push_back(absl::StrCat(node.name, "@", node.transform.translation_m.x));
    }
    return found;
  }

  SceneEditor editor;
  ReplayReport report;
};

constexpr const char* kHideSecond = "{ set_node { node { id: 2 } values { hidden: true } } }";

TEST(Replay, AnEditFollowsItsNameAndWaitsWhileThatIsGone) {
  Carried world{Export({{"Door", 0}, {"Chair", 1}})};
  Apply(world.editor, kHideSecond);
  Apply(world.editor, R"({ add_light { name: 'Torch' node { name: 'Chair' } } },
                         { add_node { name: 'Chair' } },
                         { set_light { light { name: 'Lamp' } values { intensity: 7 } } })");
  world.To(Export({{"Chair", 1}, {"Table", 2}, {"Door", 0}}));
  EXPECT_THAT(world.Hidden(), ElementsAre("Chair@1"));
  EXPECT_THAT(world.report.notes, IsEmpty());

  // Neither the node that has its id nor the added one that has its name takes the edit.
  world.To(Export({{"Table", 2}, {"Door", 0}}));
  EXPECT_THAT(world.Hidden(), IsEmpty());
  EXPECT_THAT(world.report.notes,
              ElementsAre(AllOf(HasSubstr("set_node"), HasSubstr("no node \"Chair\"")),
                          AllOf(HasSubstr("Torch"), HasSubstr("no node \"Chair\""))));
  EXPECT_EQ(world.editor.scene().lights.size(), 1u);
  EXPECT_EQ(world.editor.scene().lights[0].intensity, 7);

  world.To(Export({{"Door", 0}}));
  EXPECT_EQ(world.report.skipped_count, 2u);
  world.To(Export({{"Door", 0}, {"Table", 2}, {"Chair", 4}}));
  EXPECT_THAT(world.Hidden(), ElementsAre("Chair@4"));
  EXPECT_EQ(world.editor.indexed().lights.CarriedBy(3).size(), 1u);
  EXPECT_EQ(world.report.skipped_count, 0u);
}

TEST(Replay, NamesakesAndUnnamedThingsAreToldApart) {
  for (const std::string name : {"Crate", ""}) {
    SCOPED_TRACE(name);
    const auto hidden_in = [&](const std::vector<std::pair<std::string, double>>& nodes) {
      Carried world{Export({{name, 1}, {name, 2}, {name, 3}})};
      Apply(world.editor, kHideSecond);
      world.To(Export(nodes));
      EXPECT_EQ(world.report.skipped_count + world.Hidden().size(), 1u);
      return world.Hidden();
    };
    EXPECT_THAT(hidden_in({{"Door", 0}, {name, 1}, {name, 2}, {name, 3}}),
                ElementsAre(name + "@2"));
    EXPECT_THAT(hidden_in({{name, 2}, {name, 3}, {name, 1}}), ElementsAre(name + "@2"));
    EXPECT_THAT(hidden_in({{name, 0}, {name, 1}, {name, 2}, {name, 3}}), ElementsAre(name + "@2"));
    EXPECT_THAT(hidden_in({{"Door", 0}, {name, 1}, {name, 5}, {name, 3}}),
                ElementsAre(name + "@5"));
    EXPECT_THAT(hidden_in({{name, 1}, {name, 3}}), IsEmpty());
    EXPECT_THAT(hidden_in({{name, 1}, {name, 3}, {name, 4}}), IsEmpty());
    EXPECT_THAT(hidden_in({{name, 3}}), IsEmpty());
  }
}

TEST(Replay, AnEditThatOverridesAChangedValueSaysSo) {
  Carried world{Export({{"Door", 1}})};
  Apply(world.editor, R"({ set_light { light { name: 'Lamp' } values { intensity: 7 } } },
                         { set_node { node { name: 'Door' } values { hidden: true } } })");
  world.To(Export({{"Door", 2}}, 250));
  EXPECT_THAT(world.report.notes,
              ElementsAre(AllOf(HasSubstr("intensity of light \"Lamp\""), HasSubstr("stays 7"),
                                HasSubstr("100 to 250"))));
  EXPECT_EQ(world.editor.scene().lights[0].intensity, 7);
  EXPECT_THAT(world.Hidden(), ElementsAre("Door@2"));
}

TEST(Replay, AnEditOutlastsAnExportThatHasItsValue) {
  Carried world{Export({})};
  const auto set = [&](int candela) {
    Apply(world.editor,
          absl::StrCat("{ set_light { light { id: 1 } values { intensity: ", candela, "}}}"));
  };
  const auto intensity_in = [&](float candela) {
    world.To(Export({}, candela));
    EXPECT_EQ(world.report.skipped_count, 0u);
    return world.editor.scene().lights[0].intensity;
  };
  set(7);
  EXPECT_EQ(intensity_in(7), 7);
  EXPECT_THAT(world.report.notes, IsEmpty());
  EXPECT_EQ(intensity_in(7), 7);
  EXPECT_EQ(intensity_in(100), 7);
  EXPECT_EQ(intensity_in(7), 7);
  set(3);
  EXPECT_EQ(intensity_in(3), 3);
  EXPECT_EQ(intensity_in(9), 3);
  EXPECT_THAT(world.report.notes, ElementsAre(HasSubstr("overrides")));
  set(9);
  EXPECT_EQ(intensity_in(100), 100);
}

TEST(Replay, AnEditThatWasUndoneLeavesTheExportsValue) {
  SceneEditor editor = Export({{"Door", 1}});
  SavedEdits saved;
  for (const char* x : {"5", "1"}) {
    const SceneEditor before = editor;
    Apply(editor,
          absl::StrCat("{ set_node { node { id: 1 } values { translation_m { x: ", x, "}}}}"));
    saved.records.push_back(Originals(editor).Record(editor.EditsSince(before).edits()));
  }
  SceneEditor next = Export({{"Table", 0}, {"Door", 2}});
  EditContext context;
  EXPECT_THAT(ReplayEdits(saved, next, context).notes, IsEmpty());
  EXPECT_EQ(next.NetEdits().edits_size(), 0);
}

TEST(Replay, AnAddedThingGivesUpAnIdThatTheExportHasTaken) {
  Carried world{Export({{"Door", 0}})};
  Apply(world.editor, R"({ add_node { id: 2 name: 'Cart' values { hidden: true } } },
                         { add_light { name: 'Torch' node { id: 2 } } })");
  world.To(Export({{"Door", 0}, {"Table", 1}}));
  EXPECT_THAT(world.Hidden(), ElementsAre("Cart@0"));
  EXPECT_EQ(world.editor.scene().hidden_lights.size(), 1u);
}

TEST(Replay, AMeshThatIsGoneDoesNotHoldBackTheNodesOtherValues) {
  Carried world{Export({{"Table", 0}, {"Door", 1}})};
  Apply(world.editor, "{ set_node { node { id: 2 } values { hidden: true mesh { id: 1 } } } }");
  world.To(Export({{"Door", 1}}));
  EXPECT_THAT(world.Hidden(), ElementsAre("Door@1"));
  EXPECT_THAT(world.report.notes, ElementsAre(HasSubstr("no mesh \"Table\"")));
}

TEST(Replay, ASkippedEditNeverTakesBackANewerOne) {
  Carried world{Export({{"Table", 0}, {"Door", 1}, {"Chair", 0}})};
  Apply(world.editor, "{ set_node { node { id: 2 } values { mesh { id: 1 } } } }");
  const SceneEditor without_table = Export({{"Door", 2}, {"Chair", 0}});
  world.To(without_table);
  Apply(world.editor, "{ set_node { node { id: 1 } values { translation_m { x: 1 } } } }");
  world.To(without_table);
  EXPECT_EQ(world.editor.scene().nodes[0].transform.translation_m.x, 1);
  EXPECT_EQ(world.report.skipped_count, 1u);

  Apply(world.editor, "{ set_node { node { id: 1 } values { mesh { name: 'Chair' } } } }");
  world.To(Export({{"Table", 0}, {"Door", 2}, {"Chair", 0}}));
  EXPECT_EQ(world.editor.scene().nodes[1].transform.translation_m.x, 1);
  EXPECT_EQ(world.editor.scene().nodes[1].mesh, 2);
  EXPECT_THAT(world.report.notes, IsEmpty());
}

TEST(Replay, TwinsInOnePlaceAreToldByTheirMeshes) {
  const auto twins = [](const std::vector<float>& sizes_m) {
    Scene scene;
    const int wood = AddMaterial(scene, "Wood", glm::vec3(0.5f));
    for (const float size_m : sizes_m) AddObject(scene, "", {Box({}, glm::vec3(size_m), wood)});
    return SceneEditor(scene);
  };
  Carried world{twins({1, 2})};
  Apply(world.editor, kHideSecond);
  world.To(twins({2, 1}));
  EXPECT_TRUE(world.editor.scene().nodes[0].hidden);
  world.To(twins({1}));
  EXPECT_THAT(world.Hidden(), IsEmpty());
}

TEST(Replay, ASavedEditsFileSkipsWhatIsGoneAndATypedOneIsAnError) {
  const TemporaryFolder folder;
  const auto apply = [&](const std::string& json, SceneEditor& editor) {
    return EditsFlag::Read(folder.Write("edits.json", json)).value().ApplyTo(editor);
  };
  SceneEditor saved = Export({{"Door", 0}, {"Chair", 1}});
  Apply(saved, absl::StrCat(kHideSecond, ", { add_light { name: 'Torch' } }"));
  SceneEditor next = Export({{"Door", 0}, {"Table", 1}});
  EXPECT_THAT(
      apply(R"({"version": 1, "edits": [{"removeNode": {"node": {"name": "Chair"}}}]})", next)
          .status(),
      Fails(absl::StatusCode::kNotFound, "Chair"));
  EXPECT_THAT(apply(saved.NetEditsJson(), next).value().notes, ElementsAre(HasSubstr("Chair")));
  EXPECT_EQ(next.scene().lights.size(), 2u);
}

using ReplayTest = GameSceneTest;

TEST_F(ReplayTest, ATextureIsFoundThoughANewNormalMapRenumbersIt) {
  const auto textured = [](bool has_normal_map) {
    Scene scene;
    Material& wood = scene.materials[AddMaterial(scene, "Wood", glm::vec3(0.5f))];
    if (has_normal_map) {
      wood.normal_texture.image = 0;
      scene.images.push_back(std::make_shared<Image>(Image{1, 1, {1, 1, 1, 1}}));
    }
    wood.base_color_texture.image = static_cast<int>(scene.images.size());
    scene.images.push_back(std::make_shared<Image>(Image{1, 1, {2, 2, 2, 2}}));
    return SceneEditor(scene);
  };
  editor_ = textured(false);
  ASSERT_EQ(Edit("{ set_texture { texture { id: 1 } image: $image } }"), absl::OkStatus());
  Carried world{editor_};
  world.To(textured(true));
  EXPECT_EQ(world.editor.scene().images[0]->rgba[0], 1);
  EXPECT_EQ(world.editor.scene().images[1]->rgba[0], 'a');
}

// To an earlier release, which saved the edits, the same file had no gloss.
TEST_F(ReplayTest, UnnamedThingsAreFoundThoughTheyGainGloss) {
  Scene scene;
  for (int twin = 0; twin < 2; ++twin) {
    scene.images.push_back(std::make_shared<Image>(Image{1, 1, {2, 2, 2, 2}}));
  }
  AddMaterial(scene, "", glm::vec3(0.1f));
  AddMaterial(scene, "", glm::vec3(0.2f));
  Material& wood = scene.materials[AddMaterial(scene, "Wood", glm::vec3(0.5f))];
  wood.base_color_texture.image = 0;
  wood.emission_texture.image = 1;
  editor_ = SceneEditor(scene);
  ASSERT_EQ(Edit(R"({ set_texture { texture { id: 2 } image: $image } },
                    { set_material { material { id: 2 } alpha: 0.5 } })"),
            absl::OkStatus());

  scene.images.push_back(std::make_shared<Image>(Image{1, 1, {3, 3, 3, 3}}));
  scene.materials[0].metallic_roughness_texture.image = 1;
  scene.materials[1].metallic_roughness_texture.image = 2;
  scene.materials[0].roughness = scene.materials[1].roughness = 0.5f;
  scene.sky.radiance_nits = glm::vec3(1);  // A new export.
  Carried world{editor_};
  world.To(SceneEditor(scene));
  EXPECT_EQ(world.report.skipped_count, 0u);
  EXPECT_EQ(world.editor.scene().images[1]->rgba[0], 'a');
  EXPECT_EQ(world.editor.scene().materials[1].base_color.a, 0.5f);
}

TEST_F(ReplayTest, OfSkippedTransientThingsOnlyWhatLastsIsKept) {
  ASSERT_EQ(Edit(R"(
      { transient: true add_mesh { name: 'Hat' parts { geometry: $quad material { id: 1 } } } },
      { transient: true add_node { name: 'Ghost' parent { name: 'Wall' } } },
      { add_node { name: 'Statue' values { mesh { name: 'Hat' } } } })"),
            absl::OkStatus());
  Carried world{editor_};
  world.To(SceneEditor(Scene()));
  world.To(editor_.WithoutEdits());
  EXPECT_EQ(Describe(world.editor), Describe(editor_.WithoutTransients()));
}

TEST_F(ReplayTest, AnyEditsComeBackWholeFromASceneThatHasNoneOfTheirTargets) {
  const SceneEditor loaded = editor_;
  uint64_t skipped = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    editor_ = loaded;
    for (int step = 0; step < 30; ++step) Edit(RandomEdit(random)).IgnoreError();
    Carried world{editor_};
    world.To(SceneEditor(Scene()));
    skipped += world.report.skipped_count;
    world.To(loaded);
    ASSERT_EQ(world.report.skipped_count, 0u);
    ASSERT_EQ(Describe(world.editor), Describe(editor_));
  }
  EXPECT_GT(skipped, 200u);
}

TEST(Replay, SaysWhenAnAddedLightHasGoneIntoTheScene) {
  Carried world{SceneEditor(Scene())};
  Apply(world.editor, "{add_light {name: 'Lamp'}}");
  world.To(Export({}));
  EXPECT_THAT(world.report.notes, ElementsAre(AllOf(HasSubstr("both shine"), HasSubstr("Lamp"))));
}

}  // namespace
}  // namespace remora::test
