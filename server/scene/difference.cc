#include "server/scene/difference.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/scene/content_difference.h"
#include "server/scene/messages.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/saved_cameras.h"

namespace remora {
namespace {

template <typename T>
const T* OrNull(const absl::flat_hash_map<uint32_t, const T*>& index, uint32_t id) {
  const auto entry = index.find(id);
  return entry == index.end() ? nullptr : entry->second;
}

template <typename T>
void Aim(v1::Target* target, const T& item) {
  target->set_id(item.id);
  target->set_name(item.name);
}

bool SameSkin(const Node& a, const Node& b) {
  return a.skin == b.skin || (a.skin != nullptr && b.skin != nullptr && *a.skin == *b.skin);
}

// The order of a scene's own lists: those that shine first, and each list by id.
void SortAsListed(std::vector<const Light*>& lights, const Scene& scene) {
  std::ranges::sort(lights, {}, [&](const Light* light) {
    return std::pair(scene.hidden_lights.Find(light->id) != nullptr, light->id);
  });
}

class Differ {
 public:
  Differ(const IndexedScene& loaded, const IndexedScene& from, const IndexedScene& to,
         CarriedLights carried)
      : loaded_(loaded), from_(from), to_(to), carried_(carried) {}

  v1::EditBatch Run() {
    content_.AddAndSet();
    CompareNodes();
    CompareLights();
    content_.Remove();
    CompareSky();
    ComparePanoramaSun();
    content_.SetRights();
    AddCameraEdits(from_.scene.cameras, to_.scene.cameras, batch_);
    return std::move(batch_);
  }

 private:
  // A node that was removed and then added again has two serial numbers. It counts as kept if it is
  // the same node in the same place.
  void CompareNodes() {
    std::vector<const Node*> went;
    absl::flat_hash_map<uint32_t, const Node*> went_by_id;
    std::vector<std::pair<const Node*, const Node*>> changes;
    ForEachDifference(from_.nodes.items(), to_.nodes.items(),
                      [&](uint64_t, const Node* old, const Node* node) {
                        if (node != nullptr) {
                          changes.emplace_back(old, node);
                        } else {
                          went.push_back(went_by_id[old->id] = old);
                          replaced_nodes_.insert(old->id);
                        }
                      });
    for (auto& [old, node] : changes) {
      if (old != nullptr) continue;
      const Node* same_id = OrNull(went_by_id, node->id);
      if (same_id != nullptr && same_id->name == node->name && same_id->parent == node->parent &&
          same_id->like == node->like && same_id->placements == node->placements &&
          SameSkin(*same_id, *node) && !replaced_nodes_.contains(node->parent)) {
        old = same_id;
        replaced_nodes_.erase(node->id);
      }
    }
    batch_.mutable_edits()->Reserve(static_cast<int>(changes.size()));
    for (const Node* old : went) {
      if (!replaced_nodes_.contains(old->id) || replaced_nodes_.contains(old->parent)) continue;
      Aim(batch_.add_edits()->mutable_remove_node()->mutable_node(), *old);
    }
    for (const auto& [old, node] : changes) {
      if (old == nullptr) {
        AddNode(*node);
        continue;
      }
      v1::NodeValues values;
      Fill(&values, *node, old);
      FillMeshAndPose(&values, *node, *old, from_);
      if (values.ByteSizeLong() == 0) continue;
      v1::SetNode* edit = batch_.add_edits()->mutable_set_node();
      Aim(edit->mutable_node(), *node);
      *edit->mutable_values() = std::move(values);
    }
  }

  // Fills in what differs from `old`, a node of `scene`.
  void FillMeshAndPose(v1::NodeValues* values, const Node& node, const Node& old,
                       const IndexedScene& scene) const {
    const uint32_t mesh = node.mesh >= 0 ? to_.meshes.ids[node.mesh] : 0;
    if (mesh != (old.mesh >= 0 ? scene.meshes.ids[old.mesh] : 0)) {
      v1::Target* target = values->mutable_mesh();
      if (mesh != 0) content_.Aim(target, {ThingKind::kMesh, mesh});
    }
    const Deformation none;
    const Deformation& pose = node.deformation != nullptr ? *node.deformation : none;
    const Deformation& old_pose = old.deformation != nullptr ? *old.deformation : none;
    if (pose.joints != old_pose.joints) {
      AddFloats(values->mutable_joint_matrices()->mutable_values(), pose.joints);
    }
    if (pose.morph_weights != old_pose.morph_weights) {
      AddFloats(values->mutable_morph_weights()->mutable_values(), pose.morph_weights);
    }
  }

