#include "tests/server/memory/growth.h"

#include <google/protobuf/text_format.h>

#include <cmath>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/shapes.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr int kUnmergedTriangles = 9000;  // A smaller mesh is also charged for merging its copies.
constexpr char kHeap[] = "edits {add_node {name: 'Heap' values {translation_m {x: 5000}}}}";

// Returns its id, as the text format spells it.
std::string AddAsset(Growth& growth, const v1::Asset& asset) {
  const std::string& id = growth.assets.emplace_back(EncodeAsset(asset).value())->id;
  return absl::StrCat("'", absl::CEscape(id), "'");
}

Primitive Ball(int triangles) {
  return Sphere(glm::vec3(0), 1, 0, static_cast<int>(std::sqrt(triangles / 4)));
}

Primitive Morphing(Primitive primitive) {
  auto rig = std::make_shared<Rig>();
  rig->morph_targets = {primitive.normals};
  primitive.rig = std::move(rig);
  return primitive;
}

// The mesh "Shape", of the material "Paint".
std::string AddShape(Growth& growth, const Primitive& primitive, float nits = 0) {
  v1::Asset asset;
  WriteGeometryAsset(primitive, asset.mutable_geometry());
  return absl::Substitute(
      "edits {add_material {name: 'Paint' values {emission_nits {g: $0}}}}"
      "edits {add_mesh {name: 'Shape' parts {geometry: $1 material {name: 'Paint'}}}}",
      nits, AddAsset(growth, asset));
}

// Makes 2^times copies of what `leaf` adds below the node "Leaves".
std::string Doubled(const std::string& leaf, int times) {
  std::string edits = kHeap;
  std::string copies;
  for (int i = 0; i < times; ++i) {
    const std::string name = i + 1 == times ? "Leaves" : absl::StrCat("Group", i);
    absl::SubstituteAndAppend(&edits, "edits {add_node {name: '$0' parent {name: '$1'}}}", name,
                              i == 0 ? "Heap" : absl::StrCat("Group", i - 1));
    copies =
        absl::Substitute("edits {copy_node {node {name: '$0'} values {translation_m {$1: $2}}}}",
                         name, i % 2 == 0 ? "y" : "z", 4 << (times - i) / 2) +
        copies;
  }
  return edits + leaf + copies;
}

std::string Leaf(const std::string& values, const std::string& name = "Leaf") {
  return absl::Substitute("edits {add_node {name: '$0' parent {name: 'Leaves'} values {$1}}}", name,
                          values);
}

Growth Copies(int doublings, const Primitive& shape, float nits, const std::string& values = "") {
  Growth growth;
  growth.batch = ParseBatch(AddShape(growth, shape, nits) +
                            Doubled(Leaf("mesh {name: 'Shape'} " + values), doublings));
  return growth;
}

Growth Placed(int doublings, float nits) {
  Growth growth;
  v1::Asset asset;
  for (int i = 0; i < 4096 << doublings; ++i) {
    const glm::ivec2 place(i % 512 * 3, i / 512 * 3);
    for (const int number : {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, place.x, place.y}) {
      asset.mutable_placements()->add_to_node(static_cast<float>(number));
    }
  }
  const std::string shape = AddShape(growth, Ball(kUnmergedTriangles), nits);
  growth.batch = ParseBatch(absl::Substitute(
      "$0 $1 edits {add_node {parent {name: 'Heap'} placements: $2 values {mesh {name: 'Shape'}}}}",
      kHeap, shape, AddAsset(growth, asset)));
  return growth;
}

Growth OneMesh(const Primitive& shape, float nits) {
  Growth growth;
  growth.batch = ParseBatch(
      absl::StrCat(kHeap, AddShape(growth, shape, nits),
                   "edits {set_node {node {name: 'Heap'} values {mesh {name: 'Shape'}}}}"));
  return growth;
}

