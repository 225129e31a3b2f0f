#include "server/world/device_scene.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

// Steps of these sizes change the light by a few per cent, and make the past count 1/e as much.
// Smaller, a turning sun is noisy; larger, its light lags.
constexpr float kSlightTurnRad = 0.012f;
constexpr float kSlightMoveM = 0.04f;
constexpr float kSlightDimming = 0.03f;
constexpr float kAbrupt = 100;  // In such steps: nothing of the past is left.
// The most of the past that outlasts any edit. Smaller is noisier; larger, changes that are too
// small to measure one by one add up unseen.
constexpr float kMostSimilarity = 0.9f;

float Dimming(vec3 from, vec3 to) {
  return MaxComponent(abs(to - from)) / std::max(MaxComponent(max(from, to)), 1e-30f) /
         kSlightDimming;
}

// The largest change of any source of light, in slight steps.
float LargestStep(const Scene& from, const Scene& to) {
  if (from.instances != to.instances || from.sky.panorama != to.sky.panorama ||
      from.lights.size() != to.lights.size()) {
    return kAbrupt;
  }
  float step = Dimming(from.sky.radiance_nits, to.sky.radiance_nits);
  for (size_t i = 0; i < to.lights.size(); ++i) {
    Light a = from.lights[i];
    const Light& b = to.lights[i];
    step = std::max({step, Dimming(a.color * a.intensity, b.color * b.intensity),
                     length(b.direction - a.direction) / kSlightTurnRad,
                     static_cast<float>(length(b.position_m - a.position_m)) / kSlightMoveM});
    std::tie(a.color, a.intensity, a.direction, a.position_m) =
        std::tie(b.color, b.intensity, b.direction, b.position_m);
    if (a != b) return kAbrupt;
  }
  for (size_t i = 0; i < to.materials.size(); ++i) {
    Material a = from.materials[i];
    const Material& b = to.materials[i];
    step = std::max(step, Dimming(a.emission_nits, b.emission_nits));
    a.emission_nits = b.emission_nits;
    if (a != b) return kAbrupt;
  }
  return step;
}

// The instances that emit.
std::vector<Instance> Glowing(const Scene& scene) {
  const auto emits = [&](const Primitive& primitive) {
    return MaxComponent(scene.materials[primitive.material].emission_nits) > 0;
  };
  std::vector<Instance> glowing;
  for (const Instance& instance : scene.instances) {
    if (std::ranges::any_of(scene.meshes[instance.mesh]->primitives, emits))
      glowing.push_back(instance);
  }
  return glowing;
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

absl::StatusOr<std::optional<SceneChange>> DeviceScene::Set(const Scene& scene) {
  const bool can_update = scene_ && Geometry::CanUpdate(*scene_, scene);
  if (can_update && LargestStep(*scene_, scene) == 0) return std::nullopt;
  SceneChange change = can_update ? Update(scene) : Replace(scene);
  absl::Status status = device_.Finish();
  if (status.ok()) {
    scene_ = scene;
    return change;
  }
  if (scene_) Replace(*scene_);
  return status;
}

SceneChange DeviceScene::Replace(const Scene& scene) {
  geometry_.Replace(scene);
  lighting_.SetLights(scene.lights);
  lighting_.SetSky(scene.sky);
  UploadEmitters(scene);
  return {{{vec3(-kFar), vec3(kFar)}}, 0};
}

SceneChange DeviceScene::Update(const Scene& scene) {
  const Scene& last = *scene_;
  SceneChange change{geometry_.Update(last, scene),
                     std::min(std::exp(-LargestStep(last, scene)), kMostSimilarity)};
  if (last.lights != scene.lights) lighting_.SetLights(scene.lights);
  lighting_.SetSky(scene.sky);
  // Building the moving layer renumbers its triangles, also those that stayed.
  if (last.materials != scene.materials ||
      (!change.moved.empty() && (has_moving_emitters_ || Glowing(last) != Glowing(scene)))) {
    UploadEmitters(scene);
  }
  return change;
}

void DeviceScene::UploadEmitters(const Scene& scene) {
  std::vector<float> powers;
  std::vector<Emitter> emitters = geometry_.Emitters(scene, powers);
  has_moving_emitters_ =
      !emitters.empty() && emitters.back().triangle >> kLayerShift == kMovingLayer;
  lighting_.SetEmitters(std::move(emitters), powers);
}

}  // namespace remora
