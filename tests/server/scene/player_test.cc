// What a player's edits may and may not do.
#include <map>

#include "absl/strings/str_cat.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/replay.h"
#include "tests/server/scene/game_scene.h"

namespace remora::test {
namespace {

using absl::StatusCode;
using PlayerTest = GameSceneTest;

constexpr char kBuildHut[] = R"(
    { add_material { name: 'Mud' } },
    { add_mesh { name: 'Hut' parts { geometry: $quad material { name: 'Mud' } } } },
    { add_node { name: 'Hut' values { mesh { name: 'Hut' } } } },
    { add_light { name: 'Fire' node { name: 'Hut' } values { intensity: 5 } } })";

auto IsDenied() { return Fails(StatusCode::kPermissionDenied, ""); }

// The things of `before` that `after` has changed or lost, and that are not the player's.
std::vector<std::string> Trespasses(const IndexedScene& before, const IndexedScene& after,
                                    const std::string& player) {
  std::vector<std::string> found;
  const auto check = [&](Thing thing, const auto& is_same) {
    if (before.rights.Of(thing).owner == player) return;
    if (after.NameOf(thing) != nullptr && after.rights.Of(thing) == before.rights.Of(thing) &&
        is_same()) {
      return;
    }
    found.push_back(absl::StrCat(KindName(thing.kind), " ", thing.id));
  };
  for (const Node& node : before.nodes.items()) {
    check({ThingKind::kNode, node.id}, [&] {
      return after.nodes.ById(node.id) == node &&
             VerticesOf(after.scene, node.id) == VerticesOf(before.scene, node.id);
    });
  }
  for (const Light& light : before.lights.items()) {
    check({ThingKind::kLight, light.id}, [&] { return after.lights.ById(light.id) == light; });
  }
  const auto check_shelf = [&](ThingKind kind, auto array) {
    for (const Content& item : before.ShelfOf(kind).catalog.items()) {
      check({kind, item.id},
            [&] { return (after.scene.*array)[item.index] == (before.scene.*array)[item.index]; });
    }
  };
  check_shelf(ThingKind::kMaterial, &Scene::materials);
  check_shelf(ThingKind::kMesh, &Scene::meshes);
  check_shelf(ThingKind::kTexture, &Scene::images);
  if (after.scene.sky != before.scene.sky) found.emplace_back("the sky");
  return found;
}

TEST_F(PlayerTest, NoEditChangesOrRemovesWhatIsAnothers) {
  const SceneEditor loaded = editor_;
  std::map<StatusCode, int> outcomes;
  for (int seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    editor_ = loaded;
    ASSERT_EQ(Edit("{ add_model { model: $model } }, { add_texture { image: $image } }"),
              absl::OkStatus());
    for (int step = 0; step < 120; ++step) {
      const std::string player = random() % 2 == 0 ? "ada" : "bob";
      const std::string edit = RandomEdit(random);
      const SceneEditor before = editor_;
      const absl::Status status = Edit(edit, player);
      ++outcomes[status.code()];
      ASSERT_THAT(Trespasses(before.indexed(), editor_.indexed(), player), testing::IsEmpty())
          << player << ": " << edit;
      // An owner may grant, but this test is of players who have no grants.
      if (edit.find("set_access") != std::string::npos) editor_ = before;
    }
  }
  EXPECT_GT(outcomes[StatusCode::kOk], 800);
  EXPECT_GT(outcomes[StatusCode::kPermissionDenied], 800);
}

TEST_F(PlayerTest, AGrantCoversWhatIsBelowANodeAndNoMore) {
  const auto grant = [&](const char* player, const char* access) {
    return Edit(absl::StrCat("{ set_access { target { name: 'Figure' } player: '", player,
                             "' access: ACCESS_", access, " } }"));
  };
  constexpr char kWave[] = "{ set_node { node { name: 'Arm' } values { hidden: true } } }";
  constexpr char kRemove[] = "{ remove_node { node { name: 'Figure' } } }";
  EXPECT_THAT(Edit(kWave, "ada"), Fails(StatusCode::kPermissionDenied, "node 3 \"Arm\""));
  ASSERT_EQ(grant("*", "CHANGE"), absl::OkStatus());
  EXPECT_EQ(Edit(kWave, "ada"), absl::OkStatus());
  EXPECT_THAT(Edit(kRemove, "ada"), IsDenied());
  EXPECT_THAT(
      Edit("{ set_access { target { id: 1 } player: 'ada' access: ACCESS_REMOVE } }", "ada"),
      IsDenied());

  ASSERT_EQ(Edit("{ add_node { name: 'Hat' parent { name: 'Arm' } } }", "bob"), absl::OkStatus());
  ASSERT_EQ(grant("ada", "REMOVE"), absl::OkStatus());
  EXPECT_THAT(Edit(kRemove, "ada"), Fails(StatusCode::kPermissionDenied, "\"Hat\""));
  ASSERT_EQ(
      Edit("{ set_access { target { name: 'Hat' } player: 'ada' access: ACCESS_REMOVE } }", "bob"),
      absl::OkStatus());
  EXPECT_THAT(Edit(kRemove, "bob"), IsDenied());
  EXPECT_EQ(Edit(kRemove, "ada"), absl::OkStatus());
}

TEST_F(PlayerTest, CannotTakeTheIdOfAnothersThing) {
  ASSERT_EQ(Edit("{ add_node { id: 1073741830 } }, { remove_node { node { id: 1073741830 } } }"),
            absl::OkStatus());
  EXPECT_THAT(Edit("{ add_node { id: 1073741830 } }", "ada"), IsDenied());
  EXPECT_THAT(Edit("{ add_node { id: 77 } }", "ada"), IsDenied());
}

TEST_F(PlayerTest, CannotHoldAnothersNodeInPlace) {
  EXPECT_THAT(
      Edit("{ add_node { skin { joints: 5 inverse_binds: [1,0,0,0,1,0,0,0,1,0,0,0] } } }", "ada"),
      IsDenied());
  ASSERT_EQ(Edit("{ set_access { target { id: 5 } player: '*' access: ACCESS_CHANGE } }"),
            absl::OkStatus());
  ASSERT_EQ(Edit(R"({ add_node { name: 'Far' parent { id: 5 } like { id: 5 }
                                 values { translation_m { x: 999999990 } } } },
                    { add_light { node { name: 'Far' } } })",
                 "ada"),
            absl::OkStatus());
  const std::string near = Describe(editor_);
  ASSERT_EQ(Edit("{ set_transforms { nodes: 5 translations_m: [100, 0, 0] } }", "bob"),
            absl::OkStatus());
  EXPECT_EQ(editor_.scene().instances.size(), 2u);
  EXPECT_EQ(editor_.scene().lights.size(), 1u);
  SceneEditor restarted(FigureScene());
  ASSERT_EQ(ApplyJson(editor_.NetEditsJson(), restarted), absl::OkStatus());
  EXPECT_EQ(Describe(restarted), Describe(editor_));
  ASSERT_EQ(Edit("{ set_transforms { nodes: 5 translations_m: [0, 0, 0] } }"), absl::OkStatus());
  EXPECT_EQ(Describe(editor_), near);
}

