#include "server/scene/gltf/reader.h"

#include <map>
#include <numbers>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/scene/camera_limits.h"
#include "server/scene/gltf/accessor.h"
#include "server/scene/gltf/materials.h"
#include "server/scene/gltf/meshes.h"
#include "server/scene/hierarchy.h"
#include "server/scene/text.h"

namespace remora::gltf {
namespace {

// As much as an edit may set, so that an edit can restore a light that it removed.
constexpr double kMaxLightColor = 1e6;

glm::dquat ToRotation(glm::dvec4 xyzw) {
  return glm::normalize(glm::dquat(xyzw.w, xyzw.x, xyzw.y, xyzw.z));  // Zero gives no rotation.
}

Transform ReadTransform(const Json& node) {
  if (const Json json = node["matrix"]) {
    if (json.size() != 16) json.Fail("must have 16 numbers");
    glm::dmat4 matrix;
    for (int i = 0; i < 16; ++i) matrix[i / 4][i % 4] = json[i].Number(0);
    return ToTransform(matrix);
  }
  return {.translation_m = node["translation"].Vector(glm::dvec3(0)),
          .rotation = ToRotation(node["rotation"].Vector(glm::dvec4(0, 0, 0, 1))),
          .scale = node["scale"].Vector(glm::dvec3(1))};
}

// What KHR_lights_punctual has no words for.
void ReadLightExtras(const Json& json, Light& light) {
  const std::string_view shape = json["shape"].String();
  if (shape == "rectangle") {
    light.type = LightType::kRectangle;
  } else if (!shape.empty()) {
    json["shape"].Fail(absl::StrCat("is ", Quoted(shape), ", not rectangle"));
  }
  light.radius_m = json["radius"].Clamped(0, 0, kMaxLightSizeM);
  light.angular_diameter_rad = json["angularDiameter"].Clamped(0, 0, std::numbers::pi_v<float>);
  light.width_m = json["width"].Clamped(light.width_m, 0, kMaxLightSizeM);
  light.height_m = json["height"].Clamped(light.height_m, 0, kMaxLightSizeM);
  light.no_shadow = json["noShadow"].Bool(false);
  light.baked = json["baked"].Bool(false);
  light.muted = json["muted"].Bool(false);
}

Light ReadLight(const Json& json) {
  Light light;
  light.name = json["name"].String();
  const std::string_view type = json["type"].String();
  if (type == "directional") {
    light.type = LightType::kDirectional;
  } else if (type == "spot") {
    light.type = LightType::kSpot;
  } else if (type != "point") {
    json["type"].Fail(absl::StrCat("is ", Quoted(type), ", not directional, point or spot"));
  }
  light.color = glm::clamp(json["color"].Vector(glm::dvec3(1)), 0., kMaxLightColor);
  light.intensity = json["intensity"].Clamped(1, 0, kMaxLightQuantity);
  light.range_m = json["range"].Clamped(0, 0, kMaxSceneReachM);
  light.outer_cone_rad = json["spot"]["outerConeAngle"].Clamped(light.outer_cone_rad, 0,
                                                                std::numbers::pi_v<float> / 2);
  light.inner_cone_rad = json["spot"]["innerConeAngle"].Clamped(0, 0, light.outer_cone_rad);
  ReadLightExtras(json.Extra("remora"), light);
  return light;
}

class SceneReader {
 public:
  explicit SceneReader(Document& document) : document_(document), nodes_(document["nodes"]) {}

  Scene Read() {
    nodes_.CheckLimit(nodes_.size(), document_.limits().instances, "nodes");
    links_.resize(nodes_.size());
    LinkParents();
    const std::vector<size_t> order = WalkTrees();
    CheckStatedSize(order);
    ReadMaterials(document_, scene_);
    for (const size_t index : order) ReadNode(index);
    AddDefaultMaterial();
    return std::move(scene_);
  }

 private:
  struct Link {
    std::optional<size_t> parent;
    uint32_t depth = 0;  // 1 for a root, and 0 until the walk comes by.
    bool in_scene = false;
  };

  void LinkParents() {
    for (size_t i = 0; i < links_.size(); ++i) {
      const Json children = nodes_[i]["children"];
      for (size_t c = 0; c < children.size(); ++c) {
        const size_t child = children[c].IndexInto(nodes_);
        if (links_[child].parent) {
          nodes_[child].Fail(absl::StrCat("is a child of both nodes[", *links_[child].parent,
                                          "] and nodes[", i, "]: a cycle, or a shared node"));
        }
        links_[child].parent = i;
      }
    }
  }

