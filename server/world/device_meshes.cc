#include "server/world/device_meshes.h"

#include <algorithm>
#include <utility>

#include <tbb/parallel_for.h>

#include "absl/container/flat_hash_map.h"
#include "server/scene/hierarchy.h"

namespace remora {

Aabb ShownMesh::BoxAt(const Placement& placement) const {
  if (pose == nullptr) return placement.BoxAround(dvec3(0), shape.half_size);
  const dvec3 half = (dvec3(pose->box.high) - dvec3(pose->box.low)) / 2.0;
  return placement.BoxAround(dvec3(pose->box.low) + half, half);
}

ShownMesh DeviceMeshes::State::ShownBy(const Instance& instance) const {
  const Slot& slot = SlotOf(instance.mesh);
  const auto* pose = instance.deformation == nullptr ? nullptr : poses_.Find(instance.id);
  if (pose == nullptr) return {slot.recipe->shape, slot.tree.get(), nullptr};
  return {slot.recipe->shape, &(*pose)->tree, pose->get()};
}

absl::Status DeviceMeshes::Load(const MergedScene& merged) {
  const Scene& scene = merged.scene;
  trees_.AddMerged(merged.tree);
  for (int mesh = 0; mesh < std::ssize(scene.meshes); ++mesh) {
    state_.slots_.Mutable(mesh).recipe = merged.recipes[mesh];
    if (!merged.is_merged[mesh]) TakePrepared(scene, mesh);
    NoteHoles(scene, mesh);
  }
  copies_.resize(scene.meshes.size());
  std::vector<InstanceChange> changes;
  for (const Instance& instance : scene.instances) {
    ++copies_[instance.mesh];
    if (!merged.is_merged[instance.mesh]) changes.push_back({nullptr, &instance});
  }
  const absl::Status status = BuildMissingTrees(changes);
  return status.ok() ? FollowPoses(changes) : status;
}

absl::StatusOr<std::vector<InstanceChange>> DeviceMeshes::Update(const Scene& from, const Scene& to,
                                                                 const ContentChange& content) {
  Changes changes = FindChanges(from, to, content.rebuilt);
  for (const int mesh : content.rebuilt) Replace(to, mesh);
  for (const int mesh : content.other_opacity) NoteHoles(to, mesh);
  absl::Status status = BuildMissingTrees(changes.of_shape);
  if (status.ok()) status = FollowPoses(changes.of_shape);
  if (!status.ok()) return status;
  return std::move(changes.all);
}

DeviceMeshes::Changes DeviceMeshes::FindChanges(const Scene& from, const Scene& to,
                                                std::span<const int> rebuilt) {
  copies_.resize(std::max(copies_.size(), to.meshes.size()));
  const auto is_rebuilt = [&](int mesh) { return std::ranges::binary_search(rebuilt, mesh); };
  Changes changes;
  ForEachChangedInstance(from, to, [&](const Instance* before, const Instance* after) {
    changes.all.push_back({before, after});
    if (before != nullptr && after != nullptr && before->mesh == after->mesh &&
        before->deformation == after->deformation && !is_rebuilt(after->mesh) &&
        state_.SlotOf(after->mesh).tree != nullptr) {
      return;
    }
    changes.of_shape.push_back({before, after});
    if (before != nullptr) --copies_[before->mesh];
  });
  const bool shows_in_others =
      std::ranges::any_of(rebuilt, [&](int mesh) { return copies_[mesh] > 0; });
  for (const InstanceChange& change : changes.of_shape) {
    if (change.after != nullptr) ++copies_[change.after->mesh];
  }
  if (!shows_in_others) return changes;
  for (const Instance& instance : to.instances) {
    if (!is_rebuilt(instance.mesh)) continue;
    const Instance* before = from.instances.Find(instance.id);
    if (before == nullptr || *before != instance) continue;
    changes.all.push_back({before, &instance});
    changes.of_shape.push_back({before, &instance});
  }
  return changes;
}

void DeviceMeshes::Replace(const Scene& scene, int mesh) {
  if (mesh >= std::ssize(scene.meshes)) {
    state_.slots_.Erase(mesh);
    with_unmarked_holes_.erase(mesh);
    return;
  }
  if (!TakePrepared(scene, mesh)) {
    state_.slots_.Mutable(mesh) = {std::make_shared<MeshRecipe>(scene, mesh), nullptr};
  }
  NoteHoles(scene, mesh);
}

bool DeviceMeshes::TakePrepared(const Scene& scene, int mesh) {
  const std::shared_ptr<const BuiltMesh> built = preparations_.FindMesh(scene, mesh);
  if (built == nullptr) return false;
  state_.slots_.Mutable(mesh) = {built->recipe,
                                 trees_.Add(built->tree, built->recipe->shape.middle)};
  return true;
}

void DeviceMeshes::NoteHoles(const Scene& scene, int mesh) {
  if (state_.SlotOf(mesh).recipe->HasUnmarkedHoles(scene)) {
    with_unmarked_holes_.insert(mesh);
  } else {
    with_unmarked_holes_.erase(mesh);
  }
}

absl::Status DeviceMeshes::BuildMissingTrees(std::span<const InstanceChange> changes) {
  std::vector<int> meshes;
  int last = -1;
  for (const auto& [before, after] : changes) {
    if (after == nullptr || std::exchange(last, after->mesh) == after->mesh) continue;
    const State::Slot& slot = state_.SlotOf(after->mesh);
    if (slot.tree == nullptr && slot.recipe->shape.triangles > 0) meshes.push_back(after->mesh);
  }
  std::ranges::sort(meshes);
  meshes.erase(std::unique(meshes.begin(), meshes.end()), meshes.end());

  std::vector<absl::StatusOr<BuiltTree>> built(meshes.size());
  tbb::parallel_for(size_t{0}, meshes.size(), [&](size_t i) {
    built[i] = BuildMeshTree(*state_.SlotOf(meshes[i]).recipe, intersector_);
  });
  for (size_t i = 0; i < meshes.size(); ++i) {
    if (!built[i].ok()) return built[i].status();
    const BuiltTree tree = *std::move(built[i]);
    State::Slot& slot = state_.slots_.Mutable(meshes[i]);
    slot.tree = trees_.Add(tree, slot.recipe->shape.middle);
  }
  trees_.Flush();
  return absl::OkStatus();
}

absl::Status DeviceMeshes::FollowPoses(std::span<const InstanceChange> changes) {
  std::vector<std::shared_ptr<PosedTree>> fresh;
  // The placements of a node share one.
  absl::flat_hash_map<std::pair<int, const Deformation*>, size_t> known;
  for (const auto& [before, after] : changes) {
    if (after == nullptr || after->deformation == nullptr ||
        !state_.SlotOf(after->mesh).recipe->has_rig || state_.SlotOf(after->mesh).tree == nullptr) {
      if (before != nullptr && before->deformation != nullptr) state_.poses_.Erase(before->id);
      continue;
    }
    const std::shared_ptr<const TriangleTree>& rest = state_.SlotOf(after->mesh).tree;
    std::shared_ptr<const PosedTree>& pose = state_.poses_.Mutable(after->id);
    if (pose != nullptr && pose->rest == rest && pose->deformation == after->deformation) continue;
    const auto [found, is_new] =
        known.try_emplace({after->mesh, after->deformation.get()}, fresh.size());
    if (is_new) fresh.push_back(std::make_shared<PosedTree>(PosedTree{rest, after->deformation}));
    pose = fresh[found->second];
  }
  return poser_.Pose(fresh);
}

void DeviceMeshes::Fill(SurfaceView& view, Holds& holds) const {
  view.has_unmarked_holes = !with_unmarked_holes_.empty();
  holds.push_back(std::make_shared<State>(state_));
}

}  // namespace remora
