#include "tests/server/scene/game_scene.h"

#include <google/protobuf/text_format.h>

#include <set>

#include <glm/gtc/matrix_transform.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/assets/model.h"
#include "server/scene/exporter.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/shapes.h"
#include "tests/support/gltf_file.h"

namespace remora::test {
namespace {

Primitive UnitQuad(float size_m = 1) {
  return {.positions = {{0, 0, 0}, {size_m, 0, 0}, {size_m, size_m, 0}, {0, size_m, 0}},
          .indices = {0, 1, 2, 0, 2, 3}};
}

v1::Asset AssetOf(const std::string& text) {
  v1::Asset asset;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &asset)) << text;
  return asset;
}

}  // namespace

std::string FigureGlb() {
  Scene scene;
  AddMaterial(scene, "Skin", glm::vec3(0.5f));
  AddObject(scene, "Quad", {UnitQuad()});
  AddPointLight(scene, "Lamp", {}, 100);
  Place(scene);
  GltfFile file(scene);
  nlohmann::json& json = file.json;
  json["meshes"].push_back(json["meshes"][0]);
  nlohmann::json& body = json["meshes"][0]["primitives"][0];
  const std::vector<glm::u8vec4> joints = {{0, 0, 0, 0}, {0, 0, 0, 0}, {1, 0, 0, 0}, {1, 0, 0, 0}};
  body["attributes"]["JOINTS_0"] = file.AddAccessor(joints, "VEC4", 5121);
  body["attributes"]["WEIGHTS_0"] = file.AddAccessor(std::vector(4, glm::vec4(1, 0, 0, 0)), "VEC4");
  body["targets"] = {{{"POSITION", file.AddAccessor(std::vector(4, glm::vec3(0, 0, 1)), "VEC3")}}};
  const std::vector binds = {glm::mat4(1), glm::translate(glm::mat4(1), {0, -1, 0})};
  const int matrices = file.AddAccessor(binds, "MAT4");
  json["skins"] = {{{"joints", {1, 2}}, {"inverseBindMatrices", matrices}}};
  json["nodes"] = nlohmann::json::parse(R"([
      {"name": "Figure", "translation": [5, 0, 0], "children": [1, 3]},
      {"name": "Hips", "children": [2]},
      {"name": "Arm", "translation": [0, 1, 0]},
      {"name": "Body", "mesh": 0, "skin": 0, "translation": [0, 0, 7]},
      {"name": "Wall", "mesh": 1, "extensions": {"KHR_lights_punctual": {"light": 0}}}])");
  json["scenes"] = {{{"nodes", {0, 4}}}};
  return file.Glb();
}

Scene FigureScene(double unit_scale) {
  const UploadedFiles files = {{"figure.glb", std::make_shared<std::string>(FigureGlb())}};
  return LoadUploadedScene("figure.glb", files, {.unit_scale = unit_scale}).value().scene;
}

v1::Asset QuadAsset(float size_m) {
  v1::Asset asset;
  WriteGeometryAsset(UnitQuad(size_m), asset.mutable_geometry());
  return asset;
}

std::string Describe(const SceneEditor& editor) {
  v1::SceneState state = SceneExporter(editor).State(editor, 0);
  std::multiset<std::string> lines = {state.sky().DebugString()};
  for (v1::SceneNode node : state.nodes()) {
    if (node.has_mesh()) node.set_mesh(state.meshes(static_cast<int>(node.mesh())).id());
    lines.insert(node.DebugString());
  }
  for (v1::SceneMesh mesh : state.meshes()) {
    for (v1::ScenePrimitive& part : *mesh.mutable_primitives()) {
      part.set_material(state.materials(static_cast<int>(part.material())).id());
    }
    lines.insert(mesh.DebugString());
  }
  for (const auto& light : state.lights()) lines.insert(light.DebugString());
  for (const auto& material : state.materials()) lines.insert(material.DebugString());
  for (const auto& texture : state.textures()) lines.insert(texture.DebugString());
  const SharedMap<Rights>& all = editor.indexed().rights.all();
  for (auto rights = all.begin(); rights != all.end(); ++rights) {
    std::string grants;
    for (const auto& [player, right] : rights->grants) {
      absl::StrAppend(&grants, player, static_cast<int>(right));
    }
    if (rights->owner.empty() && grants.empty()) continue;
    lines.insert(absl::StrCat(rights.key(), " of ", rights->owner, " with ", grants));
  }
  return absl::StrCat(editor.scene().instances.size(), " instances of ",
                      CountTriangles(editor.scene()), " triangles\n", absl::StrJoin(lines, "\n"));
}

std::vector<glm::dvec3> VerticesOf(const Scene& scene, uint32_t node) {
  const Instance* instance = scene.instances.Find(uint64_t{node} << 32);
  if (instance == nullptr) return {};
  const Primitive& primitive = scene.meshes[instance->mesh]->primitives.at(0);
  std::vector<glm::dvec3> vertices;
  for (const glm::vec3 vertex :
       instance->deformation
           ? PosePositions(*primitive.rig, primitive.positions, *instance->deformation)
           : primitive.positions) {
    vertices.emplace_back(instance->to_world * glm::dvec4(vertex, 1));
  }
  return vertices;
}

