#include "server/world/device_scene.h"

#include <algorithm>
#include <utility>

#include "server/scene/hierarchy.h"

namespace remora {
namespace {

bool AllMaterials(const Scene& from, const Scene& to,
                  bool (*are_alike)(const Material&, const Material&)) {
  if (from.materials.size() != to.materials.size()) return false;
  for (size_t i = 0; i < to.materials.size(); ++i) {
    if (!are_alike(from.materials[i], to.materials[i])) return false;
  }
  return true;
}

bool CanUpdate(const Scene& from, const Scene& to) {
  return from.meshes == to.meshes && from.images == to.images &&
         (from.materials == to.materials || AllMaterials(from, to, DeviceMaterials::MapsAlike));
}

constexpr Aabb kEverywhere{vec3(-kFar), vec3(kFar)};

SceneChange NewScene() { return {true, true, {kEverywhere}}; }

}  // namespace

dvec3 ChooseOrigin(const Scene& scene, float cell_size_m) {
  // The median of the primitives, so that a stray object or a vast ground doesn't drag it away.
  std::vector<dvec3> corners;
  for (const Instance& instance : scene.instances) {
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      if (primitive.positions.empty()) continue;
      corners.emplace_back(instance.to_world * glm::dvec4(primitive.positions[0], 1));
    }
  }
  dvec3 middle(0);
  for (int axis = 0; axis < 3 && !corners.empty(); ++axis) {
    const auto median = corners.begin() + std::ssize(corners) / 2;
    std::ranges::nth_element(corners, median, {}, [axis](dvec3 corner) { return corner[axis]; });
    middle[axis] = (*median)[axis];
  }
  // A third of a cell is a third or two thirds on every level.
  const double size = cell_size_m;
  return (glm::round(middle / (256 * size)) * 256.0 + dvec3(-21.37, -5.31, -10.63)) * size;
}

DeviceScene::Parts::Parts(Device& device, const Scene& scene, dvec3 origin_m)
    : materials(device, scene),
      geometry(device, materials, origin_m),
      glows(device, geometry, origin_m),
      lighting(device, origin_m) {}

absl::StatusOr<std::optional<SceneChange>> DeviceScene::Set(const Scene& scene, double now_s) {
  const bool can_update = parts_ != nullptr && CanUpdate(*scene_, scene);
  SceneChange change;
  absl::Status status;
  device_.RunOnHost([&] { status = can_update ? Update(scene, now_s, change) : Load(scene); });
  if (!status.ok()) {
    Recover();
    return status;
  }
  change.has_relit = can_update && (scene_->materials != scene.materials ||
                                    scene_->lights != scene.lights || scene_->sky != scene.sky);
  scene_ = scene;
  if (std::exchange(has_recovered_, false) || !can_update) return NewScene();
  if (!change.has_moved && !change.has_relit) return std::nullopt;
  return change;
}

std::optional<SceneChange> DeviceScene::Rest(double now_s) {
  SceneChange change;
  if (parts_ != nullptr) parts_->geometry.Rest(now_s, change.resting);
  if (!change.resting.empty()) {
    absl::Status status;
    device_.RunOnHost([&] { status = Publish(parts_->geometry.Commit(*scene_)); });
    if (!status.ok()) Recover();
  }
  if (std::exchange(has_recovered_, false)) return NewScene();
  if (change.resting.empty()) return std::nullopt;
  return change;
}

SceneView DeviceScene::resting_view() const {
  SceneView view = present_.view;
  if (has_movers()) --view.bvh.top_level_count;
  return view;
}

void DeviceScene::BeginComparison() {
  if (parts_ == nullptr) return;
  compared_[0] = std::exchange(compared_[1], present_);
  comparison_holds_.clear();
  const auto& [before, after] = compared_;
  const auto lights = parts_->lighting.Compare(before.lighting, after.lighting, comparison_holds_);
  const auto emitters = parts_->glows.Compare(*before.glows, *after.glows, comparison_holds_);
  for (int side = 0; side < 2; ++side) {
    compared_[side].view.lights = lights[side];
    compared_[side].view.lights.emitters = emitters[side];
  }
  const bool has_uploaded = before.glows != after.glows ||
                            before.lighting.punctual != after.lighting.punctual ||
                            before.lighting.sky.texels != after.lighting.sky.texels;
  if (has_uploaded && !device_.Finish().ok()) Recover();
}

absl::Status DeviceScene::Load(const Scene& scene) {
  Unload();
  parts_ = std::make_unique<Parts>(device_, scene, origin_m_);
  const absl::Status loaded = parts_->geometry.Load(scene);
  if (loaded.ok()) {
    parts_->glows.SetMaterials(scene);
    parts_->glows.Commit(scene);
    parts_->lighting.Set(scene);
  }
  absl::Status status = Publish(loaded);
  compared_ = {present_, present_};
  return status;
}

absl::Status DeviceScene::Update(const Scene& scene, double now_s, SceneChange& change) {
  const Scene& last = *scene_;
  Parts& parts = *parts_;
  std::vector<Geometry::Change> changes;
  ForEachChangedInstance(last, scene, [&](const Instance* before, const Instance* after) {
    changes.push_back({before, after});
    parts.glows.Change(before, after);
  });
  change.has_moved = !changes.empty();
  if (change.has_moved) {
    change.has_new_mover = parts.geometry.Note(changes, now_s, change.resting);
    if (absl::Status status = parts.geometry.Commit(scene); !status.ok()) return Publish(status);
  }
  if (last.materials != scene.materials) {
    parts.materials.Update(scene);
    parts.glows.SetMaterials(scene);
    if (!AllMaterials(last, scene, DeviceMaterials::StopsAlike)) change.resting = {kEverywhere};
  }
  parts.glows.Commit(scene);
  parts.lighting.Set(scene);
  return Publish(absl::OkStatus());
}

absl::Status DeviceScene::Publish(absl::Status status) {
  status.Update(device_.Finish());
  if (!status.ok()) return status;
  State state{{}, {}, parts_->lighting.state(), parts_->glows.state()};
  parts_->materials.Fill(state.view.surfaces, state.holds);
  parts_->geometry.Fill(state.view, state.holds);
  state.view.lights = state.lighting.view();
  state.view.lights.emitters = state.glows->view;
  present_ = std::move(state);
  return status;
}

void DeviceScene::Unload() {
  present_ = {};
  compared_ = {};
  comparison_holds_.clear();
  parts_ = nullptr;
}

void DeviceScene::Recover() {
  has_recovered_ = true;
  device_.RunOnHost([&] {
    if (!scene_ || !Load(*scene_).ok()) Unload();
  });
}

}  // namespace remora
