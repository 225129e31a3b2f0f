#include "server/scene/draft.h"

#include <utility>

#include "server/scene/hierarchy.h"
#include "server/scene/values.h"

namespace remora {
namespace {

constexpr size_t kMaxNameBytes = 1024;

template <typename T>
absl::StatusOr<T*> FindTarget(Catalog<T>& catalog, const v1::Target& target) {
  return catalog.Find(target.id(), target.name());
}

absl::StatusOr<uint32_t> IdIfOk(const absl::Status& status, uint32_t id) {
  if (!status.ok()) return status;
  return id;
}

}  // namespace

Draft::Draft(const Scene& loaded, Scene scene, uint32_t next_id, const SceneLimits& limits)
    : loaded_(loaded),
      scene_(std::move(scene)),
      next_id_(next_id),
      limits_(limits),
      nodes_("node", std::move(scene_.nodes)),
      lights_("light", std::move(scene_.lights)) {
  for (Light& light : std::exchange(scene_.hidden_lights, {})) lights_.Add(std::move(light));
}

Scene Draft::Finish() && {
  scene_.nodes = nodes_.Take();
  scene_.lights = lights_.Take();
  return std::move(scene_);
}

absl::StatusOr<uint32_t> Draft::Apply(const v1::Edit& edit) {
  switch (edit.change_case()) {
    case v1::Edit::kAddLight:
      return AddLight(edit.add_light());
    case v1::Edit::kSetLight:
      return SetLight(edit.set_light());
    case v1::Edit::kRemoveLight:
      return RemoveLight(edit.remove_light());
    case v1::Edit::kSetSky:
      return IdIfOk(SetValues(scene_.sky, edit.set_sky(), loaded_.sky), 0);
    case v1::Edit::kAddNode:
      return AddNode(edit.add_node());
    case v1::Edit::kSetNode:
      return SetNode(edit.set_node());
    case v1::Edit::kCopyNode:
      return CopyNode(edit.copy_node());
    case v1::Edit::kRemoveNode:
      return RemoveNode(edit.remove_node());
    case v1::Edit::kSetMaterial:
      return SetMaterial(edit.set_material());
    case v1::Edit::CHANGE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("the edit is empty, or of a kind that this server predates");
}

template <typename T>
absl::StatusOr<uint32_t> Draft::Insert(Catalog<T>& catalog, T item) {
  if (item.name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a name has ", kMaxNameBytes, " bytes at most"));
  }
  if (catalog.size() >= limits_.instances) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a scene has ", limits_.instances, " nodes, and as many lights, at most"));
  }
  if (item.id >= 2 * kFirstAddedId || (item.id != 0 && catalog.ById(item.id) != nullptr)) {
    return absl::InvalidArgumentError(absl::StrCat("the id ", item.id, " is taken, or too large"));
  }
  // Ids wrap round in the end, and then skip those that are still in use.
  while (item.id == 0) {
    if (next_id_ >= 2 * kFirstAddedId) next_id_ = kFirstAddedId;
    if (catalog.ById(next_id_) == nullptr) item.id = next_id_;
    ++next_id_;
  }
  const uint32_t id = item.id;
  next_id_ = std::max(next_id_, id + 1);
  if constexpr (std::is_same_v<T, Node>) {
    AttachedTo(item.parent).nodes.push_back(id);
  } else {
    AttachedTo(item.node).lights.push_back(id);
  }
  catalog.Add(std::move(item));
  return id;
}

// Blender names a light and the object that holds it apart, and artists know the object's name.
absl::StatusOr<Light*> Draft::FindLight(const v1::Target& target) {
  auto light = FindTarget(lights_, target);
  if (!absl::IsNotFound(light.status()) || target.id() != 0) return light;
  const auto node = nodes_.Find(0, target.name());
  if (!node.ok() || AttachedTo((*node)->id).lights.size() != 1) return light;
  return lights_.ById(AttachedTo((*node)->id).lights[0]);
}

glm::dmat4 Draft::ToWorld(uint32_t node) {
  glm::dmat4 to_world(1);
  for (; node != 0; node = nodes_.ById(node)->parent) {
    to_world = ToMatrix(nodes_.ById(node)->transform) * to_world;
  }
  return to_world;
}

Draft::Attached& Draft::AttachedTo(uint32_t node) {
  if (!attached_) {
    attached_.emplace();
    nodes_.ForEach(
        [&](const Node& child) { (*attached_)[child.parent].nodes.push_back(child.id); });
    lights_.ForEach(
        [&](const Light& light) { (*attached_)[light.node].lights.push_back(light.id); });
  }
  return (*attached_)[node];
}

std::vector<uint32_t> Draft::Subtree(uint32_t root) {
  std::vector<uint32_t> ids = {root};
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::vector<uint32_t>& children = AttachedTo(ids[i]).nodes;
    ids.insert(ids.end(), children.begin(), children.end());
  }
  return ids;
}