  // The nodes of the default scene, depth first. Without a scene, that is all of them.
  std::vector<size_t> WalkTrees() {
    const Json scene = document_["scene"] ? document_.Follow(document_["scene"], "scenes")
                                          : document_["scenes"][0];
    const Json roots = scene["nodes"];
    for (size_t i = 0; i < roots.size(); ++i) links_[roots[i].IndexInto(nodes_)].in_scene = true;

    std::vector<size_t> order;
    std::vector<size_t> pending;
    for (size_t i = links_.size(); i-- > 0;) {
      if (!links_[i].parent) pending.push_back(i);
    }
    while (!pending.empty()) {
      const size_t index = pending.back();
      pending.pop_back();
      const Json node = nodes_[index];
      Link& link = links_[index];
      const Link above = link.parent ? links_[*link.parent] : Link{};
      link.depth = above.depth + 1;
      node.CheckLimit(link.depth, document_.limits().nesting, "levels of nesting");
      ReadTransform(node);  // Refuses a bad one, in the scene or not.
      link.in_scene |= above.in_scene || !scene;
      if (link.in_scene) order.push_back(index);
      const Json children = node["children"];
      for (size_t c = children.size(); c-- > 0;) pending.push_back(children[c].Count());
    }
    for (size_t i = 0; i < links_.size(); ++i) {
      if (links_[i].depth == 0) nodes_[i].Fail("is in or under a cycle of nodes");
    }
    return order;
  }

  static bool PosesItsMesh(const Json& node) { return node["skin"] || node["weights"]; }

  void CheckStatedSize(const std::vector<size_t>& order) const {
    std::map<uint64_t, uint64_t> counted;
    uint64_t triangles = 0;
    for (const size_t index : order) {
      const Json node = nodes_[index];
      if (!node["mesh"]) continue;
      const Json mesh = document_.Follow(node["mesh"], "meshes");
      const auto [entry, is_new] = counted.try_emplace(node["mesh"].Count());
      if (is_new) entry->second = StatedTriangles(document_, mesh);
      if (is_new || PosesItsMesh(node)) triangles += entry->second;
      document_.root().CheckLimit(triangles, document_.limits().triangles, "triangles or more");
    }
  }

  void ReadNode(size_t index) {
    const Json json = nodes_[index];
    const std::optional<size_t> parent = links_[index].parent;
    Node node;
    node.id = index + 1;
    node.name = json["name"].String();
    node.parent = parent && links_[*parent].in_scene ? *parent + 1 : 0;
    node.transform = ReadTransform(json);
    node.hidden = !json.Extension("KHR_node_visibility")["visible"].Bool(true);
    node.no_shadow = json.Extra("remora")["noShadow"].Bool(false);
    if (json["mesh"]) {
      node.mesh = MeshOf(index);
      if (node.mesh >= 0 && !scene_.meshes[node.mesh]->rest.joints.empty()) {
        node.skin = SkinOf(index);
      }
      node.placements = ReadPlacements(json.Extension("EXT_mesh_gpu_instancing")["attributes"]);
    }
    if (const Json reference = json.Extension("KHR_lights_punctual")["light"]) {
      const Json lights = document_.root().Extension("KHR_lights_punctual")["lights"];
      Light& light = scene_.lights.emplace_back(ReadLight(lights[reference.IndexInto(lights)]));
      light.id = light.node = node.id;
      if (light.name.empty()) light.name = node.name;
      document_.Charge(light.name.size());
    }
    if (json["camera"]) {
      const Json lens = document_.Follow(json["camera"], "cameras");
      Camera& camera = scene_.cameras.emplace_back();
      camera.name = node.name.empty() ? lens["name"].String() : node.name;
      camera.vertical_fov_rad =
          lens["perspective"]["yfov"].Clamped(camera.vertical_fov_rad, kMinFovRad, kMaxFovRad);
      camera.node = node.id;
      document_.Charge(camera.name.size());
    }
    scene_.nodes.push_back(std::move(node));
  }

  // An index into the scene's meshes, or -1 for a mesh without triangles.
  int MeshOf(size_t index) {
    const Json node = nodes_[index];
    const auto [entry, is_new] =
        meshes_.try_emplace({node["mesh"].Count(), PosesItsMesh(node) ? index + 1 : 0}, -1);
    if (!is_new) return entry->second;

    const Json json = document_.Follow(node["mesh"], "meshes");
    const Json weights = node["weights"] ? node["weights"] : json["weights"];
    FilePose pose;
    document_.Charge(sizeof(float) * weights.size());
    for (size_t i = 0; i < weights.size(); ++i) {
      pose.morph_weights.push_back(static_cast<float>(weights[i].Number(0)));
    }
    if (node["skin"]) pose.joints = ReadJoints(index);
    Mesh mesh = ReadMesh(document_, json, pose);
    if (mesh.primitives.empty()) return -1;
    scene_.meshes.push_back(std::make_shared<Mesh>(std::move(mesh)));
    return entry->second = static_cast<int>(scene_.meshes.size()) - 1;
  }

  const glm::dmat4& ToWorld(size_t index) {
    const auto [entry, is_new] = to_world_.try_emplace(index);
    if (!is_new) return entry->second;
    const std::optional<size_t> parent = links_[index].parent;
    return entry->second =
               (parent ? ToWorld(*parent) : glm::dmat4(1)) * ToMatrix(ReadTransform(nodes_[index]));
  }

