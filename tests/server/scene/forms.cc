#include "tests/server/scene/forms.h"

#include <draco/compression/encode.h>
#include <meshoptimizer.h>
#include <webp/encode.h>

#include "absl/strings/str_replace.h"
#include "server/scene/hierarchy.h"
#include "server/scene/shapes.h"

namespace remora::test {
namespace {

using nlohmann::json;

constexpr int kShort = 5122;
constexpr int kUnsignedByte = 5121;
constexpr int kUnsignedShort = 5123;

// The scene's file, with `change` applied to each primitive's JSON.
template <typename Change>
GltfFile Changed(const Change& change, const char* required_extension = nullptr) {
  const Scene scene = FormsScene();
  GltfFile file(scene);
  if (required_extension != nullptr) file.json["extensionsRequired"].push_back(required_extension);
  for (size_t m = 0; m < scene.meshes.size(); ++m) {
    for (size_t p = 0; p < scene.meshes[m]->primitives.size(); ++p) {
      change(file, file.json["meshes"][m]["primitives"][p], scene.meshes[m]->primitives[p]);
    }
  }
  return file;
}

void Unindex(GltfFile& file, json& out, const Primitive& p) {
  std::vector<glm::vec3> positions;
  std::vector<glm::vec2> uvs;
  for (const uint32_t index : p.indices) {
    positions.push_back(p.positions[index]);
    uvs.push_back(p.uvs[0][index]);
  }
  out.erase("indices");
  out["attributes"].erase("NORMAL");
  out["attributes"]["POSITION"] = file.AddAccessor(positions, "VEC3");
  out["attributes"]["TEXCOORD_0"] = file.AddAccessor(uvs, "VEC2");
}

// Joined by triangles of no area.
void Stripify(GltfFile& file, json& out, const Primitive& p) {
  std::vector<uint32_t> strip(meshopt_stripifyBound(p.indices.size()));
  strip.resize(
      meshopt_stripify(strip.data(), p.indices.data(), p.indices.size(), p.positions.size(), 0));
  out["indices"] =
      file.AddAccessor(std::vector<uint16_t>(strip.begin(), strip.end()), "SCALAR", kUnsignedShort);
  out["mode"] = 5;
}

// Every quad is a fan of its own, over the vertices that they all share, among points and lines.
GltfFile AsFans() {
  const Scene scene = FormsScene();
  GltfFile file(scene);
  for (size_t m = 0; m < scene.meshes.size(); ++m) {
    json fans;
    for (size_t p = 0; p < scene.meshes[m]->primitives.size(); ++p) {
      json out = file.json["meshes"][m]["primitives"][p];
      for (int mode = 0; mode < 4; ++mode) fans.emplace_back(out)["mode"] = mode;
      const std::vector<uint32_t>& i = scene.meshes[m]->primitives[p].indices;
      for (size_t at = 0; at < i.size(); at += 6) {
        const bool inverted = i[at] != i[at + 3];
        const std::vector<uint32_t> fan = inverted
                                              ? std::vector{i[at + 2], i[at], i[at + 1], i[at + 4]}
                                              : std::vector{i[at], i[at + 1], i[at + 2], i[at + 5]};
        out["indices"] =
            file.AddAccessor(std::vector<uint8_t>(fan.begin(), fan.end()), "SCALAR", kUnsignedByte);
        fans.emplace_back(out)["mode"] = 6;
      }
    }
    file.json["meshes"][m]["primitives"] = fans;
  }
  return file;
}

// Interleaved shorts in units of 1/16 m, under a child node that scales them back.
GltfFile Quantized() {
  GltfFile file = Changed(
      [](GltfFile& file, json& out, const Primitive& p) {
        std::vector<glm::i16vec4> vertices;
        for (size_t i = 0; i < p.positions.size(); ++i) {
          vertices.emplace_back(p.positions[i] * 16.f, 0);
          vertices.emplace_back(p.uvs[0][i] * 32767.f, 0, 0);
        }
        const int positions = file.AddAccessor(vertices, "VEC3", kShort);
        file.json["bufferViews"].back()["byteStride"] = 16;
        file.json["accessors"][positions]["count"] = p.positions.size();
        json uvs = file.json["accessors"][positions];
        uvs.update({{"type", "VEC2"}, {"byteOffset", 8}, {"normalized", true}});
        file.json["accessors"].push_back(uvs);
        out["attributes"]["POSITION"] = positions;
        out["attributes"]["TEXCOORD_0"] = positions + 1;
      },
      "KHR_mesh_quantization");
  json& nodes = file.json["nodes"];
  for (size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].contains("mesh")) continue;
    const int mesh = nodes[i]["mesh"];
    nodes[i].erase("mesh");
    nodes[i]["children"].push_back(nodes.size());
    nodes.push_back({{"mesh", mesh}, {"scale", {0.0625, 0.0625, 0.0625}}});
  }
  return file;
}

