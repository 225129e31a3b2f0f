#include "tests/support/write_glb.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "server/scene/hierarchy.h"
#include "server/scene/images.h"
#include "tests/support/gltf_file.h"

namespace remora::test {
namespace {

using nlohmann::json;

template <typename Vector>
json NumbersOf(const Vector& v) {
  json out;
  for (int i = 0; i < Vector::length(); ++i) out.push_back(v[i]);
  return out;
}

json NumbersOf(const glm::dquat& q) { return NumbersOf(glm::dvec4(q.x, q.y, q.z, q.w)); }

void AppendWord(std::string& out, size_t value) {
  for (int i = 0; i < 4; ++i) out += static_cast<char>(value >> (8 * i));
}

void WriteTexture(GltfFile& file, json& owner, const char* slot, const Texture& texture) {
  if (texture.image < 0) return;
  constexpr int kWraps[] = {10497, 33071, 33648};
  const size_t index = file.json["textures"].size();
  file.json["samplers"][index]["wrapS"] = kWraps[static_cast<int>(texture.wrap_u)];
  file.json["samplers"][index]["wrapT"] = kWraps[static_cast<int>(texture.wrap_v)];
  file.json["textures"][index] = {{"source", texture.image}, {"sampler", index}};
  owner[slot] = {{"index", index}, {"texCoord", texture.uv_set}};
  const glm::mat3x2& m = texture.uv_transform;
  json& transform = owner[slot]["extensions"]["KHR_texture_transform"];
  transform["offset"] = NumbersOf(m[2]);
  transform["rotation"] = std::atan2(-m[0].y, m[0].x);
  transform["scale"] = {glm::length(m[0]), glm::determinant(glm::mat2(m)) / glm::length(m[0])};
}

json WriteMaterial(GltfFile& file, const Material& m) {
  constexpr const char* kModes[] = {"OPAQUE", "MASK", "BLEND"};
  const float strength = std::max({m.emission_nits.r, m.emission_nits.g, m.emission_nits.b, 1.f});
  json out;
  out["name"] = m.name;
  out["pbrMetallicRoughness"]["baseColorFactor"] = NumbersOf(m.base_color);
  out["pbrMetallicRoughness"]["metallicFactor"] = m.metallic;
  out["pbrMetallicRoughness"]["roughnessFactor"] = m.roughness;
  out["emissiveFactor"] = NumbersOf(glm::dvec3(m.emission_nits) / double{strength});
  out["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] = strength;
  out["extensions"]["KHR_materials_transmission"]["transmissionFactor"] = m.transmission;
  out["alphaMode"] = kModes[static_cast<int>(m.alpha_mode)];
  out["alphaCutoff"] = m.alpha_cutoff;
  out["doubleSided"] = m.double_sided;
  WriteTexture(file, out["pbrMetallicRoughness"], "baseColorTexture", m.base_color_texture);
  WriteTexture(file, out["pbrMetallicRoughness"], "metallicRoughnessTexture",
               m.metallic_roughness_texture);
  WriteTexture(file, out, "emissiveTexture", m.emission_texture);
  WriteTexture(file, out, "normalTexture", m.normal_texture);
  if (m.normal_texture.image >= 0) out["normalTexture"]["scale"] = m.normal_scale;
  return out;
}

json WritePrimitive(GltfFile& file, const Primitive& p) {
  json out;
  const auto attribute = [&](const char* name, const auto& values, const char* type) {
    if (!values.empty()) out["attributes"][name] = file.AddAccessor(values, type);
  };
  attribute("POSITION", p.positions, "VEC3");
  glm::vec3 low = p.positions.at(0);
  glm::vec3 high = low;
  for (const glm::vec3 position : p.positions) {
    low = glm::min(low, position);
    high = glm::max(high, position);
  }
  file.json["accessors"].back()["min"] = NumbersOf(low);
  file.json["accessors"].back()["max"] = NumbersOf(high);
  attribute("NORMAL", p.normals, "VEC3");
  attribute("TEXCOORD_0", p.uvs[0], "VEC2");
  attribute("TEXCOORD_1", p.uvs[1], "VEC2");
  attribute("COLOR_0", p.colors, "VEC4");
  out["indices"] = file.AddAccessor(p.indices, "SCALAR", 5125);
  out["material"] = p.material;
  return out;
}

// Adds a node under the one at index `parent`, or as a root for -1.
json& WriteNode(GltfFile& file, const std::string& name, const Transform& t, int parent) {
  json& nodes = file.json["nodes"];
  (parent < 0 ? file.json["scenes"][0]["nodes"] : nodes[parent]["children"])
      .push_back(nodes.size());
  json& out = nodes[nodes.size()];
  out["name"] = name;
  if (t.shear != glm::dvec3(0)) {
    for (int i = 0; i < 16; ++i) out["matrix"].push_back(ToMatrix(t)[i / 4][i % 4]);
    return out;
  }
  out["translation"] = NumbersOf(t.translation_m);
  out["rotation"] = NumbersOf(t.rotation);
  out["scale"] = NumbersOf(t.scale);
  return out;
}

void WritePlacements(GltfFile& file, json& node, const Placements& placements) {
  std::vector<glm::vec3> translations;
  std::vector<glm::vec4> rotations;
  std::vector<glm::vec3> scales;
  for (const glm::mat4x3& placement : placements) {
    const Transform t = ToTransform(glm::dmat4(placement));
    translations.emplace_back(t.translation_m);
    rotations.emplace_back(t.rotation.x, t.rotation.y, t.rotation.z, t.rotation.w);
    scales.emplace_back(t.scale);
  }
  json& attributes = node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
  attributes["TRANSLATION"] = file.AddAccessor(translations, "VEC3");
  attributes["ROTATION"] = file.AddAccessor(rotations, "VEC4");
  attributes["SCALE"] = file.AddAccessor(scales, "VEC3");
}

Transform Facing(glm::dvec3 position_m, glm::dvec3 forward, glm::dvec3 up) {
  if (std::abs(glm::dot(forward, up)) > 0.999) up = {1, 0, 0};
  return {position_m, glm::quatLookAt(glm::normalize(forward), up)};
}

void WriteLight(GltfFile& file, const Light& light, int parent) {
  constexpr const char* kTypes[] = {"directional", "point", "spot"};
  json& lights = file.json["extensions"]["KHR_lights_punctual"]["lights"];
  const Transform t = parent < 0 ? Facing(light.position_m, light.direction, {0, 1, 0})
                                 : Facing(light.local_position_m, light.local_direction, {0, 1, 0});
  WriteNode(file, light.name, t, parent)["extensions"]["KHR_lights_punctual"]["light"] =
      lights.size();
  json& out = lights[lights.size()];
  out["name"] = light.name;
  out["type"] = kTypes[static_cast<int>(light.type)];
  out["color"] = NumbersOf(light.color);
  out["intensity"] = light.intensity;
  if (light.range_m > 0) out["range"] = light.range_m;
  if (light.type != LightType::kSpot) return;
  out["spot"]["innerConeAngle"] = light.inner_cone_rad;
  out["spot"]["outerConeAngle"] = light.outer_cone_rad;
}

}  // namespace

GltfFile::GltfFile(const Scene& scene) {
  json["asset"]["version"] = "2.0";
  for (const char* name :
       {"EXT_mesh_gpu_instancing", "KHR_lights_punctual", "KHR_materials_emissive_strength",
        "KHR_materials_transmission", "KHR_node_visibility", "KHR_texture_transform"}) {
    json["extensionsUsed"].push_back(name);
  }
  for (const auto& image : scene.images) {
    const int view = AddView(EncodePng(*image));
    json["images"].push_back({{"bufferView", view}, {"mimeType", "image/png"}});
  }
  for (const Material& m : scene.materials) json["materials"].push_back(WriteMaterial(*this, m));
  for (size_t i = 0; i < scene.meshes.size(); ++i) {
    for (const Primitive& primitive : scene.meshes[i]->primitives) {
      json["meshes"][i]["primitives"].push_back(WritePrimitive(*this, primitive));
    }
  }
  std::map<uint32_t, int> indices = {{0, -1}};
  for (const Node& node : scene.nodes) {
    indices[node.id] = static_cast<int>(json["nodes"].size());
    auto& out = WriteNode(*this, node.name, node.transform, indices.at(node.parent));
    if (node.mesh >= 0) out["mesh"] = node.mesh;
    if (node.hidden) out["extensions"]["KHR_node_visibility"]["visible"] = false;
    if (node.placements) WritePlacements(*this, out, *node.placements);
  }
  for (const Light& light : scene.lights) WriteLight(*this, light, indices.at(light.node));
  for (const Camera& camera : scene.cameras) {
    const size_t index = json["cameras"].size();
    WriteNode(*this, camera.name, Facing(camera.position_m, camera.forward, camera.up),
              -1)["camera"] = index;
    json["cameras"][index]["type"] = "perspective";
    json["cameras"][index]["perspective"] = {{"yfov", camera.vertical_fov_rad}, {"znear", 0.05}};
  }
}

int GltfFile::AddView(std::string_view bytes) {
  json["bufferViews"].push_back(
      {{"buffer", 0}, {"byteOffset", buffer.size()}, {"byteLength", bytes.size()}});
  buffer.append(bytes).append(-bytes.size() % 4, '\0');
  json["buffers"][0]["byteLength"] = buffer.size();
  return static_cast<int>(json["bufferViews"].size()) - 1;
}

int GltfFile::AddAccessor(std::string_view bytes, size_t count, const char* type,
                          int component_type) {
  const int view = AddView(bytes);
  json["accessors"].push_back(
      {{"bufferView", view}, {"count", count}, {"type", type}, {"componentType", component_type}});
  return static_cast<int>(json["accessors"].size()) - 1;
}

std::string GltfFile::Glb() const {
  std::string text = json.dump();
  text.append(-text.size() % 4, ' ');
  std::string glb = "glTF";
  AppendWord(glb, 2);
  AppendWord(glb, 28 + text.size() + buffer.size());
  AppendWord(glb, text.size());
  glb.append("JSON").append(text);
  AppendWord(glb, buffer.size());
  glb.append("BIN\0", 4).append(buffer);
  return glb;
}

std::string ToGlb(const Scene& scene) { return GltfFile(scene).Glb(); }

std::string WriteGlb(const Scene& scene, const std::filesystem::path& path) {
  std::ofstream(path, std::ios::binary) << ToGlb(scene);
  return path;
}

}  // namespace remora::test
