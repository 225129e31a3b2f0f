// The emissive primitives of a scene's instances. Each primitive has one tree over its triangles,
// in its mesh's space, so an instance that moves costs the same whatever its triangles.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/world/geometry.h"
#include "server/world/light_tree.h"

namespace remora {

class Glows {
 public:
  struct Placed {
    std::pair<uint64_t, uint32_t> name;  // Its instance's id, and its primitive.
    Glow glow;
    GlowKey key;
    LightBounds bounds;
  };

  // The glows of one state of the scene.
  struct State {
    std::vector<Placed> placed;  // In the order of their names.
    Emitters view;
    Holds holds;
  };

  // The geometry must outlive it.
  Glows(Device& device, const Geometry& geometry, dvec3 origin_m);

  // Call it with the first scene, and when materials have changed.
  void SetMaterials(const Scene& scene);
  // Notes that an instance came, went or moved.
  void Change(const Instance* before, const Instance* after);
  // Brings the device up to date, after the geometry.
  void Commit(const Scene& scene);

  [[nodiscard]] const std::shared_ptr<const State>& state() const { return state_; }

  // Views of two states that choose alike. They last while the states and `holds` do.
  std::array<Emitters, 2> Compare(const State& before, const State& after, Holds& holds);

 private:
  // A primitive's emitters, in its mesh's space.
  struct Source {
    uint32_t first_emitter = 0;
    uint32_t first_node = kNone;  // kNone if no triangle has any area.
    Aabb box;
    double power = 0;       // For each nit.
    glm::dmat3 normals{0};  // The mean of normal x normal^T, by power.
  };

  const Source& SourceOf(const Scene& scene, int mesh, uint32_t primitive);
  void Place(const Scene& scene, const Instance& instance, std::vector<Placed>& placed);
  // Adds to a view that has the emitters.
  void UploadGlows(const std::vector<const Placed*>& placed, const std::vector<LightNode>& nodes,
                   Emitters& view, Holds& holds);

  const Geometry& geometry_;
  dvec3 origin_m_;
  Uploader uploader_;
  GrowingArray<Emitter> emitters_;
  GrowingArray<LightNode> emitter_nodes_;
  absl::flat_hash_map<std::pair<int, uint32_t>, Source> sources_;
  std::vector<float> nits_;  // By material.
  std::vector<bool> mesh_emits_;
  absl::btree_map<uint64_t, Instance> instances_;  // Of the meshes that emit.
  bool is_stale_ = false;
  std::shared_ptr<const State> state_ = std::make_shared<State>();
};

}  // namespace remora
