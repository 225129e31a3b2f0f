#include "server/scene/node_draft.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/place_edits.h"
#include "server/scene/quota.h"
#include "server/scene/text.h"
#include "server/scene/values.h"

namespace remora {
namespace {

// What a draft keeps of each thing that it has added or touched, even after its removal. Smaller
// lets a batch that copies and removes in turn outgrow the budget; larger refuses it sooner.
constexpr uint64_t kTraceBytes = 48;

absl::StatusOr<uint32_t> IdIfOk(const absl::Status& status, uint32_t id) {
  if (!status.ok()) return status;
  return id;
}

}  // namespace

absl::Status NodeDraft::Finish() {
  absl::Status status = CheckCopies(edited_.copies, limits_);
  if (status.ok()) {
    status = PlaceEdits(std::move(touched_nodes_), std::move(touched_lights_),
                        registrar_.actor().player, edited_);
  }
  edited_.scene.nodes = edited_.nodes.items();
  return status;
}

template <typename T>
absl::StatusOr<uint32_t> NodeDraft::Insert(ThingKind kind, Catalog<T>& catalog, T item) {
  if (catalog.items().size() >= limits_.instances) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a scene has ", limits_.instances, " nodes, and as many lights, at most"));
  }
  const absl::Status status = meter_.Spend(Footprint::LeastBytesOf(item) + kTraceBytes);
  if (!status.ok()) return status;
  absl::StatusOr<uint32_t> id = registrar_.Admit({kind, item.id}, item.name);
  if (!id.ok()) return id;
  item.id = *id;
  (kind == ThingKind::kNode ? touched_nodes_ : touched_lights_)
      .push_back(catalog.Add(std::move(item)));
  return id;
}

absl::StatusOr<uint32_t> NodeDraft::InsertNode(Node node, AssetRef placements) {
  if (node.mesh >= 0) {
    const Thing mesh{ThingKind::kMesh, edited_.meshes.ids[node.mesh]};
    if (absl::Status status = registrar_.RequireUse(mesh); !status.ok()) return status;
  }
  if (absl::Status status = registrar_.Charge({.bytes = PoseBytes(node)}); !status.ok())
    return status;
  if (placements != nullptr) node.placements = placements->As<Placements>();
  edited_.copies += CountCopies(node);
  absl::StatusOr<uint32_t> id = Insert(ThingKind::kNode, edited_.nodes, std::move(node));
  if (!id.ok()) return id;
  edited_.Link(edited_.nodes.ById(*id), true);
  if (placements != nullptr) edited_.placements.Mutable(*id) = std::move(placements);
  return id;
}

Node& NodeDraft::Touch(uint32_t id) {
  return edited_.nodes.Mutable(touched_nodes_.emplace_back(*edited_.nodes.SerialOf(id)));
}

void NodeDraft::PlaceAgain(Thing thing) {
  if (thing.kind == ThingKind::kNode) touched_nodes_.push_back(*edited_.nodes.SerialOf(thing.id));
  if (thing.kind == ThingKind::kLight)
    touched_lights_.push_back(*edited_.lights.SerialOf(thing.id));
}

absl::Status NodeDraft::Withdraw(int mesh) {
  const std::vector<uint32_t> users = edited_.meshes.users.Of(mesh);
  if (absl::Status status = meter_.Spend(kTraceBytes * users.size()); !status.ok()) return status;
  for (const uint32_t id : users) {
    registrar_.NoteChanged({ThingKind::kNode, id});
    placer_.Remove(edited_.nodes[touched_nodes_.emplace_back(*edited_.nodes.SerialOf(id))]);
  }
  placer_.ForgetMesh(mesh);
  return absl::OkStatus();
}

void NodeDraft::SetPanoramaSun(const Sky& before, const Sky& after) {
  const Light* old = edited_.FindLight(kPanoramaSunId);
  const std::optional<Light> sun = FollowSky(old, before, after);
  if (old == nullptr) {
    if (sun) touched_lights_.push_back(edited_.lights.Add(*sun));
  } else if (sun) {
    edited_.lights.Mutable(touched_lights_.emplace_back(*edited_.lights.SerialOf(sun->id))) = *sun;
  } else {
    EraseLight(kPanoramaSunId);
  }
}

void NodeDraft::EraseLight(uint32_t id) {
  meter_.Refund(Footprint::LeastBytesOf(edited_.lights.ById(id)));
  edited_.scene.lights.Erase(id);
  edited_.scene.hidden_lights.Erase(id);
  edited_.lights.Remove(*edited_.lights.SerialOf(id));
  registrar_.Forget({ThingKind::kLight, id});
}

