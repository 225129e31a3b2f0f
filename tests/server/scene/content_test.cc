// Meshes, materials, textures, models, poses and skies that come at run time.
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <numbers>

#include "absl/strings/str_cat.h"
#include "proto/codec/compression.h"
#include "proto/files/cache_file.h"
#include "proto/sky/daylight.h"
#include "server/scene/exporter.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/saved_edits.h"
#include "tests/server/scene/game_scene.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using absl::StatusCode;
using ContentTest = GameSceneTest;

constexpr char kBuildWall[] = R"(
    { add_texture { name: 'Bricks' image: $image } },
    { add_material { name: 'Brick' values { base_color_texture { texture { name: 'Bricks' } } } } },
    { add_mesh { name: 'Slab' parts { geometry: $quad material { name: 'Brick' } } } },
    { add_node { name: 'Built' values { mesh { name: 'Slab' } translation_m { z: 3 } } } })";

MATCHER(IsNearPoint, "") { return glm::distance(std::get<0>(arg), std::get<1>(arg)) < 1e-5; }

// The figure's quad, with its upper edge moved by `arm`.
auto IsQuadAt(glm::dvec3 corner, glm::dvec3 arm = {}, double size = 1) {
  return testing::Pointwise(IsNearPoint(), {corner, corner + glm::dvec3(size, 0, 0),
                                            corner + arm + glm::dvec3(size, size, 0),
                                            corner + arm + glm::dvec3(0, size, 0)});
}

TEST_F(ContentTest, OneBatchBuildsAWallAndAnotherTakesAllOfItAway) {
  const std::string before = Describe(editor_);
  ASSERT_EQ(Edit(kBuildWall), absl::OkStatus());
  const uint32_t node = result_.ids(3);
  EXPECT_THAT(VerticesOf(editor_.scene(), node), IsQuadAt({0, 0, 3}));
  EXPECT_EQ(CountTriangles(editor_.scene()), 6u);

  ASSERT_EQ(Edit(R"({ set_mesh { mesh { name: 'Slab' }
      parts { geometry: $big material { name: 'Brick' } }
      parts { geometry: $quad material { name: 'Skin' } } } })"),
            absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), node), IsQuadAt({0, 0, 3}, {}, 2));
  EXPECT_EQ(CountTriangles(editor_.scene()), 8u);

  EXPECT_THAT(Edit("{ remove_mesh { target { name: 'Slab' } } }"),
              Fails(StatusCode::kFailedPrecondition, "in use by the node"));
  EXPECT_THAT(Edit("{ remove_material { target { name: 'Skin' } } }"),
              Fails(StatusCode::kInvalidArgument, "belongs to the scene's file"));
  ASSERT_EQ(Edit("{ remove_node { node { name: 'Built' } with_content: true } }"),
            absl::OkStatus());
  EXPECT_EQ(Describe(editor_), before);
  EXPECT_EQ(editor_.NetEdits().edits_size(), 0);
}

TEST_F(ContentTest, PiecesThatComeAndGoTakeTheSamePlaces) {
  for (int piece = 0; piece < 50; ++piece) {
    ASSERT_EQ(Edit(kBuildWall), absl::OkStatus());
    ASSERT_EQ(Edit("{ remove_node { node { name: 'Built' } with_content: true } }"),
              absl::OkStatus());
  }
  EXPECT_EQ(editor_.scene().meshes.size(), editor_.loaded().meshes.size() + 1);
  EXPECT_EQ(editor_.scene().images.size(), 1u);
  EXPECT_EQ(editor_.indexed().content.bytes, 0u);
}

TEST_F(ContentTest, ATriedBatchKeepsItsMeshesForTheTick) {
  ASSERT_EQ(Edit(kBuildWall), absl::OkStatus());
  EditContext context{{}, find_asset_};
  SceneEditor tried(editor_.loaded());
  SceneEditor applied = tried;
  ASSERT_EQ(tried.Apply(result_.applied(), context, nullptr), absl::OkStatus());
  ASSERT_EQ(applied.Apply(result_.applied(), context, nullptr), absl::OkStatus());
  EXPECT_EQ(tried.scene().meshes.back(), applied.scene().meshes.back());
}