TEST_F(PlayerTest, CannotSpoilTheSavedEditsWithAHiddenLight) {
  ASSERT_EQ(Edit(R"({ add_node { name: 'Shy' values { hidden: true } } },
      { add_light { name: 'Far' node { name: 'Shy' } values { position_m { x: 1e50 } } } },
      { set_node { node { name: 'Shy' } values { scale { x: 10 y: 10 z: 10 } } } })",
                 "ada"),
            absl::OkStatus());
  SceneEditor fresh(FigureScene());
  EXPECT_EQ(ApplyJson(editor_.NetEditsJson(), fresh), absl::OkStatus());
  EXPECT_THAT(Edit(R"({ set_node { node { name: 'Shy' } values { scale { x: 0.1 y: 1 z: 1 } } } },
      { set_light { light { name: 'Far' } values { position_m { x: 1e50 } } } })",
                   "ada"),
              Fails(StatusCode::kInvalidArgument, "on the node"));
}

TEST_F(PlayerTest, ANewExportKeepsGrantsOnTheFilesOwnNode) {
  ASSERT_EQ(Edit("{ set_access { target { name: 'Wall' } player: 'bob' access: ACCESS_CHANGE } }"),
            absl::OkStatus());
  ASSERT_EQ(Edit("{ add_node { name: 'Wall' } }", "ada"), absl::OkStatus());
  const uint32_t adas = result_.ids(0);
  Scene renumbered;
  renumbered.nodes.push_back({.id = 9, .name = "Wall"});
  SceneEditor pushed(renumbered);
  EditContext context;
  EXPECT_THAT(ReplayEdits(EditsToCarryOver(editor_, {}), pushed, context).notes,
              testing::IsEmpty());
  pushed.TakeOverLeases(editor_);
  EXPECT_THAT(pushed.indexed().rights.Of({ThingKind::kNode, 9}).grants, testing::SizeIs(1));
  EXPECT_EQ(pushed.indexed().rights.Of({ThingKind::kNode, adas}), (Rights{"ada", "", {}}));
}

TEST_F(PlayerTest, AGrantIsNoWayRoundAQuota) {
  quota_ = {.triangles = 3, .brightness = 10};
  ASSERT_EQ(Edit("{ set_access { target { id: 5 } player: 'ada' access: ACCESS_CHANGE } }"),
            absl::OkStatus());
  const auto set_lamp = [&](const std::string& values) {
    return Edit("{ set_light { light { id: 5 } values {" + values + "} } }", "ada");
  };
  EXPECT_EQ(set_lamp("intensity: 90"), absl::OkStatus());
  EXPECT_THAT(set_lamp("intensity: 1e14"), Fails(StatusCode::kResourceExhausted, "candela"));
  EXPECT_THAT(set_lamp("kind: LIGHT_KIND_DIRECTIONAL"), IsDenied());

  ASSERT_EQ(Edit(absl::StrCat(kBuildHut, R"(, { add_node { name: 'Plot' } },
      { set_access { target { name: 'Plot' } player: 'ada' access: ACCESS_CHANGE } })"),
                 "bob"),
            absl::OkStatus());
  EXPECT_THAT(Edit("{ set_node { node { name: 'Plot' } values { mesh { id: 2 } } } }", "ada"),
              Fails(StatusCode::kResourceExhausted, "4 triangles on nodes"));
}