void NodeDraft::EraseNode(uint32_t id) {
  for (const uint64_t serial : Subtree(id)) {
    const Node& node = edited_.nodes[serial];
    for (const uint64_t light : edited_.lights.CarriedBy(node.id)) {
      EraseLight(edited_.lights[light].id);
    }
    placer_.Remove(node);
    edited_.Link(node, false);
    for (const uint32_t skinned : edited_.skinned.Of(node.id)) {
      touched_nodes_.push_back(*edited_.nodes.SerialOf(skinned));
    }
    edited_.placements.Erase(node.id);
    edited_.copies -= CountCopies(node);
    meter_.Refund(Footprint::LeastBytesOf(node));
    registrar_.Forget({ThingKind::kNode, node.id});
    edited_.nodes.Remove(serial);
  }
}

std::vector<uint64_t> NodeDraft::Subtree(uint32_t root) const {
  std::vector<uint64_t> serials = {*edited_.nodes.SerialOf(root)};
  for (size_t i = 0; i < serials.size(); ++i) {
    const std::vector<uint64_t> children = edited_.nodes.CarriedBy(edited_.nodes[serials[i]].id);
    serials.insert(serials.end(), children.begin(), children.end());
  }
  return serials;
}

// By id, and then those of this batch as they came. The order decides the copies' ids and names.
std::vector<uint64_t> NodeDraft::LightsInCopyingOrder(uint32_t node) const {
  std::vector<uint64_t> serials = edited_.lights.CarriedBy(node);
  std::ranges::sort(serials.begin(), std::ranges::lower_bound(serials, first_added_light_), {},
                    [&](uint64_t serial) { return edited_.lights[serial].id; });
  return serials;
}

glm::dmat4 NodeDraft::ToWorld(uint32_t node) const {
  glm::dmat4 to_world(1);
  while (node != 0) {
    const Node& above = edited_.nodes.ById(node);
    to_world = ToMatrix(above.transform) * to_world;
    node = above.parent;
  }
  return to_world;
}

absl::StatusOr<uint32_t> NodeDraft::AddLight(const v1::AddLight& edit) {
  if (edit.id() == kPanoramaSunId) {
    return absl::InvalidArgumentError(
        absl::StrCat("the id ", edit.id(), " is the panorama's sun's"));
  }
  Light light;
  light.id = edit.id();
  light.name = edit.name();
  if (edit.has_node()) {
    const auto node = registrar_.Find(ThingKind::kNode, edit.node(), Right::kChange);
    if (!node.ok()) return node.status();
    light.node = *node;
  }
  const absl::Status status = SetValues(
      light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr, ToWorld(light.node));
  if (!status.ok()) return status;
  return Insert(ThingKind::kLight, edited_.lights, std::move(light));
}

absl::StatusOr<uint32_t> NodeDraft::SetLight(const v1::SetLight& edit) {
  const auto id = registrar_.Find(ThingKind::kLight, edit.light(), Right::kChange);
  if (!id.ok()) return id.status();
  Light& light =
      edited_.lights.Mutable(touched_lights_.emplace_back(*edited_.lights.SerialOf(*id)));
  return IdIfOk(SetValues(light, edit.values(), edit.has_on_node() ? &edit.on_node() : nullptr,
                          ToWorld(light.node)),
                *id);
}

absl::StatusOr<uint32_t> NodeDraft::RemoveLight(const v1::RemoveLight& edit) {
  absl::StatusOr<uint32_t> id = registrar_.Find(ThingKind::kLight, edit.light(), Right::kRemove);
  if (id.ok() && *id == kPanoramaSunId) {
    return absl::InvalidArgumentError(
        "the panorama's sun can't be removed; mute it, or switch extract_sun off to put it back");
  }
  if (id.ok()) EraseLight(*id);
  return id;
}

absl::StatusOr<uint32_t> NodeDraft::SetValuesOf(uint32_t id, const v1::NodeValues& values) {
  Node& node = Touch(id);
  if (values.has_mesh()) {
    absl::StatusOr<int> mesh = -1;
    if (values.mesh().id() != 0 || !values.mesh().name().empty()) {
      mesh = registrar_.FindToUse(ThingKind::kMesh, values.mesh());
    }
    if (!mesh.ok()) return mesh.status();
    placer_.Remove(node);
    if (node.mesh >= 0) edited_.meshes.users.Remove(node.mesh, id);
    node.mesh = *mesh;
    if (node.mesh >= 0) edited_.meshes.users.Add(node.mesh, id);
  }
  absl::Status status = SetValues(node, values);
  if (values.has_joint_matrices() || values.has_morph_weights()) {
    status.Update(registrar_.Charge({.bytes = PoseBytes(node)}));
  }
  return IdIfOk(status, id);
}