// Zeros, with every vertex given as an exception.
void MakeSparse(GltfFile& file, json& out, const Primitive& p) {
  std::string elements;
  for (size_t i = 0; i < p.positions.size(); ++i) elements += static_cast<char>(i);
  const int view = file.AddView(elements);
  json& accessor = file.json["accessors"][out["attributes"]["POSITION"].get<int>()];
  accessor["sparse"]["count"] = elements.size();
  accessor["sparse"]["indices"] = {{"bufferView", view}, {"componentType", kUnsignedByte}};
  accessor["sparse"]["values"]["bufferView"] = accessor["bufferView"];
  accessor.erase("bufferView");
}

// Its views lie in a placeholder buffer that has no bytes.
void CompressWithMeshopt(GltfFile& file, json& out, const Primitive& p) {
  const auto replace = [&](int accessor, const std::vector<uint8_t>& bytes, json extension) {
    const int packed = file.AddView({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    extension.update(file.json["bufferViews"][packed]);
    extension["count"] = file.json["accessors"][accessor]["count"];
    json& view =
        file.json["bufferViews"][file.json["accessors"][accessor]["bufferView"].get<int>()];
    view["buffer"] = 1;
    view["extensions"]["EXT_meshopt_compression"] = extension;
  };
  file.json["buffers"][1]["byteLength"] = 1 << 20;
  file.json["buffers"][1]["extensions"]["EXT_meshopt_compression"]["fallback"] = true;
  const size_t count = p.positions.size();
  std::vector<glm::vec3> filtered(count);
  meshopt_encodeFilterExp(filtered.data(), count, 12, 16, &p.positions[0].x);
  std::vector<uint8_t> bytes(1 << 16);
  bytes.resize(meshopt_encodeVertexBuffer(bytes.data(), bytes.size(), filtered.data(), count, 12));
  replace(out["attributes"]["POSITION"], bytes,
          {{"mode", "ATTRIBUTES"}, {"byteStride", 12}, {"filter", "EXPONENTIAL"}});
  bytes.resize(1 << 16);
  bytes.resize(
      meshopt_encodeIndexBuffer(bytes.data(), bytes.size(), p.indices.data(), p.indices.size()));
  replace(out["indices"], bytes, {{"mode", "TRIANGLES"}, {"byteStride", 4}});
}

// The KHR extension takes all streams of the earlier one.
GltfFile WithKhrMeshopt() {
  GltfFile file = Changed(CompressWithMeshopt, "EXT_meshopt_compression");
  file.json = json::parse(absl::StrReplaceAll(file.json.dump(), {{"EXT_meshopt", "KHR_meshopt"}}));
  return file;
}

void CompressWithDraco(GltfFile& file, json& out, const Primitive& p) {
  draco::Mesh mesh;
  mesh.set_num_points(p.positions.size());
  for (size_t i = 0; i < p.indices.size(); i += 3) {
    mesh.AddFace({draco::PointIndex(p.indices[i]), draco::PointIndex(p.indices[i + 1]),
                  draco::PointIndex(p.indices[i + 2])});
  }
  json& extension = out["extensions"]["KHR_draco_mesh_compression"];
  const auto add = [&](const char* name, draco::GeometryAttribute::Type type, const auto& values) {
    draco::GeometryAttribute layout;
    layout.Init(type, nullptr, values[0].length(), draco::DT_FLOAT32, false, sizeof(values[0]), 0);
    draco::PointAttribute* attribute =
        mesh.attribute(mesh.AddAttribute(layout, true, values.size()));
    attribute->buffer()->Write(0, values.data(), values.size() * sizeof(values[0]));
    extension["attributes"][name] = attribute->unique_id();
    file.json["accessors"][out["attributes"][name].get<int>()].erase("bufferView");
  };
  add("POSITION", draco::GeometryAttribute::POSITION, p.positions);
  add("TEXCOORD_0", draco::GeometryAttribute::TEX_COORD, p.uvs[0]);
  add("NORMAL", draco::GeometryAttribute::NORMAL, p.normals);
  file.json["accessors"][out["indices"].get<int>()].erase("bufferView");
  draco::EncoderBuffer bytes;
  draco::Encoder().EncodeMeshToBuffer(mesh, &bytes);
  extension["bufferView"] = file.AddView({bytes.data(), bytes.size()});
}

GltfFile Instanced() {
  Scene scene = FormsScene();
  Placements placements;
  for (const Node& node : scene.nodes) {
    if (node.name == "Prop") placements.emplace_back(ToMatrix(node.transform));
  }
  scene.nodes.pop_back();
  scene.nodes.pop_back();
  scene.nodes.back().transform = {};
  scene.nodes.back().placements = std::make_shared<Placements>(placements);
  return GltfFile(scene);
}

GltfFile WithWebp() {
  const Scene scene = FormsScene();
  const Image& image = *scene.images[0];
  uint8_t* bytes = nullptr;
  const size_t size =
      WebPEncodeLosslessRGBA(image.rgba.data(), image.width, image.height, 4 * image.width, &bytes);
  GltfFile file(scene);
  file.json["images"][0]["bufferView"] = file.AddView({reinterpret_cast<char*>(bytes), size});
  WebPFree(bytes);
  file.json["images"][0]["mimeType"] = "image/webp";
  file.json["textures"][0].erase("source");
  file.json["textures"][0]["extensions"]["EXT_texture_webp"]["source"] = 0;
  file.json["extensionsRequired"].push_back("EXT_texture_webp");
  return file;
}

// Each mesh is stored a metre too low. A morph target lifts it half way, and its skin the rest.
// The joint stands where the node stood, and the node somewhere that must not matter.
GltfFile Posed() {
  GltfFile file = Changed([](GltfFile& file, json& out, const Primitive& p) {
    std::vector<glm::vec3> lowered = p.positions;
    for (glm::vec3& position : lowered) position.y -= 1;
    const size_t count = lowered.size();
    out["attributes"]["POSITION"] = file.AddAccessor(lowered, "VEC3");
    out["targets"][0]["POSITION"] =
        file.AddAccessor(std::vector(count, glm::vec3(0, 2, 0)), "VEC3");
    out["attributes"]["JOINTS_0"] =
        file.AddAccessor(std::vector(count, glm::u8vec4(0)), "VEC4", kUnsignedByte);
    out["attributes"]["WEIGHTS_0"] =
        file.AddAccessor(std::vector(count, glm::vec4(1, 0, 0, 0)), "VEC4");
  });
  const int bind =
      file.AddAccessor(std::vector{glm::mat4(ToMatrix({.translation_m = {0, 0.5, 0}}))}, "MAT4");
  json& nodes = file.json["nodes"];
  for (size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].contains("mesh")) continue;
    json skinned = {{"mesh", nodes[i]["mesh"]},
                    {"skin", file.json["skins"].size()},
                    {"translation", {8, 0, 0}}};
    skinned["weights"].push_back(0.25);
    if (nodes[i]["scale"][0] < 0) skinned["scale"] = {-1, 1, 1};
    nodes[i].erase("mesh");
    file.json["skins"].push_back({{"inverseBindMatrices", bind}, {"joints", json::array({i})}});
    file.json["scenes"][0]["nodes"].push_back(nodes.size());
    nodes.push_back(skinned);
  }
  return file;
}