  struct Joint {
    size_t node;
    glm::dmat4 inverse_bind{1};
  };

  std::vector<Joint> ReadSkin(size_t index) {
    const Json skin = document_.Follow(nodes_[index]["skin"], "skins");
    const Json joints = skin["joints"];
    std::optional<Accessor> binds;
    if (const Json matrices = skin["inverseBindMatrices"]) {
      binds.emplace(document_, matrices, 16, 16);
      if (binds->size() < joints.size()) matrices.Fail("has fewer matrices than there are joints");
    }
    document_.Charge(sizeof(glm::mat4) * joints.size());
    std::vector<Joint> out;
    for (size_t j = 0; j < joints.size(); ++j) {
      glm::dmat4& bind = out.emplace_back(Joint{joints[j].IndexInto(nodes_)}).inverse_bind;
      for (int column = 0; binds && column < 4; ++column) bind[column] = binds->Read(j, 4 * column);
    }
    return out;
  }

  // RootSkins() completes it.
  std::shared_ptr<const Skin> SkinOf(size_t index) {
    auto skin = std::make_shared<Skin>();
    for (const Joint& joint : ReadSkin(index)) {
      skin->joints.push_back(joint.node + 1);
      skin->inverse_binds.emplace_back(joint.inverse_bind);
    }
    return skin;
  }

  // Joints alone place a skinned mesh. Undoing its node's transform here lets edits move it.
  std::vector<glm::mat4> ReadJoints(size_t index) {
    const std::vector<Joint> joints = ReadSkin(index);
    const glm::dmat4& to_world = ToWorld(index);
    if (glm::determinant(to_world) == 0) return {};
    const glm::dmat4 to_node = glm::inverse(to_world);
    std::vector<glm::mat4> out;
    out.reserve(joints.size());
    for (const Joint& joint : joints) {
      out.emplace_back(to_node * ToWorld(joint.node) * joint.inverse_bind);
    }
    return out;
  }

  std::shared_ptr<const Placements> ReadPlacements(const Json& attributes) {
    std::optional<size_t> count;
    const auto open = [&](std::string_view name, int width) -> std::optional<Accessor> {
      if (!attributes[name]) return std::nullopt;
      Accessor accessor(document_, attributes[name], width, width);
      if (accessor.size() != count.value_or(accessor.size())) attributes.Fail("differ in length");
      count = accessor.size();
      return accessor;
    };
    const auto translations = open("TRANSLATION", 3);
    const auto rotations = open("ROTATION", 4);
    const auto scales = open("SCALE", 3);
    instances_ += count.value_or(1);
    document_.root().CheckLimit(instances_, document_.limits().instances, "instances or more");
    if (!count) return nullptr;

    auto placements = std::make_shared<Placements>();
    placements->reserve(*count);
    for (size_t i = 0; i < *count; ++i) {
      Transform transform;
      if (translations) transform.translation_m = translations->Read(i);
      if (rotations) transform.rotation = ToRotation(rotations->Read(i));
      if (scales) transform.scale = scales->Read(i);
      const glm::dmat4 m = ToMatrix(transform);
      if (!std::isfinite(glm::length(m[0] + m[1] + m[2] + m[3]))) {
        attributes.Fail(absl::StrCat("are not finite at instance ", i));
      }
      placements->emplace_back(m);
    }
    return placements;
  }

  void AddDefaultMaterial() {
    for (const auto& mesh : scene_.meshes) {
      for (const Primitive& primitive : mesh->primitives) {
        if (static_cast<size_t>(primitive.material) < scene_.materials.size()) continue;
        Material& material = scene_.materials.emplace_back();
        material.name = "Default";
        material.metallic = 1;  // As glTF has it.
      }
    }
  }

  Document& document_;
  Json nodes_;
  std::vector<Link> links_;
  std::map<size_t, glm::dmat4> to_world_;  // Of the nodes that skins have needed.
  // By the file's mesh and the id of the node that poses it, if one does.
  std::map<std::pair<uint64_t, uint64_t>, int> meshes_;
  uint64_t instances_ = 0;
  Scene scene_;
};

}  // namespace

absl::StatusOr<LoadedScene> ReadScene(std::string_view file, FileSource source,
                                      const SceneLimits& limits, bool ignore_required_extensions) {
  try {
    Document document(file, std::move(source), limits);
    document.CheckRequiredExtensions(ignore_required_extensions);
    Scene scene = SceneReader(document).Read();
    return LoadedScene{std::move(scene), document.TakeWarnings()};
  } catch (const Error& error) {
    return absl::Status(error.code, error.what());
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the scene does not fit in memory");
  } catch (const std::length_error&) {
    return absl::ResourceExhaustedError("the scene does not fit in memory");
  }
}

}  // namespace remora::gltf