TEST_F(ContentTest, BadEditsNameTheirCauseAndChangeNothing) {
  const std::string before = Describe(editor_);
  const std::pair<const char*, const char*> cases[] = {
      {"add_mesh {}", "at least one part"},
      {"add_mesh { parts { geometry: 'x' } }", "holds no asset 78"},
      {"add_mesh { parts { geometry: $image } }", "not a geometry"},
      {"add_mesh { parts { geometry: $quad material { name: 'Skn' } } }", "did you mean"},
      {"add_material { id: 9 }", "below 2^30"},
      {"add_material { values { alpha: nan } }", "alpha must be finite"},
      {"add_texture {}", "names no asset"},
      {"set_transforms { nodes: [1, 2] scales: [1, 1, 1] }", "length"},
      {"set_transforms { nodes: 2 rotations: [0, 0, 0, 0] }", "node 2: rotation can't be zero"},
      {"set_transforms { nodes: 3 scales: [1, 1e10, 1] }", "\"Body\" reaches further"},
      {"set_pose { node: 4 joint_matrices: [1,0,0,0,1,0,0,0,1,0,0,0] }", "has 2 joints"},
      {"set_pose { node: 4 joint_matrices: [1, 2] }", "twelve numbers"},
      {"set_pose { node: 4 morph_weights: inf }", "must be finite"},
      {"set_pose { node: 5 morph_weights: 1 }", "has 0 morph targets"},
      {"set_sky { panorama_asset: $sky physical { on: true } }", "panorama and physical"},
      {"set_sky { physical { on: true haze: -1 } }", "haze can't be negative"}};
  for (const auto& [edit, cause] : cases) {
    EXPECT_THAT(std::string(Edit(absl::StrCat(kBuildWall, ", {", edit, "}")).message()),
                testing::HasSubstr(cause));
  }
  EXPECT_EQ(Describe(editor_), before);
}

TEST(Assets, BadOnesAreRefusedWithThePlaceOfTheFault) {
  constexpr char kCorners[] = "positions: [0,0,0, 1,0,0, 0,1,0] ";
  const auto geometry = [&](const char* rest) {
    return absl::StrCat("geometry {", kCorners, rest, "}");
  };
  const std::pair<std::string, const char*> cases[] = {
      {"", "is empty"},
      {"geometry {}", "no vertices"},
      {geometry("index_deltas: [0, 1, 2]"), "index 3 in triangle 0, but 3 vertices"},
      {geometry("index_deltas: [0, 1, -2]"), "index 4294967295 in triangle 0"},
      {geometry("index_deltas: [0, 1]"), "2 indices"},
      {geometry("index_deltas: [0, 1, 1, 0, 0, -1]"), "degenerate triangle: number 1"},
      {geometry("index_deltas: [0, 1, 1] uv0: [0, 0]"), "2 numbers of the uv0 for 3 vertices"},
      {geometry("positions: [0, nan, 0] index_deltas: [0, 1, 1]"),
       "nan in the position of vertex 3"},
      {geometry(
           "index_deltas: [0, 1, 1] rig { influences: 1 joints: [0, 0, 0] weights: [1, 0, 1] }"),
       "weights at vertex 1"},
      {geometry("index_deltas: [0, 1, 1] rig { influences: 1 joints: 0 weights: 1 }"),
       "each vertex"},
      {geometry("index_deltas: [0, 1, 1] rig { morph_targets { values: 1 } }"), "morph target"},
      {"image { width: 2 height: 2 rgba: 'abcd' }", "2 x 2 texels can't have 4 bytes"},
      {"image { width: 99999 height: 1 rgba: 'abcd' }", "the limit is 16384"},
      {"image { file: 'GIF89a' }", "not a PNG"},
      {"panorama { width: 1 height: 1 texels: [1, -1, 1] }", "texel 0"},
      {"panorama { width: 9000 height: 1 }", "the limit is 8192 x 4096"},
      {"placements { to_node: [1, 2] }", "twelve"},
      {"model { files { path: 'a.glb' data: 'text' } }", "\"a.glb\""}};
  for (const auto& [text, cause] : cases) {
    v1::Asset asset;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &asset)) << text;
    EXPECT_THAT(std::string(DecodeAsset(Compress(asset.SerializeAsString())).status().message()),
                testing::HasSubstr(cause));
  }
  EXPECT_THAT(DecodeAsset("junk").status(), Fails(StatusCode::kInvalidArgument, "zstd"));
  EXPECT_THAT(DecodeAsset(Compress(std::string(2 << 20, 0)), 1 << 20).status(),
              Fails(StatusCode::kOutOfRange, "1 MiB"));
}