Growth SmallMeshes(int doublings) {
  Growth growth;
  Scene scene;
  for (int i = 0; i < 128 << doublings; ++i) {
    const int material = AddMaterial(scene, absl::StrCat("Paint", i), glm::vec3(0.5f));
    scene.meshes.push_back(std::make_shared<Mesh>(
        Mesh{{Box(glm::vec3(2 * i, 0, 0), glm::vec3(2 * i + 1, 1, 1), material)}}));
    Node& node = scene.nodes.emplace_back();
    node.id = i + 1;
    node.mesh = i;
  }
  v1::Asset asset;
  v1::ModelAsset::File& file = *asset.mutable_model()->add_files();
  file.set_path("crates.glb");
  file.set_data(ToGlb(scene));
  growth.batch = ParseBatch(absl::Substitute(
      "$0 edits {add_model {model: $1 parent {name: 'Heap'}}}", kHeap, AddAsset(growth, asset)));
  return growth;
}

Growth OnePanorama(int doublings) {
  Growth growth;
  v1::Asset asset;
  const int height = static_cast<int>(256 * std::exp2(doublings / 2.0));
  asset.mutable_panorama()->set_width(2 * height);
  asset.mutable_panorama()->set_height(height);
  const std::vector<float> texels(6 * height * height, 1);
  asset.mutable_panorama()->mutable_texels()->Add(texels.begin(), texels.end());
  growth.batch = ParseBatch(absl::Substitute(
      "$0 edits {set_sky {panorama: true panorama_asset: $1}}", kHeap, AddAsset(growth, asset)));
  return growth;
}

}  // namespace

v1::EditBatch ParseBatch(const std::string& edits) {
  v1::EditBatch batch;
  if (!google::protobuf::TextFormat::ParseFromString(edits, &batch)) throw std::logic_error(edits);
  return batch;
}

Growth EmptyNodes(int doublings) { return {{}, ParseBatch(Doubled("", 10 + doublings))}; }

Growth OneTexture(int doublings) {
  Growth growth;
  v1::Asset asset;
  const size_t side = static_cast<size_t>(1024 * std::exp2(doublings / 2.0));
  asset.mutable_image()->set_width(side);
  asset.mutable_image()->set_height(side);
  asset.mutable_image()->mutable_rgba()->resize(4 * side * side, 'x');
  growth.batch = ParseBatch(absl::Substitute(
      "$0 edits {add_texture {name: 'Poster' image: $1}}"
      "edits {add_material {values {base_color_texture {texture {name: 'Poster'}}}}}",
      kHeap, AddAsset(growth, asset)));
  return growth;
}

const std::vector<GrowthKind>& GrowthKinds() {
  static const std::vector<GrowthKind> kKinds = {
      {"Nodes", EmptyNodes},
      {"LongNames",
       [](int n) {
         return Growth{{}, ParseBatch(Doubled(Leaf("", std::string(900, 'n')), 8 + n))};
       }},
      {"Lights",
       [](int n) {
         const char* light = "edits {add_light {node {name: 'Leaves'} values {intensity: 1}}}";
         return Growth{{}, ParseBatch(Doubled(light, 9 + n))};
       }},
      {"Copies", [](int n) { return Copies(9 + n, Ball(kUnmergedTriangles), 0); }},
      {"Placements", [](int n) { return Placed(n, 0); }},
      {"EmissivePlacements", [](int n) { return Placed(n, 1); }},
      {"PosedCopies",
       [](int n) {
         return Copies(1 + n, Morphing(Ball(kUnmergedTriangles)), 0, "morph_weights {values: 1}");
       }},
      {"Triangles", [](int n) { return OneMesh(Ball(10000 << n), 0); }},
      {"EmissiveTriangles", [](int n) { return OneMesh(Ball(10000 << n), 1); }},
      {"PosedTriangles", [](int n) { return OneMesh(Morphing(Ball(5000 << n)), 0); }},
      {"SmallMeshes", SmallMeshes},
      {"Texture", [](int n) { return OneTexture(n - 1); }},
      {"Panorama", OnePanorama},
  };
  return kKinds;
}

}  // namespace remora::test
