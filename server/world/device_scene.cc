#include "server/world/device_scene.h"

#include <algorithm>
#include <utility>

#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

constexpr Aabb kEverywhere{vec3(-kFar), vec3(kFar)};

SceneChange NewScene() { return {true, true, {kEverywhere}}; }

std::vector<Light> SunsOf(const Scene& scene) {
  std::vector<Light> suns;
  for (const Light& light : scene.lights) {
    if (light.type == LightType::kDirectional) suns.push_back(light);
  }
  return suns;
}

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

DeviceScene::Parts::Parts(Device& device, const Preparations& preparations, dvec3 origin_m)
    : materials(device),
      trees(device),
      meshes(device, trees, preparations),
      geometry(trees, meshes, origin_m),
      glow_sources(device, trees, meshes, preparations),
      glows(device, origin_m, meshes, geometry, glow_sources),
      lighting(device, origin_m) {}

absl::StatusOr<std::optional<SceneChange>> DeviceScene::Set(const Scene& scene, double now_s) {
  const bool can_update = parts_ != nullptr && !IsAnotherScene(*scene_, scene);
  SceneChange change;
  absl::Status status = Build([&] {
    return can_update ? Publish(UpdateParts(*scene_, scene, now_s, change)) : Load(scene);
  });
  if (!status.ok()) {
    Recover();
    return status;
  }
  scene_ = scene;
  if (std::exchange(has_recovered_, false) || !can_update) return NewScene();
  if (!change.has_moved && !change.has_relit) return std::nullopt;
  return change;
}

std::optional<SceneChange> DeviceScene::Rest(double now_s) {
  SceneChange change;
  if (parts_ != nullptr) parts_->geometry.Rest(now_s, change.resting);
  if (!change.resting.empty()) {
    const absl::Status status = Build([&] {
      parts_->geometry.Commit();
      return Publish(absl::OkStatus());
    });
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

absl::Status DeviceScene::Build(absl::FunctionRef<absl::Status()> work) {
  absl::Status status = CatchOutOfMemory([&] {
    absl::Status result;
    device_.RunOnHost([&] { result = work(); });
    return result;
  });
  if (!status.ok()) status.Update(device_.Finish());  // Or its error would fail the next work too.
  return status;
}

absl::Status DeviceScene::Load(const Scene& scene) {
  Unload();
  parts_ = std::make_unique<Parts>(device_, preparations_, origin_m_);
  absl::Status status;
  if (const std::shared_ptr<const MergedScene> prepared = preparations_.FindMerged(scene)) {
    // Edits may have come since it was prepared.
    SceneChange ignored;
    status = LoadParts(*prepared);
    if (status.ok()) status = UpdateParts(prepared->scene, scene, -kRestS, ignored);
  } else {
    const auto merged = MergeScene(scene, origin_m_, device_.intersector());
    status = merged.ok() ? LoadParts(**merged) : merged.status();
  }
  status = Publish(status);
  compared_ = {present_, present_};
  return status;
}

absl::Status DeviceScene::LoadParts(const MergedScene& merged) {
  const Scene& scene = merged.scene;
  const ContentChange content(Scene(), scene);
  Parts& parts = *parts_;
  if (absl::Status status = parts.meshes.Load(merged); !status.ok()) return status;
  parts.geometry.Load(scene, merged.is_merged);
  parts.materials.Update(scene, content);
  parts.glows.Load(scene, content);
  parts.lighting.Set(scene);
  return absl::OkStatus();
}

absl::Status DeviceScene::UpdateParts(const Scene& last, const Scene& scene, double now_s,
                                      SceneChange& change) {
  const ContentChange content(last, scene);
  Parts& parts = *parts_;
  const DeviceMeshes::State last_meshes = parts.meshes.state();
  const auto changes = parts.meshes.Update(last, scene, content);
  if (!changes.ok()) return changes.status();
  change.has_moved = !changes->empty();
  if (change.has_moved) {
    change.has_new_mover = parts.geometry.Note(*changes, last_meshes, now_s, change.resting);
    parts.geometry.Commit();
  }
  if (!content.other_opacity.empty()) change.resting = {kEverywhere};
  parts.materials.Update(scene, content);
  parts.glows.Update(scene, content, *changes);
  change.has_relit =
      content.has_other_bounces || last.lights != scene.lights || last.sky != scene.sky;
  change.has_other_daylight =
      change.has_relit && (last.sky != scene.sky || SunsOf(last) != SunsOf(scene));
  parts.lighting.Set(scene);
  return absl::OkStatus();
}

absl::Status DeviceScene::Publish(absl::Status status) {
  status.Update(device_.Finish());
  if (!status.ok()) return status;
  State state{{}, {}, parts_->lighting.state(), parts_->glows.state()};
  parts_->materials.Fill(state.view.surfaces, state.holds);
  parts_->meshes.Fill(state.view.surfaces, state.holds);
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
  if (scene_) loss_ = Build([&] { return Load(*scene_); });
  if (!scene_ || !loss_.ok()) Unload();
}

}  // namespace remora