TEST_F(ContentTest, AJointMovesTheMeshThatItHolds) {
  const auto body = [&] { return *editor_.scene().instances.Find(uint64_t{4} << 32); };
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({5, 0, 0}));
  ASSERT_EQ(Edit("{ set_transforms { nodes: [1, 4] translations_m: [9,0,0, 0,0,8] } }"),
            absl::OkStatus());
  EXPECT_EQ(body().deformation, nullptr) << "its own node and the root move it as a whole";
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({9, 0, 1}));

  ASSERT_EQ(Edit("{ set_transforms { nodes: 3 translations_m: [2, 1, 0] } }"), absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({9, 0, 1}, {2, 0, 0}));
  const auto pose = body().deformation;
  ASSERT_EQ(Edit("{ set_transforms { nodes: 1 translations_m: [0, 0, 0] } }"), absl::OkStatus());
  EXPECT_EQ(body().deformation, pose);
  ASSERT_EQ(Edit("{ set_pose { node: 4 morph_weights: 0.5 } }"), absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({0, 0, 1.5}, {2, 0, 0}));
  ASSERT_EQ(Edit("{ remove_node { node { name: 'Arm' } } }"), absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({0, 0, 1.5}));
}

TEST_F(ContentTest, ASkinIsScaledWithItsScene) {
  editor_ = SceneEditor(FigureScene(0.5));
  ASSERT_EQ(Edit(R"({ set_transforms { nodes: 3 translations_m: [2, 0.5, 0] } },
                    { set_pose { node: 4 morph_weights: 1 } })"),
            absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), 4), IsQuadAt({2.5, 0, 0.5}, {2, 0, 0}, 0.5));
}

TEST_F(ContentTest, CopiesAndModelsFollowTheirOwnJoints) {
  ASSERT_EQ(Edit(R"({ copy_node { node { name: 'Figure' } } },
      { add_model { model: $model values { translation_m { y: 10 } } } },
      { set_node { node { name: 'Arm.001' } values { translation_m { x: 2 y: 1 } } } },
      { set_node { node { name: 'Arm.002' } values { translation_m { x: 3 y: 1 } } } })"),
            absl::OkStatus());
  const auto vertices = [&](const char* name) {
    const Catalog<Node>& nodes = editor_.indexed().nodes;
    return VerticesOf(editor_.scene(), nodes[nodes.Named(name).at(0)].id);
  };
  EXPECT_THAT(vertices("Body"), IsQuadAt({5, 0, 0}));
  EXPECT_THAT(vertices("Body.001"), IsQuadAt({5, 0, 0}, {2, 0, 0}));
  EXPECT_THAT(vertices("Body.002"), IsQuadAt({5, 10, 0}, {3, 0, 0}));
  EXPECT_EQ(editor_.scene().lights.back().position_m, glm::dvec3(0, 10, 0));
}

TEST_F(ContentTest, MatricesPoseAMeshFromMemoryAndMissingNodesAreSkipped) {
  ASSERT_EQ(Edit(R"({ add_mesh { name: 'Cape' parts { geometry: $rigged material { id: 1 } } } },
      { add_node { id: 50 values { mesh { name: 'Cape' } } } },
      { set_pose { node: 50 joint_matrices: [1,0,0,0,1,0,0,0,1,0,0,0, 1,0,0,0,1,0,0,0,1,0,0,4] } },
      { set_pose { node: 51 morph_weights: 1 } },
      { set_transforms { nodes: [52, 50] translations_m: [0,0,0, 1,0,0] } })"),
            absl::OkStatus());
  EXPECT_THAT(VerticesOf(editor_.scene(), 50), IsQuadAt({1, 0, 0}, {0, 0, 4}));
  EXPECT_THAT(result_.skipped_nodes(), testing::ElementsAre(51, 52));
}

TEST_F(ContentTest, APreviewFindsOnlyTheNewAssetsNew) {
  const SceneExporter exporter(editor_);
  const v1::SceneState before = exporter.State(editor_, 0);
  ASSERT_EQ(Edit(R"({ add_mesh { parts { geometry: $quad material { id: 1 } }
                                 parts { geometry: $big material { id: 1 } } } })"),
            absl::OkStatus());
  const v1::SceneState after = exporter.State(editor_, 1);
  ASSERT_EQ(after.assets_size(), before.assets_size() + 1) << "the file has the unit quad too";
  for (int i = 0; i < before.assets_size(); ++i)
    EXPECT_EQ(after.assets(i).id(), before.assets(i).id());
  const std::string added = after.assets().rbegin()->id();
  EXPECT_EQ(Decompress(exporter.PackAsset(added).value().at(0).data(), 1 << 20).value(),
            QuadAsset(2).SerializeAsString());
  ASSERT_EQ(Edit("{ reset {} }"), absl::OkStatus());
  EXPECT_THAT(exporter.PackAsset(added).status(), Fails(StatusCode::kNotFound, "no such asset"));
}

