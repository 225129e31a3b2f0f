// A scene as the kernels see it.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "server/world/device_materials.h"
#include "server/world/geometry.h"
#include "server/world/glows.h"
#include "server/world/lighting.h"

namespace remora {

// What an edit means for the cache.
struct SceneChange {
  // It kept none of the meshes. Nothing is comparable, and any comparison is void.
  bool is_new_scene = false;
  bool has_moved = false;  // Some instance came, went, moved, or changed its mesh or pose.
  // Where resting geometry came or went, in metres from the lattice's origin: a box for each
  // instance and place. A change of opacity has one box over everything.
  std::vector<Aabb> resting;
  bool has_relit = false;  // A light, a material or the sky changed.
  bool has_new_mover = false;
  bool has_other_daylight = false;  // The sky or a directional light changed.
};

// A lattice origin near the middle of a scene, with no cell face on a round number.
dvec3 ChooseOrigin(const Scene& scene, float cell_size_m);

// It keeps up to three states of the scene, which share whatever they have in common.
class DeviceScene {
 public:
  DeviceScene(Device& device, dvec3 origin_m)
      : device_(device), origin_m_(origin_m), preparations_(origin_m, device.intersector()) {}

  // See World::Prepare. Any thread may call it. With 0 it picks its count of threads itself.
  std::shared_ptr<const void> Prepare(const Scene& from, const Scene& to,
                                      uint32_t most_threads = 0) {
    return preparations_.Prepare(from, to, most_threads);
  }

  // Empty if no light can have changed. On an error the last scene stays, but is loaded anew: the
  // next change says is_new_scene.
  absl::StatusOr<std::optional<SceneChange>> Set(const Scene& scene, double now_s = 0);

  // Movers that have not moved for kRestS come to rest. Empty if none does.
  std::optional<SceneChange> Rest(double now_s);
  [[nodiscard]] bool has_movers() const { return present_.view.surfaces.movers > 0; }

  // False if even the last scene no longer fitted the device. Nothing may be traced then.
  [[nodiscard]] bool is_loaded() const { return parts_ != nullptr; }
  [[nodiscard]] const absl::Status& loss() const { return loss_; }  // Why it is not.
  [[nodiscard]] const Scene& source() const { return *scene_; }     // Of a loaded one.

  // The present, and the present without its movers. They last until the next Set or Rest.
  [[nodiscard]] SceneView view() const { return present_.view; }
  [[nodiscard]] SceneView resting_view() const;

  // Makes the last `after` the new `before`, and the present `after`. In a new scene both are that
  // scene. A path that meets nothing that differs gives the same bits in both. They last until the
  // next call, a new scene or an error.
  void BeginComparison();
  [[nodiscard]] SceneView before() const { return compared_[0].view; }
  [[nodiscard]] SceneView after() const { return compared_[1].view; }

 private:
  // All that is made for one scene and its edits.
  struct Parts {
    Parts(Device& device, const Preparations& preparations, dvec3 origin_m);

    DeviceMaterials materials;
    Trees trees;
    DeviceMeshes meshes;
    Geometry geometry;
    GlowSources glow_sources;
    Glows glows;
    Lighting lighting;
  };

  struct State {
    SceneView view;
    Holds holds;
    Lighting::State lighting;
    std::shared_ptr<const Glows::State> glows;
  };

  // Runs the host's work. After an error, running out of memory included, the parts are no good.
  absl::Status Build(absl::FunctionRef<absl::Status()> work);
  absl::Status Load(const Scene& scene);
  absl::Status LoadParts(const MergedScene& merged);
  absl::Status UpdateParts(const Scene& last, const Scene& scene, double now_s,
                           SceneChange& change);
  // Takes a new present from the parts, unless they or the device have failed.
  absl::Status Publish(absl::Status status);
  void Unload();
  void Recover();

  Device& device_;
  dvec3 origin_m_;
  Preparations preparations_;
  std::optional<Scene> scene_;
  std::unique_ptr<Parts> parts_;
  bool has_recovered_ = false;  // And no change has said so yet.
  absl::Status loss_;
  State present_;
  std::array<State, 2> compared_;
  Holds comparison_holds_;
};

}  // namespace remora
