// A scene that a test edits on a device, on each way of intersecting rays.
#pragma once

#include <vector>

#include "tests/server/world/traced_scene.h"

namespace remora::test {

inline constexpr float kLiftM = 1e-3f;

inline Primitive Cube(float half_size, int material) {
  return Box(vec3(-half_size), vec3(half_size), material);
}

// Mirrored, sheared, and scaled differently on each axis.
inline Transform Twisted(dvec3 translation_m) {
  return {translation_m,
          glm::angleAxis(0.7, normalize(dvec3(1, 2, 3))),
          {1.5, -0.5, 0.8},
          {0.6, -0.3, 0.4}};
}

// Puts a mesh at an index, which may be the one after the last.
inline void PutMesh(Scene& scene, int index, Mesh mesh) {
  scene.meshes.Mutable(index) = std::make_shared<const Mesh>(std::move(mesh));
}

// Adds or replaces an instance, with no node. Its id must be none of a node's instances.
inline Instance& PutInstance(Scene& scene, uint64_t id, int mesh, const Transform& transform = {}) {
  return scene.instances.Mutable(id) = {id, mesh, ToMatrix(transform)};
}

class EditedScene : public TracedScene {
 protected:
  SceneChange Set(double now_s = 0) { return loaded_.Set(scene_, now_s).value().value(); }

  std::vector<SpotView> Cast(const SceneView& view, const std::vector<Ray>& rays) {
    const Buffer<Ray> cast(*device_, rays);
    const Buffer<SpotView> landings(*device_, rays.size());
    device_->Run(CastRays{view, cast.view(), landings.data()});
    return landings.Download(rays.size());
  }

  // Whether anything lies under a point.
  bool IsAt(const SceneView& view, float x, float z = 0) {
    return Cast(view, {{{x, 50, z}, kFar, {0, -1, 0}, false}})[0].normal != vec3(0);
  }

  std::vector<vec3> Lux(const SceneView& view, const std::vector<Receiver>& at, uint32_t jobs) {
    const Buffer<Receiver> receivers(*device_, at);
    const Buffer<Tally> tallies(*device_, at.size());
    device_->Run(TraceReceivers{view, receivers.view(), jobs, 1, tallies.data()});
    std::vector<vec3> lux;
    for (const Tally& tally : tallies.Download(at.size())) lux.push_back(Mean(tally).color);
    return lux;
  }

  DeviceScene loaded_{*device_, dvec3(0)};
  Scene scene_;
  int grey_ = AddMaterial(scene_, "Grey", vec3(0.5f));
};

}  // namespace remora::test
