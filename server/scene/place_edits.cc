#include "server/scene/place_edits.h"

#include <algorithm>
#include <utility>

#include "server/scene/placement.h"
#include "server/scene/posing.h"

namespace remora {
namespace {

// Of the errors that come in any order, keeps the one with the least rank.
struct FirstError {
  void Add(uint64_t its_rank, absl::Status its_status) {
    if (its_status.ok() || its_rank > rank) return;
    rank = its_rank;
    status = std::move(its_status);
  }

  uint64_t rank = UINT64_MAX;
  absl::Status status;
};

void SortAndDropRepeats(std::vector<uint64_t>& serials) {
  if (!std::ranges::is_sorted(serials)) std::ranges::sort(serials);
  serials.erase(std::unique(serials.begin(), serials.end()), serials.end());
}

class EditPlacer {
 public:
  EditPlacer(std::vector<uint64_t> nodes, std::vector<uint64_t> lights, const std::string& player,
             IndexedScene& edited)
      : nodes_(std::move(nodes)), lights_(std::move(lights)), player_(player), edited_(edited) {}

  absl::Status Run() {
    SortAndDropRepeats(nodes_);
    for (const uint64_t serial : nodes_) {
      const Node* node = edited_.nodes.items().Find(serial);
      if (node == nullptr) continue;
      const Carrier& parent = CarrierOf(node->parent);
      if (!parent.moved) PlaceSubtree(serial, *node, parent.pose);
    }
    SortAndDropRepeats(reposed_);
    for (const uint64_t serial : reposed_) {
      const Node& node = edited_.nodes[serial];
      // One that was moved has been placed with its joints as they are now.
      if (const Carrier carrier = CarrierOf(node.id); !carrier.moved) {
        PlaceInstances(serial, node, carrier.pose);
      }
    }
    return too_far_.status.ok() ? PlaceLights() : too_far_.status;
  }

 private:
  struct Carrier {
    Pose pose;
    bool moved = false;  // Whether it, or a node above it, is among `nodes_`.
  };

  // The reference lasts until the next call.
  const Carrier& CarrierOf(uint32_t id) {
    std::vector<uint64_t> unknown;  // From the node upwards.
    auto known = carriers_.find(id);
    while (known == carriers_.end()) {
      unknown.push_back(*edited_.nodes.SerialOf(id));
      id = edited_.nodes[unknown.back()].parent;
      known = carriers_.find(id);
    }
    for (; !unknown.empty(); unknown.pop_back()) {
      const Node& node = edited_.nodes[unknown.back()];
      const Carrier carrier{
          ChildPose(known->second.pose, node),
          known->second.moved || std::ranges::binary_search(nodes_, unknown.back())};
      known = carriers_.emplace(node.id, carrier).first;
    }
    return known->second;
  }

  [[nodiscard]] bool IsAnothers(Thing thing) const {
    const std::string& owner = edited_.rights.Of(thing).owner;
    return !owner.empty() && owner != player_;
  }

  void PlaceInstances(uint64_t serial, const Node& node, const Pose& pose) {
    std::shared_ptr<const Deformation> deformation;
    if (node.mesh >= 0) {
      deformation = DeformationOf(node, *edited_.scene.meshes[node.mesh],
                                  [&](uint32_t id) { return edited_.FindNode(id); });
    }
    absl::Status reach = CheckReach(node, pose.to_world, deformation.get(), edited_.extents);
    if (!reach.ok() && IsAnothers({ThingKind::kNode, node.id})) return instances_.Remove(node);
    too_far_.Add(serial, std::move(reach));
    instances_.Place(node, pose, std::move(deformation));
  }

  // Recurses no deeper than SceneLimits::nesting.
  void PlaceSubtree(uint64_t serial, const Node& node, const Pose& parent) {
    const Pose pose = ChildPose(parent, node);
    PlaceInstances(serial, node, pose);
    for (const uint32_t skinned : edited_.skinned.Of(node.id)) {
      reposed_.push_back(*edited_.nodes.SerialOf(skinned));
    }
    for (const uint64_t light : edited_.lights.CarriedBy(node.id)) lights_.push_back(light);
    for (auto camera = edited_.cameras.LowerBound(uint64_t{node.id} << 32);
         camera != edited_.cameras.end() && camera.key() >> 32 == node.id; ++camera) {
      PlaceCamera(pose.to_world, edited_.scene.cameras.Mutable(*camera));
    }
    for (const uint64_t child : edited_.nodes.CarriedBy(node.id)) {
      PlaceSubtree(child, edited_.nodes[child], pose);
    }
  }

  absl::Status PlaceLights() {
    SortAndDropRepeats(lights_);
    FirstError too_far;
    for (const uint64_t serial : lights_) {
      if (edited_.lights.items().Find(serial) == nullptr) continue;
      Light& light = edited_.lights.Mutable(serial);
      const Pose& pose = CarrierOf(light.node).pose;
      PlaceLight(pose, light, edited_.scene);
      absl::Status reach = pose.visible ? CheckReach(light) : absl::OkStatus();
      if (!reach.ok() && IsAnothers({ThingKind::kLight, light.id})) {
        PlaceLight({pose.to_world, false}, light, edited_.scene);
      } else {
        too_far.Add(light.id, std::move(reach));
      }
    }
    return too_far.status;
  }

  std::vector<uint64_t> nodes_;
  std::vector<uint64_t> lights_;
  std::vector<uint64_t> reposed_;  // The nodes whose joints were placed.
  const std::string& player_;
  IndexedScene& edited_;
  InstancePlacer instances_{edited_.scene};
  absl::flat_hash_map<uint32_t, Carrier> carriers_ = {{0, Carrier()}};  // By id.
  FirstError too_far_;
};

}  // namespace

absl::Status PlaceEdits(std::vector<uint64_t> nodes, std::vector<uint64_t> lights,
                        const std::string& player, IndexedScene& edited) {
  return EditPlacer(std::move(nodes), std::move(lights), player, edited).Run();
}

}  // namespace remora