GltfFile WithMatrices() {
  const Scene scene = FormsScene();
  GltfFile file(scene);
  for (size_t n = 0; n < scene.nodes.size(); ++n) {
    json& node = file.json["nodes"][n];
    for (const char* key : {"translation", "rotation", "scale"}) node.erase(key);
    for (int i = 0; i < 16; ++i)
      node["matrix"].push_back(ToMatrix(scene.nodes[n].transform)[i / 4][i % 4]);
  }
  return file;
}

}  // namespace

Scene FormsScene() {
  Scene scene;
  const int wall = AddMaterial(scene, "Wall", {0.6f, 0.5f, 0.4f});
  const int floor = AddMaterial(scene, "Floor", glm::vec3(0.8f));
  scene.images.push_back(std::make_shared<Image>(Image{2, 1, {255, 0, 0, 255, 0, 80, 255, 255}}));
  scene.materials[floor].base_color_texture.image = 0;
  const int panel = AddMaterial(scene, "Panel", glm::vec3(0), {100, 120, 140});
  AddObject(scene, "Room",
            {Inverted(Box({-1, -0.125f, -1}, {1, 1, 1}, wall)),
             Quad({-1, 0, -1}, {0, 0, 2}, {2, 0, 0}, floor)});
  AddObject(scene, "Prop",
            {Box({0, 0, 0}, {0.25f, 0.375f, 0.125f}, wall),
             Quad({0, 0.5f, 0}, {0, 0, 0.375f}, {0.5f, 0, 0}, panel)},
            {.translation_m = {0.25, 0, 0.25}});
  for (const Transform& transform :
       {Transform{{-0.25, 0, -0.5}, {1, 0, 0, 0}, {-1, 1.5, 0.5}},
        Transform{{-0.75, 0, 0.5}, glm::angleAxis(0.7, glm::dvec3(0, 1, 0))}}) {
    Node copy = scene.nodes.back();
    ++copy.id;
    copy.transform = transform;
    scene.nodes.push_back(copy);
  }
  Light& spot = AddPointLight(scene, "Spot", {0.5, 0.9, -0.5}, 50);
  spot.type = LightType::kSpot;
  spot.direction = {0, -1, 0};
  AddCamera(scene, "Camera", {0, 0.5, 0.9}, {0, 0.5, 0});
  Place(scene);
  return scene;
}

std::vector<Form> AllForms() {
  return {{"plain", GltfFile(FormsScene())},
          {"unindexed", Changed(Unindex)},
          {"strips", Changed(Stripify)},
          {"fans", AsFans()},
          {"quantized", Quantized()},
          {"sparse", Changed(MakeSparse)},
          {"meshopt", Changed(CompressWithMeshopt, "EXT_meshopt_compression")},
          {"khr_meshopt", WithKhrMeshopt()},
          {"draco", Changed(CompressWithDraco, "KHR_draco_mesh_compression")},
          {"instanced", Instanced()},
          {"webp", WithWebp()},
          {"posed", Posed()},
          {"matrices", WithMatrices()}};
}

}  // namespace remora::test
