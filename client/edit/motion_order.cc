#include "client/edit/motion_order.h"

#include <algorithm>

namespace remora {
namespace {

// Such values are stored relative to the light's node, as that stands at the time.
bool PlacesInWorld(const v1::LightValues& values) {
  return values.has_position_m() || values.has_direction() || values.has_up();
}

// Whether `holds` for everything that the target may mean, and it may mean something.
template <typename List, typename Holds>
bool HoldsForTarget(const List& things, const v1::Target& target, const Holds& holds) {
  bool found = false;
  for (const auto& thing : things) {
    const bool named = !target.name().empty() && thing.name() == target.name();
    if (!named && thing.id() != target.id()) continue;
    if (!holds(thing)) return false;
    found = true;
  }
  return found;
}

}  // namespace

bool Rebinds(const v1::EditBatch& edits) {
  return std::any_of(edits.edits().begin(), edits.edits().end(), [](const v1::Edit& edit) {
    return edit.add_light().has_node() || edit.add_model().has_parent() || edit.has_copy_node() ||
           edit.set_node().values().has_mesh() || edit.has_reset();
  });
}

std::vector<const v1::SceneNode*> NodeDirectory::Lineage(uint32_t id) {
  if (nodes_.empty() && scene_ != nullptr) {
    for (const v1::SceneNode& node : scene_->nodes()) nodes_.emplace(node.id(), &node);
  }
  std::vector<const v1::SceneNode*> lineage;
  while (id != 0) {
    const auto found = nodes_.find(id);
    if (found == nodes_.end() || lineage.size() == nodes_.size()) return {};  // Or in a circle.
    lineage.push_back(found->second);
    id = found->second->parent();
  }
  return lineage;
}

bool MotionOrder::Things::MayHave(const v1::Target& target) const {
  return ids.contains(target.id()) || (!target.name().empty() && names.contains(target.name()));
}

bool MotionOrder::MayPass(const v1::EditBatch& edits) {
  return std::all_of(edits.edits().begin(), edits.edits().end(),
                     [this](const v1::Edit& edit) { return MayPass(edit); });
}

bool MotionOrder::MayPass(const v1::Edit& edit) {
  switch (edit.change_case()) {
    case v1::Edit::kSetSky:
    case v1::Edit::kAddMaterial:
    case v1::Edit::kSetMaterial:
    case v1::Edit::kRemoveMaterial:
    case v1::Edit::kAddTexture:
    case v1::Edit::kSetTexture:
    case v1::Edit::kRemoveTexture:
    case v1::Edit::kAddMesh:
    case v1::Edit::kRemoveMesh:
    case v1::Edit::kAddModel:
    case v1::Edit::kRemoveLight:
    case v1::Edit::kSaveCamera:
    case v1::Edit::kRemoveCamera:
      return true;
    case v1::Edit::kAddNode:
      return edit.add_node().id() == 0;  // Otherwise an undo brings back a node that may move.
    case v1::Edit::kSetNode:
      return NothingMovesBelow(edit.set_node().node());
    case v1::Edit::kCopyNode:
      return NothingMovesBelow(edit.copy_node().node());
    case v1::Edit::kRemoveNode:
      return NothingMovesBelow(edit.remove_node().node());
    case v1::Edit::kSetAccess:
      return edit.set_access().kind() != v1::THING_KIND_NODE ||
             NothingMovesBelow(edit.set_access().target());
    case v1::Edit::kSetMesh:
      return !motion_.has_poses() ||
             (bindings_hold_ && reach().known && !reach().meshes.MayHave(edit.set_mesh().mesh()));
    case v1::Edit::kAddLight:
      return !edit.add_light().has_node() || !PlacesInWorld(edit.add_light().values()) ||
             NodeStandsStill(edit.add_light().node());
    case v1::Edit::kSetLight:
      return !PlacesInWorld(edit.set_light().values()) ||
             LightStandsStill(edit.set_light().light());
    default:
      return false;
  }
}

const MotionOrder::Reach& MotionOrder::reach() {
  if (reach_) return *reach_;
  Reach& reach = reach_.emplace(Reach{});
  for (const uint32_t id : motion_.Nodes()) {
    const std::vector<const v1::SceneNode*> lineage = directory_.Lineage(id);
    reach.known = !lineage.empty();
    if (!reach.known) break;
    reach.moving.insert(id);
    for (const v1::SceneNode* node : lineage) {
      reach.lineages.ids.insert(node->id());
      reach.lineages.names.insert(node->name());
    }
    const auto& meshes = directory_.scene()->meshes();
    const auto mesh = static_cast<int>(lineage.front()->mesh());
    if (lineage.front()->has_mesh() && mesh >= 0 && mesh < meshes.size()) {
      reach.meshes.ids.insert(meshes[mesh].id());
      reach.meshes.names.insert(meshes[mesh].name());
    }
  }
  return reach;
}

bool MotionOrder::NothingMovesBelow(const v1::Target& node) {
  return reach().known && !reach().lineages.MayHave(node);
}

bool MotionOrder::StandsStill(uint32_t node) {
  const std::vector<const v1::SceneNode*> lineage = directory_.Lineage(node);
  const auto moves = [&](const v1::SceneNode* one) { return reach().moving.contains(one->id()); };
  return !lineage.empty() && std::ranges::none_of(lineage, moves);
}

bool MotionOrder::NodeStandsStill(const v1::Target& node) {
  // A name may mean a node that the scene does not have yet.
  return reach().known && node.name().empty() && StandsStill(node.id());
}

bool MotionOrder::LightStandsStill(const v1::Target& light) {
  if (directory_.scene() == nullptr || !reach().known) return false;
  if (!light.name().empty() && !bindings_hold_) return false;
  const auto still = [&](const v1::SceneLight& one) {
    return one.node() == 0 || StandsStill(one.node());
  };
  return HoldsForTarget(directory_.scene()->lights(), light, still);
}

}  // namespace remora
