#include "server/scene/difference.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/scene/messages.h"

namespace remora {
namespace {

template <typename T>
absl::flat_hash_map<uint32_t, const T*> IndexById(const std::vector<T>& items) {
  absl::flat_hash_map<uint32_t, const T*> index(items.size());
  for (const T& item : items) index[item.id] = &item;
  return index;
}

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

std::vector<Light> AllLights(const Scene& scene) {
  std::vector<Light> lights = scene.lights;
  lights.insert(lights.end(), scene.hidden_lights.begin(), scene.hidden_lights.end());
  return lights;
}

class Differ {
 public:
  Differ(const Scene& loaded, const Scene& from, const Scene& to, CarriedLights carried)
      : loaded_(loaded), from_(from), to_(to), carried_(carried) {}

  v1::EditBatch Run() {
    CompareNodes();
    CompareLights();
    CompareMaterials();
    CompareSky();
    return std::move(batch_);
  }

 private:
  void CompareNodes() {
    const auto before = IndexById(from_.nodes);
    for (const Node& node : to_.nodes) {
      const Node* old = OrNull(before, node.id);
      if (old != nullptr && old->name == node.name && old->parent == node.parent &&
          old->like == node.like && kept_nodes_.contains(node.parent)) {
        kept_nodes_.insert(node.id);
      }
    }
    for (const Node& old : from_.nodes) {
      if (kept_nodes_.contains(old.id) || !kept_nodes_.contains(old.parent)) continue;
      Aim(batch_.add_edits()->mutable_remove_node()->mutable_node(), old);
    }
    for (const Node& node : to_.nodes) {
      if (!kept_nodes_.contains(node.id)) {
        AddNode(node);
      } else if (const Node* old = before.at(node.id); *old != node) {
        v1::SetNode* edit = batch_.add_edits()->mutable_set_node();
        Aim(edit->mutable_node(), node);
        Fill(edit->mutable_values(), node, old);
      }
    }
  }

  void AddNode(const Node& node) {
    if (loaded_nodes_.empty()) loaded_nodes_ = IndexById(loaded_.nodes);
    v1::AddNode* edit = batch_.add_edits()->mutable_add_node();
    edit->set_id(node.id);
    edit->set_name(node.name);
    Fill(edit->mutable_values(), node);
    if (node.parent != 0) Aim(edit->mutable_parent(), *nodes_.at(node.parent));
    if (node.like != 0) Aim(edit->mutable_like(), *loaded_nodes_.at(node.like));
  }

  void CompareLights() {
    const std::vector<Light> old_lights = AllLights(from_);
    const std::vector<Light> new_lights = AllLights(to_);
    const auto after = IndexById(new_lights);
    absl::flat_hash_map<uint32_t, const Light*> kept;
    for (const Light& old : old_lights) {
      if (!kept_nodes_.contains(old.node)) continue;  // It went with its node.
      const Light* light = OrNull(after, old.id);
      if (light != nullptr && light->name == old.name && light->node == old.node) {
        kept[old.id] = &old;
      } else {
        Aim(batch_.add_edits()->mutable_remove_light()->mutable_light(), old);
      }
    }
    for (const Light& light : new_lights) {
      if (const Light* old = OrNull(kept, light.id)) {
        SetLight(light, *old);
        continue;
      }
      v1::AddLight* edit = batch_.add_edits()->mutable_add_light();
      edit->set_id(light.id);
      edit->set_name(light.name);
      Fill(edit->mutable_values(), light);
      if (light.node == 0) continue;
      Aim(edit->mutable_node(), *nodes_.at(light.node));
      FillPlace(edit->mutable_on_node(), light);
    }
  }

  void SetLight(const Light& light, Light old) {
    const bool moved = light.position_m != old.position_m || light.direction != old.direction;
    const bool moved_on_node = light.local_position_m != old.local_position_m ||
                               light.local_direction != old.local_direction;
    const bool report = moved_on_node || (moved && carried_ == CarriedLights::kReport);
    if (light.node != 0 && !report) {
      old.position_m = light.position_m;
      old.direction = light.direction;
    }
    if (light == old) return;
    v1::SetLight* edit = batch_.add_edits()->mutable_set_light();
    Aim(edit->mutable_light(), light);
    Fill(edit->mutable_values(), light, &old);
    if (light.node != 0 && report) FillPlace(edit->mutable_on_node(), light);
  }

  static void FillPlace(v1::PlaceOnNode* place, const Light& light) {
    Fill(place->mutable_position_m(), light.local_position_m);
    Fill(place->mutable_direction(), light.local_direction);
  }

  void CompareMaterials() {
    for (size_t i = 0; i < to_.materials.size(); ++i) {
      const Material& old = from_.materials[i];
      const Material& material = to_.materials[i];
      if (material == old) continue;
      v1::SetMaterial* edit = batch_.add_edits()->mutable_set_material();
      edit->mutable_material()->set_id(i + 1);
      edit->mutable_material()->set_name(material.name);
      if (material.base_color != old.base_color)
        Fill(edit->mutable_base_color(), material.base_color);
      if (material.emission_nits != old.emission_nits) {
        Fill(edit->mutable_emission_nits(), material.emission_nits);
      }
    }
  }

  void CompareSky() {
    if (from_.sky == to_.sky) return;
    v1::SetSky* edit = batch_.add_edits()->mutable_set_sky();
    Fill(edit->mutable_radiance_nits(), to_.sky.radiance_nits);
    if (from_.sky.panorama != to_.sky.panorama) edit->set_panorama(to_.sky.panorama != nullptr);
  }

  const Scene& loaded_;
  const Scene& from_;
  const Scene& to_;
  CarriedLights carried_;
  absl::flat_hash_map<uint32_t, const Node*> nodes_ = IndexById(to_.nodes);
  absl::flat_hash_map<uint32_t, const Node*> loaded_nodes_;
  absl::flat_hash_set<uint32_t> kept_nodes_ = {0};  // The same node, in the same place, in both.
  v1::EditBatch batch_;
};

}  // namespace

v1::EditBatch Difference(const Scene& loaded, const Scene& from, const Scene& to,
                         CarriedLights carried) {
  return Differ(loaded, from, to, carried).Run();
}

}  // namespace remora