GameSceneTest::GameSceneTest() {
  v1::Asset rigged = QuadAsset(1);
  rigged.MergeFrom(
      AssetOf("geometry { rig { influences: 1 joints: [0,0,1,1] weights: [1,1,2,2] } }"));
  v1::Asset model;
  v1::ModelAsset::File* file = model.mutable_model()->add_files();
  file->set_path("art/Figure.glb");
  file->set_data(FigureGlb());
  const std::pair<const char*, v1::Asset> messages[] = {
      {"$quad", QuadAsset(1)},
      {"$big", QuadAsset(2)},
      {"$rigged", rigged},
      {"$image", AssetOf("image { width: 1 height: 1 rgba: 'abcd' }")},
      {"$sky", AssetOf("panorama { width: 2 height: 1 texels: [1,2,3,4,5,6] }")},
      {"$places",
       AssetOf("placements { to_node: [1,0,0,0,1,0,0,0,1,0,0,0, 1,0,0,0,1,0,0,0,1,3,0,0] }")},
      {"$model", model}};
  std::vector<AssetRef> all;
  for (const auto& [name, message] : messages) {
    all.push_back(assets_.emplace_back(name, EncodeAsset(message).value()).second);
  }
  for (const AssetRef& part : all.back()->As<Model>()->Parts()) all.push_back(part);
  find_asset_ = FinderOf(all);
}

absl::Status GameSceneTest::Edit(std::string edits, const std::string& player) {
  for (const auto& [name, asset] : assets_) {
    absl::StrReplaceAll({{name, "'" + absl::CEscape(asset->id) + "'"}}, &edits);
  }
  v1::EditBatch batch;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString("edits [" + edits + "]", &batch))
      << edits;
  EditContext context{{player, "client of " + player, quota_}, find_asset_};
  return editor_.Apply(batch, context, &result_);
}

absl::Status GameSceneTest::Replay(SceneEditor& editor, const v1::EditBatch& batch) {
  EditContext context{{"", "replay"}, find_asset_};
  return editor.Apply(batch, context, nullptr);
}

std::string GameSceneTest::RandomEdit(std::mt19937& random) const {
  const IndexedScene& scene = editor_.indexed();
  const auto pick = [&](const auto& catalog) {
    const auto& items = catalog.items();
    return absl::StrCat(items.empty() ? 1 : items[random() % items.size()].id);
  };
  const auto one_of = [&](const std::vector<std::string>& words) {
    return words[random() % words.size()];
  };
  const std::string form = one_of({
      "add_texture { name: 'Brick' image: $image }",
      "set_texture { texture { id: @texture } image: $image }",
      "remove_texture { target { id: @texture } }",
      "add_material { name: 'Skin' values { alpha: 0.@n emission_nits { r: @n } } }",
      "set_material { material { id: @material } transmission: 0.@n base_color_texture {} }",
      "set_material { material { id: @material } emission_texture { texture { id: @texture } } }",
      "set_material { material { id: @material } metallic: 0.@n roughness: 0.@n }",
      "set_material {material {id: @material} metallic_roughness_texture {texture {id: @texture}}}",
      "remove_material { target { id: @material } }",
      "add_mesh { parts { geometry: @geometry material { id: @material } } }",
      "set_mesh { mesh { id: @mesh } parts { geometry: @geometry material { id: @material } } }",
      "set_mesh { mesh { id: @mesh } }",
      "remove_mesh { target { id: @mesh } }",
      "add_node { name: 'Wall' values { mesh { id: @mesh } } }",
      "add_node { parent { id: @node } placements: $places values { mesh { id: @mesh } } }",
      "add_node { id: @n like { id: 4 } }",
      "set_node { node { id: @node } values { mesh { id: @mesh } } }",
      "set_node { node { id: @node } values { mesh {} hidden: false } }",
      "set_node { node { name: 'Wall' } values { hidden: true morph_weights { values: @n } } }",
      "set_transforms { nodes: [@node, 77] translations_m: [@n, 0, 0, 1, 1, 1] }",
      "set_pose { node: @node joint_matrices: [@matrix, 0, 0, @matrix, @n, 0] }",
      "copy_node { node { id: @node } }",
      "remove_node { node { id: @node } with_content: @flag }",
      "add_model { model: $model }",
      "add_model { model: $model parent { id: @node } }",
      "add_light { name: 'Lamp' node { id: @node } values { intensity: @n } }",
      "set_light { light { id: @light } values { intensity: @n } }",
      "set_light { light { name: 'Wall' } values { range_m: @n } }",
      "remove_light { light { id: @light } }",
      "set_sky { panorama_asset: $sky rotation_rad: @n }",
      "set_sky { physical { on: @flag haze: @n } }",
      "set_sky { panorama: @flag }",
      "set_sky { panorama_asset: '' }",
      "set_access { target { id: @node } player: '@player' access: @access }",
      "set_access { kind: THING_KIND_MESH target { id: @mesh } player: '@player' access: @access }",
      random() % 4 == 0 ? "reset {}" : "add_node { name: 'Figure' }",
  });
  const std::string edit =
      absl::StrReplaceAll(form, {{"@node", pick(scene.nodes)},
                                 {"@light", pick(scene.lights)},
                                 {"@mesh", pick(scene.meshes.catalog)},
                                 {"@material", pick(scene.materials.catalog)},
                                 {"@texture", pick(scene.textures.catalog)},
                                 {"@geometry", one_of({"$quad", "$big", "$rigged"})},
                                 {"@player", one_of({"ada", "bob", "*"})},
                                 {"@access", absl::StrCat(random() % 4)},
                                 {"@matrix", "1,0,0, 0,1,0, 0,0,1, 0"},
                                 {"@flag", one_of({"true", "false"})},
                                 {"@n", absl::StrCat(random() % 9)}});
  return "{" + edit + "}";
}

}  // namespace remora::test
