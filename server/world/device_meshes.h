// A scene's meshes on a device, and the poses that its instances give them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/world/poser.h"
#include "server/world/preparations.h"

namespace remora {

// What an instance shows. It lasts while the state that it came from is unchanged.
struct ShownMesh {
  const MeshShape& shape;
  const TriangleTree* tree;  // Null if there is no triangle, or no instance has needed it yet.
  const PosedTree* pose;     // Null unless the tree is that one's.

  // Around its triangles, in the world.
  [[nodiscard]] Aabb BoxAt(const Placement& placement) const;
};

class DeviceMeshes {
 public:
  // The meshes of one state of the scene. A copy takes constant time, and holds their memory.
  class State {
   public:
    [[nodiscard]] ShownMesh ShownBy(const Instance& instance) const;
    [[nodiscard]] const MeshShape& ShapeOf(int mesh) const { return SlotOf(mesh).recipe->shape; }

   private:
    friend DeviceMeshes;

    struct Slot {
      std::shared_ptr<const MeshRecipe> recipe;
      std::shared_ptr<const TriangleTree> tree;
    };

    [[nodiscard]] const Slot& SlotOf(int mesh) const { return *slots_.Find(mesh); }

    SharedMap<Slot> slots_;                              // By mesh.
    SharedMap<std::shared_ptr<const PosedTree>> poses_;  // By instance.
  };

  // The trees and the preparations must outlive it.
  DeviceMeshes(Device& device, Trees& trees, const Preparations& preparations)
      : intersector_(device.intersector()),
        trees_(trees),
        preparations_(preparations),
        poser_(device, trees) {}

  // Call it once, first. After an error here or in Update, the meshes are of no more use.
  absl::Status Load(const MergedScene& merged);

  // Follows an edit, so that each instance that it changed has a tree. Returns those instances,
  // along with the ones whose mesh was rebuilt. The pointers last while the scenes do.
  absl::StatusOr<std::vector<InstanceChange>> Update(const Scene& from, const Scene& to,
                                                     const ContentChange& content);

  [[nodiscard]] const State& state() const { return state_; }

  void Fill(SurfaceView& view, Holds& holds) const;

 private:
  struct Changes {
    std::vector<InstanceChange> all;
    std::vector<InstanceChange> of_shape;  // All but the moves of what has its tree already.
  };

  Changes FindChanges(const Scene& from, const Scene& to, std::span<const int> rebuilt);
  void Replace(const Scene& scene, int mesh);
  // False if no work was done for it.
  bool TakePrepared(const Scene& scene, int mesh);
  void NoteHoles(const Scene& scene, int mesh);
  absl::Status BuildMissingTrees(std::span<const InstanceChange> changes);
  absl::Status FollowPoses(std::span<const InstanceChange> changes);

  Intersector intersector_;
  Trees& trees_;
  const Preparations& preparations_;
  Poser poser_;
  State state_;
  std::vector<uint32_t> copies_;  // How many instances each mesh has.
  absl::flat_hash_set<int> with_unmarked_holes_;
};

}  // namespace remora