absl::StatusOr<uint32_t> Draft::AddLight(const v1::AddLight& edit) {
  Light light;
  light.id = edit.id();
  light.name = edit.name();
  if (edit.has_node()) {
    const auto node = FindTarget(nodes_, edit.node());
    if (!node.ok()) return node.status();
    light.node = (*node)->id;
  }
  const absl::Status status = SetValues(
      light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr, ToWorld(light.node));
  if (!status.ok()) return status;
  return Insert(lights_, std::move(light));
}

absl::StatusOr<uint32_t> Draft::SetLight(const v1::SetLight& edit) {
  const auto found = FindLight(edit.light());
  if (!found.ok()) return found.status();
  Light& light = **found;
  return IdIfOk(SetValues(light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr,
                          ToWorld(light.node)),
                light.id);
}

absl::StatusOr<uint32_t> Draft::RemoveLight(const v1::RemoveLight& edit) {
  const auto light = FindLight(edit.light());
  if (!light.ok()) return light.status();
  const uint32_t id = (*light)->id;
  if ((*light)->node != 0) std::erase(AttachedTo((*light)->node).lights, id);
  lights_.Remove(id);
  return id;
}

absl::StatusOr<uint32_t> Draft::AddNode(const v1::AddNode& edit) {
  Node node;
  if (edit.has_like()) {
    if (!loaded_nodes_) loaded_nodes_.emplace("loaded node", loaded_.nodes);
    const auto like = FindTarget(*loaded_nodes_, edit.like());
    if (!like.ok()) return like.status();
    node = **like;
  }
  node.id = edit.id();
  node.name = edit.name();
  node.parent = 0;
  if (edit.has_parent()) {
    const auto parent = FindTarget(nodes_, edit.parent());
    if (!parent.ok()) return parent.status();
    node.parent = (*parent)->id;
  }
  uint64_t depth = 1;
  for (uint32_t above = node.parent; above != 0; above = nodes_.ById(above)->parent) ++depth;
  if (depth > limits_.nesting) {
    return absl::ResourceExhaustedError(
        absl::StrCat("nodes nest ", limits_.nesting, " deep at most"));
  }
  if (absl::Status status = SetValues(node, edit.values()); !status.ok()) return status;
  return Insert(nodes_, std::move(node));
}

absl::StatusOr<uint32_t> Draft::SetNode(const v1::SetNode& edit) {
  const auto node = FindTarget(nodes_, edit.node());
  if (!node.ok()) return node.status();
  return IdIfOk(SetValues(**node, edit.values()), (*node)->id);
}

// Copies get names of their own, so that the originals' stay unambiguous.
absl::StatusOr<uint32_t> Draft::CopyNode(const v1::CopyNode& edit) {
  const auto found = FindTarget(nodes_, edit.node());
  if (!found.ok()) return found.status();
  const uint32_t root = (*found)->id;
  absl::flat_hash_map<uint32_t, uint32_t> copies = {{(*found)->parent, (*found)->parent}};
  for (const uint32_t original : Subtree(root)) {
    Node node = *nodes_.ById(original);
    node.id = 0;
    node.parent = copies.at(node.parent);
    node.name =
        original == root && !edit.name().empty() ? edit.name() : nodes_.FreshName(node.name);
    const auto copy = Insert(nodes_, std::move(node));
    if (!copy.ok()) return copy.status();
    copies[original] = *copy;
    for (const uint32_t id : std::vector(AttachedTo(original).lights)) {
      Light light = *lights_.ById(id);
      light.id = 0;
      light.node = *copy;
      light.name = lights_.FreshName(light.name);
      if (auto added = Insert(lights_, std::move(light)); !added.ok()) return added.status();
    }
  }
  return IdIfOk(SetValues(*nodes_.ById(copies[root]), edit.values()), copies[root]);
}

absl::StatusOr<uint32_t> Draft::RemoveNode(const v1::RemoveNode& edit) {
  const auto node = FindTarget(nodes_, edit.node());
  if (!node.ok()) return node.status();
  const uint32_t root = (*node)->id;
  if ((*node)->parent != 0) std::erase(AttachedTo((*node)->parent).nodes, root);
  for (const uint32_t id : Subtree(root)) {
    for (const uint32_t light : std::exchange(AttachedTo(id), {}).lights) lights_.Remove(light);
    nodes_.Remove(id);
  }
  return root;
}

absl::StatusOr<uint32_t> Draft::SetMaterial(const v1::SetMaterial& edit) {
  if (!materials_) {
    materials_.emplace("material", std::vector<MaterialName>());
    for (uint32_t i = 0; i < scene_.materials.size(); ++i) {
      materials_->Add({i + 1, scene_.materials[i].name});
    }
  }
  const auto material = FindTarget(*materials_, edit.material());
  if (!material.ok()) return material.status();
  return IdIfOk(SetValues(scene_.materials[(*material)->id - 1], edit), (*material)->id);
}

}  // namespace remora
