#include "server/scene/draft.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/scene/place_edits.h"
#include "server/scene/values.h"

namespace remora {
namespace {

constexpr size_t kMaxNameBytes = 1024;

absl::StatusOr<uint32_t> IdIfOk(const absl::Status& status, uint32_t id) {
  if (!status.ok()) return status;
  return id;
}

}  // namespace

Draft::Draft(const IndexedScene& loaded, IndexedScene scene, const SceneLimits& limits)
    : loaded_(loaded), edited_(std::move(scene)), limits_(limits) {}

absl::StatusOr<IndexedScene> Draft::Finish() && {
  absl::Status status = CheckCopies(edited_.copies, limits_);
  if (status.ok()) {
    status = PlaceEdits(std::move(touched_nodes_), std::move(touched_lights_), edited_);
  }
  if (!status.ok()) return status;
  edited_.scene.nodes = edited_.nodes.items();
  return std::move(edited_);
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
      return IdIfOk(SetValues(edited_.scene.sky, edit.set_sky(), loaded_.scene.sky), 0);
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
    default:
      break;
  }
  return absl::InvalidArgumentError("the edit is empty, or of a kind that this server predates");
}

template <typename T>
absl::StatusOr<uint32_t> Draft::Insert(Catalog<T>& catalog, T item) {
  if (item.name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a name has ", kMaxNameBytes, " bytes at most"));
  }
  if (catalog.items().size() >= limits_.instances) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a scene has ", limits_.instances, " nodes, and as many lights, at most"));
  }
  if (item.id >= 2 * kFirstAddedId || (item.id != 0 && catalog.SerialOf(item.id) != nullptr)) {
    return absl::InvalidArgumentError(absl::StrCat("the id ", item.id, " is taken, or too large"));
  }
  // Ids wrap round in the end, and then skip those that are still in use.
  uint32_t& next_id = edited_.next_id;
  while (item.id == 0) {
    if (next_id >= 2 * kFirstAddedId) next_id = kFirstAddedId;
    if (catalog.SerialOf(next_id) == nullptr) item.id = next_id;
    ++next_id;
  }
  const uint32_t id = item.id;
  next_id = std::max(next_id, id + 1);
  if constexpr (std::is_same_v<T, Node>) {
    edited_.copies += CountCopies(item);
    touched_nodes_.push_back(catalog.Add(std::move(item)));
  } else {
    touched_lights_.push_back(catalog.Add(std::move(item)));
  }
  return id;
}

void Draft::EraseLight(uint64_t serial) {
  const uint32_t id = edited_.lights[serial].id;
  edited_.scene.lights.Erase(id);
  edited_.scene.hidden_lights.Erase(id);
  edited_.lights.Remove(serial);
}

absl::StatusOr<uint64_t> Draft::FindNode(const v1::Target& target) const {
  return edited_.nodes.Find("node", target.id(), target.name());
}

// Blender names a light and the object that holds it apart, and artists know the object's name.
absl::StatusOr<uint64_t> Draft::FindLight(const v1::Target& target) const {
  if (target.id() == 0 && edited_.lights.Named(target.name()).empty()) {
    if (const auto nodes = edited_.nodes.Named(target.name()); nodes.size() == 1) {
      const auto lights = edited_.lights.CarriedBy(edited_.nodes[nodes[0]].id);
      if (lights.size() == 1) return lights[0];
    }
  }
  return edited_.lights.Find("light", target.id(), target.name());
}

std::vector<uint64_t> Draft::Subtree(uint64_t root) const {
  std::vector<uint64_t> serials = {root};
  for (size_t i = 0; i < serials.size(); ++i) {
    const std::vector<uint64_t> children = edited_.nodes.CarriedBy(edited_.nodes[serials[i]].id);
    serials.insert(serials.end(), children.begin(), children.end());
  }
  return serials;
}

// By id, and then those of this batch as they came. The order decides the copies' ids and names.
std::vector<uint64_t> Draft::LightsInCopyingOrder(uint32_t node) const {
  std::vector<uint64_t> serials = edited_.lights.CarriedBy(node);
  std::ranges::sort(serials.begin(), std::ranges::lower_bound(serials, first_added_light_), {},
                    [&](uint64_t serial) { return edited_.lights[serial].id; });
  return serials;
}

glm::dmat4 Draft::ToWorld(uint32_t node) const {
  glm::dmat4 to_world(1);
  while (node != 0) {
    const Node& above = edited_.nodes.ById(node);
    to_world = ToMatrix(above.transform) * to_world;
    node = above.parent;
  }
  return to_world;
}