  void AddNode(const Node& node) {
    v1::AddNode* edit = content_.BeginAdding({ThingKind::kNode, node.id})->mutable_add_node();
    edit->set_id(node.id);
    edit->set_name(node.name);
    Fill(edit->mutable_values(), node);
    if (node.parent != 0) Aim(edit->mutable_parent(), to_.nodes.ById(node.parent));
    const Node empty;
    const Node& like = node.like != 0 ? loaded_.nodes.ById(node.like) : empty;
    if (node.like != 0) Aim(edit->mutable_like(), like);
    if (like.no_shadow) edit->mutable_values()->set_no_shadow(node.no_shadow);
    FillMeshAndPose(edit->mutable_values(), node, like, loaded_);
    if (const AssetRef* asset = to_.placements.Find(node.id)) edit->set_placements((*asset)->id);
    if (node.skin != nullptr && !SameSkin(node, like)) Fill(edit->mutable_skin(), *node.skin);
  }

  void CompareLights() {
    std::vector<const Light*> old_lights;
    std::vector<const Light*> new_lights;
    absl::flat_hash_map<uint32_t, const Light*> after;
    ForEachDifference(from_.lights.items(), to_.lights.items(),
                      [&](uint64_t, const Light* old, const Light* light) {
                        if ((old != nullptr ? old : light)->id == kPanoramaSunId) return;
                        if (old != nullptr) old_lights.push_back(old);
                        if (light != nullptr) new_lights.push_back(after[light->id] = light);
                      });
    SortAsListed(old_lights, from_.scene);
    SortAsListed(new_lights, to_.scene);
    absl::flat_hash_map<uint32_t, const Light*> kept;
    for (const Light* old : old_lights) {
      if (replaced_nodes_.contains(old->node)) continue;  // It went with its node.
      const Light* light = OrNull(after, old->id);
      if (light != nullptr && light->name == old->name && light->node == old->node) {
        kept[old->id] = old;
      } else {
        Aim(batch_.add_edits()->mutable_remove_light()->mutable_light(), *old);
      }
    }
    for (const Light* light : new_lights) {
      if (const Light* old = OrNull(kept, light->id)) {
        SetLight(*light, *old);
      } else {
        AddLight(*light);
      }
    }
  }

  void AddLight(const Light& light) {
    v1::AddLight* edit = content_.BeginAdding({ThingKind::kLight, light.id})->mutable_add_light();
    edit->set_id(light.id);
    edit->set_name(light.name);
    Fill(edit->mutable_values(), light);
    if (light.node == 0) return;
    Aim(edit->mutable_node(), to_.nodes.ById(light.node));
    Fill(edit->mutable_on_node(), light);
  }

  void SetLight(const Light& light, Light old) {
    const bool moved = light.position_m != old.position_m || light.direction != old.direction ||
                       light.up != old.up;
    const bool moved_on_node = light.local_position_m != old.local_position_m ||
                               light.local_direction != old.local_direction ||
                               light.local_up != old.local_up;
    const bool report = moved_on_node || (moved && carried_ == CarriedLights::kReport);
    if (light.node != 0 && !report) {
      old.position_m = light.position_m;
      old.direction = light.direction;
      old.up = light.up;
    }
    if (light == old) return;
    v1::SetLight* edit = batch_.add_edits()->mutable_set_light();
    Aim(edit->mutable_light(), light);
    Fill(edit->mutable_values(), light, &old);
    if (light.node != 0 && report) Fill(edit->mutable_on_node(), light, &old);
  }

  void CompareSky() {
    const Sky& old = from_.scene.sky;
    const Sky& sky = to_.scene.sky;
    const bool is_new_upload = from_.panorama != to_.panorama;
    if (old == sky && !is_new_upload) return;
    v1::SetSky* edit = batch_.add_edits()->mutable_set_sky();
    Fill(edit->mutable_radiance_nits(), sky.radiance_nits);
    if (is_new_upload) edit->set_panorama_asset(to_.panorama != nullptr ? to_.panorama->id : "");
    if (is_new_upload || old.panorama != sky.panorama) edit->set_panorama(sky.panorama != nullptr);
    if (old.rotation_rad != sky.rotation_rad) edit->set_rotation_rad(sky.rotation_rad);
    if (old.extract_sun != sky.extract_sun) edit->set_extract_sun(sky.extract_sun);
    if (old.atmosphere == sky.atmosphere) return;
    v1::PhysicalSky* physical = edit->mutable_physical();
    if (sky.atmosphere) Fill(physical, *sky.atmosphere);
  }

  // The edit of the sky brings this light and moves it. What is left is what edits did to it.
  void ComparePanoramaSun() {
    const Light* sun = to_.FindLight(kPanoramaSunId);
    if (sun == nullptr) return;
    SetLight(*sun, *FollowSky(from_.FindLight(kPanoramaSunId), from_.scene.sky, to_.scene.sky));
  }

  const IndexedScene& loaded_;
  const IndexedScene& from_;
  const IndexedScene& to_;
  CarriedLights carried_;
  absl::flat_hash_set<uint32_t> replaced_nodes_;  // The ids of those of `from_` that were not kept.
  v1::EditBatch batch_;
  ContentDiffer content_{from_, to_, batch_};
};

}  // namespace

v1::EditBatch Difference(const IndexedScene& loaded, const IndexedScene& from,
                         const IndexedScene& to, CarriedLights carried) {
  return Differ(loaded, from, to, carried).Run();
}

}  // namespace remora