TEST_F(ContentTest, AnEarlierPreviewGetsAPhysicalSkyAsAUniformOne) {
  ASSERT_EQ(Edit(R"({ set_sky { physical { on: true } radiance_nits { r: 2 g: 2 b: 2 } } },
      { add_light { values { kind: LIGHT_KIND_DIRECTIONAL intensity: 1e5 direction { y: -1 } } } })"),
            absl::OkStatus());
  const v1::SceneSky sky = SceneExporter(editor_).State(editor_, 0).sky();
  EXPECT_EQ(sky.physical_factor().g(), 2);
  EXPECT_NEAR(sky.radiance_nits().g() * std::numbers::pi / 2, 17500, 7500) << "a clear noon's lux";
}

TEST_F(ContentTest, APreviewWithoutTheModelGetsThePhysicalSkyAsATable) {
  ASSERT_EQ(Edit(R"({ set_sky { physical { on: true haze: 2 ground_albedo { r: 0.5 } } } },
      { add_light { id: 77 values { kind: LIGHT_KIND_DIRECTIONAL intensity: 1e5
                                    direction { x: 0.8 y: -0.6 } } } })"),
            absl::OkStatus());
  const v1::SceneDaylight sent = SceneExporter(editor_).State(editor_, 0).sky().daylight();
  EXPECT_EQ(sent.sun(), 77);
  EXPECT_NEAR(sent.sunlight_share().b(), SunlightShare(2, 0.6f).b, 1e-4);
  const Daylight model({2, {0.5f, 0, 0}, {-0.8f, 0.6f, 0}, glm::vec3(1e5f)});
  ASSERT_EQ(sent.rows() * sent.columns() + 1, model.nits().size());
  ASSERT_EQ(sent.radiance_deltas_size(), 3 * model.nits().size());
  glm::ivec3 steps(0);
  for (int i = 0; i < sent.radiance_deltas_size(); ++i) {
    steps[i % 3] += sent.radiance_deltas(i);
    const float nits = model.nits()[i / 3][i % 3];
    ASSERT_NEAR(std::exp2(steps[i % 3] / 256.0), nits, 0.002 * nits + 1e-8) << i;
  }
  EXPECT_LT(Compress(sent.SerializeAsString()).size(), 3000) << "the sun may move often";
}

TEST_F(ContentTest, UndoResetAndSavedFilesAllReplayExactly) {
  const TemporaryFolder folder;
  const SceneEditor loaded = editor_;
  int applied = 0;
  for (int seed = 0; seed < 25; ++seed) {
    std::mt19937 random(seed);
    editor_ = loaded;
    for (int step = 0; step < 30; ++step) {
      SceneEditor follower = editor_;
      const std::string before = Describe(editor_);
      const std::string edits = RandomEdit(random) + "," + RandomEdit(random);
      if (!Edit(edits).ok()) continue;
      ++applied;
      SCOPED_TRACE(edits);
      ASSERT_EQ(Replay(follower, result_.applied()), absl::OkStatus());
      ASSERT_EQ(Describe(follower), Describe(editor_));
      ASSERT_EQ(Replay(follower, result_.undo()), absl::OkStatus());
      ASSERT_EQ(Describe(follower), before);
    }
    CacheWriter writer({{glm::dvec3(0), 1}, "scene", "scene"});
    AttachEdits(editor_, writer);
    ASSERT_EQ(writer.Commit(folder / "a.remora"), absl::OkStatus());
    const auto restarted =
        WithAttachedEdits(loaded, *CacheReader::Open(folder / "a.remora").value());
    ASSERT_EQ(restarted.status(), absl::OkStatus());
    ASSERT_EQ(Describe(*restarted), Describe(editor_));

    v1::EditsFile file;
    file.set_version(1);
    *file.mutable_edits() = editor_.NetEdits().edits();
    for (const AssetRef& asset : editor_.Assets()) file.add_assets()->set_frame(asset->frame);
    std::string json;
    ASSERT_TRUE(google::protobuf::util::MessageToJsonString(file, &json).ok());
    SceneEditor from_file = loaded;
    ASSERT_EQ(ApplyJson(json, from_file), absl::OkStatus());
    ASSERT_EQ(Describe(from_file), Describe(editor_));

    ASSERT_EQ(Edit("{ reset {} }"), absl::OkStatus());
    ASSERT_EQ(Describe(editor_), Describe(loaded));
    ASSERT_EQ(editor_.NetEdits().edits_size(), 0);
  }
  EXPECT_GT(applied, 300);
}

}  // namespace
}  // namespace remora::test