absl::StatusOr<uint32_t> NodeDraft::AddNode(const v1::AddNode& edit) {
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
    const auto parent = registrar_.Find(ThingKind::kNode, edit.parent(), Right::kChange);
    if (!parent.ok()) return parent.status();
    node.parent = *parent;
  }
  uint64_t depth = 1;
  for (uint32_t above = node.parent; above != 0; above = edited_.nodes.ById(above).parent) ++depth;
  if (depth > limits_.nesting) {
    return absl::ResourceExhaustedError(
        absl::StrCat("nodes nest ", limits_.nesting, " deep at most"));
  }
  if (edit.has_skin()) {
    auto skin = std::make_shared<Skin>();
    absl::Status status = SetValues(*skin, edit.skin());
    for (const uint32_t joint : skin->joints) {
      if (status.ok()) status = registrar_.RequireJoint(joint);
    }
    if (!status.ok()) return status;
    node.skin = std::move(skin);
  }
  absl::StatusOr<AssetRef> placements = AssetRef();
  if (!edit.placements().empty()) {
    placements = content_.FindAsset<Placements>("a list of placements", edit.placements());
  }
  if (!placements.ok()) return placements.status();
  const absl::StatusOr<uint32_t> id = InsertNode(std::move(node), *placements);
  return id.ok() ? SetValuesOf(*id, edit.values()) : id;
}

absl::StatusOr<uint32_t> NodeDraft::SetNode(const v1::SetNode& edit) {
  const auto id = registrar_.Find(ThingKind::kNode, edit.node(), Right::kChange);
  return id.ok() ? SetValuesOf(*id, edit.values()) : id;
}

absl::Status NodeDraft::CopyLights(uint32_t from, uint32_t to) {
  for (const uint64_t carried : LightsInCopyingOrder(from)) {
    Light light = edited_.lights[carried];
    light.id = 0;
    light.node = to;
    light.name = edited_.lights.FreshName(light.name, light_numbers_[light.name]);
    const auto added = Insert(ThingKind::kLight, edited_.lights, std::move(light));
    if (!added.ok()) return added.status();
  }
  return absl::OkStatus();
}

// A copy of a character follows its own joints, where those were copied with it.
void NodeDraft::FollowCopiedJoints(const absl::flat_hash_map<uint32_t, uint32_t>& copies) {
  const auto follow = [&](uint32_t& id) {
    if (const auto copy = copies.find(id); copy != copies.end()) id = copy->second;
  };
  for (const auto& [original, copy] : copies) {
    if (original == copy || edited_.nodes.ById(copy).skin == nullptr) continue;
    Node& node = Touch(copy);
    auto skin = std::make_shared<Skin>(*node.skin);
    follow(skin->root);
    std::ranges::for_each(skin->joints, follow);
    edited_.Link(node, false);
    node.skin = std::move(skin);
    edited_.Link(node, true);
  }
}

// It counts too few where it can't tell: it leaves out copies of what the run itself makes.
absl::Status NodeDraft::ForeseeCopies(const v1::EditBatch& batch, int first) {
  if (limits_.memory == nullptr || registrar_.is_player()) return absl::OkStatus();
  absl::flat_hash_map<uint32_t, uint64_t> gained;  // The nodes that come below each node.
  uint64_t copied = 0;
  for (int i = first; i < batch.edits_size() && batch.edits(i).has_copy_node(); ++i) {
    const v1::CopyNode& edit = batch.edits(i).copy_node();
    // The error for a name that is unknown would read all names.
    if (edit.node().id() == 0 && !edited_.nodes.Has(edit.node().name())) continue;
    const auto root = registrar_.Find(ThingKind::kNode, edit.node(), Right::kNone);
    if (!root.ok()) break;
    const uint64_t nodes = Subtree(*root).size() + gained[*root];
    copied += nodes;
    absl::Status status = meter_.Expect(copied * Footprint::LeastBytesOf(Node()));
    if (!status.ok()) return status;
    if (!edit.name().empty() && edited_.nodes.Has(edit.name()))
      break;  // It may take the name over.
    for (uint32_t id = *root; (id = edited_.nodes.ById(id).parent) != 0;) gained[id] += nodes;
  }
  return absl::OkStatus();
}