absl::StatusOr<uint32_t> Draft::AddLight(const v1::AddLight& edit) {
  Light light;
  light.id = edit.id();
  light.name = edit.name();
  if (edit.has_node()) {
    const auto node = FindNode(edit.node());
    if (!node.ok()) return node.status();
    light.node = edited_.nodes[*node].id;
  }
  const absl::Status status = SetValues(
      light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr, ToWorld(light.node));
  if (!status.ok()) return status;
  return Insert(edited_.lights, std::move(light));
}

absl::StatusOr<uint32_t> Draft::SetLight(const v1::SetLight& edit) {
  const auto found = FindLight(edit.light());
  if (!found.ok()) return found.status();
  touched_lights_.push_back(*found);
  Light& light = edited_.lights.Mutable(*found);
  return IdIfOk(SetValues(light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr,
                          ToWorld(light.node)),
                light.id);
}

absl::StatusOr<uint32_t> Draft::RemoveLight(const v1::RemoveLight& edit) {
  const auto found = FindLight(edit.light());
  if (!found.ok()) return found.status();
  const uint32_t id = edited_.lights[*found].id;
  EraseLight(*found);
  return id;
}

absl::StatusOr<uint32_t> Draft::AddNode(const v1::AddNode& edit) {
  Node node;
  if (edit.has_like()) {
    const auto like = loaded_.nodes.Find("loaded node", edit.like().id(), edit.like().name());
    if (!like.ok()) return like.status();
    node = loaded_.nodes[*like];
  }
  node.id = edit.id();
  node.name = edit.name();
  node.parent = 0;
  if (edit.has_parent()) {
    const auto parent = FindNode(edit.parent());
    if (!parent.ok()) return parent.status();
    node.parent = edited_.nodes[*parent].id;
  }
  uint64_t depth = 1;
  for (uint32_t above = node.parent; above != 0; above = edited_.nodes.ById(above).parent) ++depth;
  if (depth > limits_.nesting) {
    return absl::ResourceExhaustedError(
        absl::StrCat("nodes nest ", limits_.nesting, " deep at most"));
  }
  if (absl::Status status = SetValues(node, edit.values()); !status.ok()) return status;
  return Insert(edited_.nodes, std::move(node));
}

absl::StatusOr<uint32_t> Draft::SetNode(const v1::SetNode& edit) {
  const auto found = FindNode(edit.node());
  if (!found.ok()) return found.status();
  touched_nodes_.push_back(*found);
  Node& node = edited_.nodes.Mutable(*found);
  return IdIfOk(SetValues(node, edit.values()), node.id);
}

// Copies get names of their own, so that the originals' stay unambiguous.
absl::StatusOr<uint32_t> Draft::CopyNode(const v1::CopyNode& edit) {
  const auto root = FindNode(edit.node());
  if (!root.ok()) return root.status();
  Catalog<Node>& nodes = edited_.nodes;
  const uint64_t root_copy = nodes.next_serial();
  absl::flat_hash_map<uint32_t, uint32_t> copies = {{nodes[*root].parent, nodes[*root].parent}};
  for (const uint64_t serial : Subtree(*root)) {
    Node node = nodes[serial];
    const uint32_t original = std::exchange(node.id, 0);
    node.parent = copies.at(node.parent);
    node.name = serial == *root && !edit.name().empty()
                    ? edit.name()
                    : nodes.FreshName(node.name, node_numbers_[node.name]);
    const auto copy = Insert(nodes, std::move(node));
    if (!copy.ok()) return copy.status();
    copies[original] = *copy;
    for (const uint64_t carried : LightsInCopyingOrder(original)) {
      Light light = edited_.lights[carried];
      light.id = 0;
      light.node = *copy;
      light.name = edited_.lights.FreshName(light.name, light_numbers_[light.name]);
      const auto added = Insert(edited_.lights, std::move(light));
      if (!added.ok()) return added.status();
    }
  }
  Node& copy = nodes.Mutable(root_copy);
  return IdIfOk(SetValues(copy, edit.values()), copy.id);
}

absl::StatusOr<uint32_t> Draft::RemoveNode(const v1::RemoveNode& edit) {
  const auto root = FindNode(edit.node());
  if (!root.ok()) return root.status();
  const uint32_t id = edited_.nodes[*root].id;
  for (const uint64_t serial : Subtree(*root)) {
    const Node& node = edited_.nodes[serial];
    for (const uint64_t light : edited_.lights.CarriedBy(node.id)) EraseLight(light);
    placer_.Remove(node);
    edited_.copies -= CountCopies(node);
    edited_.nodes.Remove(serial);
  }
  return id;
}

absl::StatusOr<uint32_t> Draft::SetMaterial(const v1::SetMaterial& edit) {
  const auto found =
      edited_.materials.Find("material", edit.material().id(), edit.material().name());
  if (!found.ok()) return found.status();
  const uint32_t id = edited_.materials[*found].id;
  return IdIfOk(SetValues(edited_.scene.materials[id - 1], edit), id);
}

}  // namespace remora