TEST_F(PlayerTest, TransientContentThatAnotherUsesGoesWithTheLastUser) {
  const std::string before = Describe(editor_);
  ASSERT_EQ(Edit(R"({ transient: true
      add_mesh { name: 'Flag' parts { geometry: $quad material { id: 1 } } } })"),
            absl::OkStatus());
  ASSERT_EQ(Edit("{ add_node { values { mesh { name: 'Flag' } } } transient: true }", "ada"),
            absl::OkStatus());
  for (const std::string gone : {"client of ", "client of ada"}) {
    EXPECT_NE(Describe(editor_), before);
    editor_.Vanish([&](const std::string& lease) { return lease == gone; });
  }
  EXPECT_EQ(Describe(editor_), before);
}

TEST_F(PlayerTest, EachMeansItsOwnByANameAndCanUndoItsOwn) {
  ASSERT_EQ(Edit(kBuildHut, "ada"), absl::OkStatus());
  ASSERT_EQ(Edit(kBuildHut, "bob"), absl::OkStatus());
  const uint32_t bobs = result_.ids(2);
  const std::string built = Describe(editor_);
  ASSERT_EQ(Edit("{ remove_node { node { name: 'Hut' } with_content: true } }", "bob"),
            absl::OkStatus());
  EXPECT_EQ(result_.ids(0), bobs);
  EditContext bob{{"bob", ""}, find_asset_};
  ASSERT_EQ(editor_.Apply(result_.undo(), bob, nullptr), absl::OkStatus());
  EXPECT_EQ(Describe(editor_), built);

  ASSERT_EQ(Edit("{ add_light { name: 'Lamp' } }, { add_light { name: 'Wall' } }", "ada"),
            absl::OkStatus());
  ASSERT_EQ(
      Edit("{ set_light { light { name: 'Lamp' } } }, { set_light { light { name: 'Wall' } } }"),
      absl::OkStatus());
  EXPECT_THAT(result_.ids(), testing::ElementsAre(5, 5));
}

TEST_F(PlayerTest, StaysWithinItsQuota) {
  const auto is_over = [](const char* what) { return Fails(StatusCode::kResourceExhausted, what); };
  quota_ = {.things = 7, .triangles = 4, .mib = 1, .brightness = 10};
  ASSERT_EQ(Edit(kBuildHut, "ada"), absl::OkStatus());
  EXPECT_THAT(Edit(kBuildHut, "ada"), is_over("8 things; its quota is 7"));
  EXPECT_EQ(Edit(kBuildHut, "bob"), absl::OkStatus());
  EXPECT_THAT(Edit("{ add_node { placements: $places values { mesh { name: 'Hut' } } } }", "ada"),
              is_over("6 triangles on nodes"));
  EXPECT_THAT(Edit("{ set_light { light { name: 'Fire' } values { color { r: 3 } } } }", "ada"),
              is_over("15 candela"));
  EXPECT_THAT(Edit("{ add_light { values { kind: LIGHT_KIND_DIRECTIONAL } } }", "ada"), IsDenied());
  quota_.things = 1;
  EXPECT_EQ(Edit("{ remove_light { light { name: 'Fire' } } }", "ada"), absl::OkStatus());
  quota_ = {.mib = 0};
  EXPECT_THAT(Edit("{ add_texture { image: $image } }", "ada"), is_over("MiB"));
}

TEST_F(PlayerTest, TransientThingsVanishWithTheirClientAndAreNeverSaved) {
  ASSERT_EQ(Edit(kBuildHut, "ada"), absl::OkStatus());
  const std::string lasting = Describe(editor_);
  constexpr char kJoin[] = "{ add_model { model: $model } transient: true }";
  ASSERT_EQ(Edit(kJoin, "bob"), absl::OkStatus());
  const std::string with_bob = Describe(editor_);
  ASSERT_EQ(Edit(kJoin, "ada"), absl::OkStatus());
  EXPECT_EQ(Describe(editor_.WithoutTransients()), lasting);

  SceneEditor pushed(FigureScene());
  EditContext context;
  EXPECT_THAT(ReplayEdits(EditsToCarryOver(editor_, {}), pushed, context).notes,
              testing::IsEmpty());
  pushed.TakeOverLeases(editor_);
  for (SceneEditor* editor : {&editor_, &pushed}) {
    const auto is_adas = [](const std::string& lease) { return lease == "client of ada"; };
    EXPECT_TRUE(editor->Vanish(is_adas));
    EXPECT_EQ(Describe(*editor), with_bob);
    EXPECT_FALSE(editor->Vanish(is_adas));
  }
}

}  // namespace
}  // namespace remora::test
