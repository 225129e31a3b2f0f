// The emissive primitives of a scene's instances. Each primitive has one tree over its triangles,
// in its mesh's space, so an instance that moves costs the same whatever its triangles.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "server/world/geometry.h"
#include "server/world/light_tree.h"

namespace remora {

// Glows that edits have left alone lie in a settled set, whose tree is seldom built. An edit
// switches a glow off there, and builds only the tree of the edited set.
class Glows {
 public:
  struct Placed {
    std::pair<uint64_t, uint32_t> name;  // Its instance's id, and its primitive.
    int material;
    Glow glow;
    GlowKey key;
    LightBounds bounds;
  };

  struct Set {
    std::vector<Placed> placed;  // In the order of their names.
    GlowSet view;
    Holds holds;
  };

  // The glows of one state of the scene.
  struct State {
    static constexpr uint32_t kFirstVersion = 1;  // So a glow that ends at 1 is in no state.

    State() { view.version = kFirstVersion; }

    std::shared_ptr<const Set> settled = std::make_shared<Set>();
    Set edited;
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
  void SwitchOffTouched();
  [[nodiscard]] bool IsDueToSettle(size_t ready) const;
  void Settle(const std::vector<Placed>& ready);
  void Upload(Set& set);
  // Sets that share one tree. Each side has a glow, or null, for each of the bounds.
  void Upload(std::span<const std::vector<const Placed*>> sides, std::span<LightBounds> bounds,
              std::span<GlowSet> sets, Holds& holds);

  Device& device_;
  const Geometry& geometry_;
  dvec3 origin_m_;
  Uploader uploader_;
  GrowingArray<Emitter> emitters_;
  GrowingArray<LightNode> emitter_nodes_;
  absl::flat_hash_map<std::pair<int, uint32_t>, Source> sources_;
  std::vector<float> nits_;  // By material.
  std::vector<bool> mesh_emits_;

  std::vector<uint64_t> touched_;  // The instances that have changed since the last Commit.
  std::shared_ptr<Set> settled_ = std::make_shared<Set>();
  double settled_power_ = 0;
  size_t off_count_ = 0;  // Of the settled glows that are switched off.
  double off_power_ = 0;
  uint32_t version_ = State::kFirstVersion;  // Of the last state.
  std::shared_ptr<const State> state_;
};

}  // namespace remora