// Copies get names of their own, so that the originals' stay unambiguous.
absl::StatusOr<uint32_t> NodeDraft::CopyNode(const v1::CopyNode& edit) {
  const auto root = registrar_.Find(ThingKind::kNode, edit.node(), Right::kNone);
  if (!root.ok()) return root.status();
  const uint32_t parent = edited_.nodes.ById(*root).parent;
  if (parent != 0) {
    const absl::Status status = registrar_.Require({ThingKind::kNode, parent}, Right::kChange);
    if (!status.ok()) return status;
  }
  absl::flat_hash_map<uint32_t, uint32_t> copies = {{parent, parent}};
  for (const uint64_t serial : Subtree(*root)) {
    Node node = edited_.nodes[serial];
    const uint32_t original = std::exchange(node.id, 0);
    node.parent = copies.at(node.parent);
    node.name = original == *root && !edit.name().empty()
                    ? edit.name()
                    : edited_.nodes.FreshName(node.name, node_numbers_[node.name]);
    const AssetRef* placements = edited_.placements.Find(original);
    const auto copy = InsertNode(std::move(node), placements != nullptr ? *placements : nullptr);
    if (!copy.ok()) return copy.status();
    copies[original] = *copy;
    if (absl::Status status = CopyLights(original, *copy); !status.ok()) return status;
  }
  FollowCopiedJoints(copies);
  return SetValuesOf(copies.at(*root), edit.values());
}

absl::StatusOr<uint32_t> NodeDraft::RemoveNode(const v1::RemoveNode& edit) {
  absl::StatusOr<uint32_t> root = registrar_.Find(ThingKind::kNode, edit.node(), Right::kRemove);
  if (!root.ok()) return root;
  std::vector<uint32_t> meshes;
  for (const uint64_t serial : Subtree(*root)) {
    const Node& node = edited_.nodes[serial];
    absl::Status status = registrar_.Require({ThingKind::kNode, node.id}, Right::kRemove);
    for (const uint64_t light : edited_.lights.CarriedBy(node.id)) {
      status.Update(
          registrar_.Require({ThingKind::kLight, edited_.lights[light].id}, Right::kRemove));
    }
    if (!status.ok()) return status;
    if (edit.with_content() && node.mesh >= 0) meshes.push_back(edited_.meshes.ids[node.mesh]);
  }
  EraseNode(*root);
  for (const uint32_t mesh : meshes) content_.Prune({ThingKind::kMesh, mesh});
  return root;
}

bool NodeDraft::MustSkip(uint32_t id) {
  if (edited_.FindNode(id) != nullptr &&
      registrar_.Allows({ThingKind::kNode, id}, Right::kChange)) {
    return false;
  }
  if (skipped_.size() < kMaxListedSkips) skipped_.push_back(id);
  return true;
}

absl::StatusOr<uint32_t> NodeDraft::SetTransforms(const v1::SetTransforms& edit) {
  if (absl::Status status = CheckLengths(edit); !status.ok()) return status;
  for (int i = 0; i < edit.nodes_size(); ++i) {
    if (MustSkip(edit.nodes(i))) continue;
    const absl::Status status = SetValues(Touch(edit.nodes(i)).transform, edit, i);
    if (status.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat("node ", edit.nodes(i), ": ", status.message()));
  }
  return 0;
}

absl::StatusOr<uint32_t> NodeDraft::SetPose(const v1::SetPose& edit) {
  if (MustSkip(edit.node())) return 0;
  Node& node = Touch(edit.node());
  const MeshExtent mesh = node.mesh >= 0 ? edited_.extents[node.mesh] : MeshExtent();
  const auto mismatch = [&](size_t has, const char* what, size_t given) {
    return absl::InvalidArgumentError(absl::StrCat("the mesh of node ", node.id, " ",
                                                   Quoted(node.name), " has ", has, what,
                                                   ", and the pose has ", given));
  };
  const size_t joints = edit.joint_matrices_size() / 12;
  if (joints > 0 && (joints < mesh.joints || mesh.joints == 0)) {
    return mismatch(mesh.joints, " joints", joints);
  }
  if (const size_t weights = edit.morph_weights_size(); weights > mesh.morph_targets) {
    return mismatch(mesh.morph_targets, " morph targets", weights);
  }
  registrar_.NoteChanged({ThingKind::kNode, node.id});
  absl::Status status = SetValues(node, edit);
  status.Update(registrar_.Charge({.bytes = PoseBytes(node)}));
  return IdIfOk(status, node.id);
}

}  // namespace remora
