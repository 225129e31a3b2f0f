// The host's work for a scene that is yet to be set, done on another thread than the ticks'.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "server/world/emitter_tree.h"
#include "server/world/merged_scene.h"

namespace remora {

struct BuiltMesh {
  std::shared_ptr<const MeshRecipe> recipe;
  BuiltTree tree;
};

// Thread-safe.
class Preparations {
 public:
  Preparations(dvec3 origin_m, Intersector intersector)
      : origin_m_(origin_m), intersector_(intersector) {}

  // See World::Prepare. It takes no more threads than `most_threads`, unless that is 0. What fails
  // is left out, and is tried again when the scene is set.
  std::shared_ptr<const void> Prepare(const Scene& from, const Scene& to, uint32_t most_threads);

  // Each is null unless a result that is still held has one that serves `scene`. A merged scene may
  // be an edit away from it.
  [[nodiscard]] std::shared_ptr<const MergedScene> FindMerged(const Scene& scene) const;
  [[nodiscard]] std::shared_ptr<const BuiltMesh> FindMesh(const Scene& scene, int mesh) const;
  [[nodiscard]] std::shared_ptr<const EmitterTree> FindEmitters(const Scene& scene,
                                                                const Primitive& primitive) const;

 private:
  struct Work;

  // The first that `find` gives for any held result, the newest first.
  template <typename Find>
  auto Search(Find find) const;

  const dvec3 origin_m_;
  const Intersector intersector_;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Work>> results_;
};

}  // namespace remora
