// The emissive primitives of a scene's instances. Each primitive has one tree over its triangles,
// in its mesh's space, so an instance that moves costs the same whatever its triangles.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "server/world/geometry.h"
#include "server/world/glow_sources.h"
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
    std::shared_ptr<const GlowSource> source;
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

  // The last three must outlive it.
  Glows(Device& device, dvec3 origin_m, const DeviceMeshes& meshes, const Geometry& geometry,
        GlowSources& sources);

  // These follow the geometry. Call Load once, first, with the change from an empty scene.
  void Load(const Scene& scene, const ContentChange& content);
  void Update(const Scene& scene, const ContentChange& content,
              std::span<const InstanceChange> changes);

  [[nodiscard]] const std::shared_ptr<const State>& state() const { return state_; }

  // Views of two states that choose alike. They last while the states and `holds` do.
  std::array<Emitters, 2> Compare(const State& before, const State& after, Holds& holds);

 private:
  void FollowContent(const Scene& scene, const ContentChange& content);
  void Commit(const Scene& scene);
  // Those of the touched instances, in the order of their names.
  std::vector<Placed> PlaceTouched(const Scene& scene);
  // Adds an instance's glows with all but what Measure gives them.
  void Place(const Scene& scene, const Instance& instance, std::vector<Placed>& placed);
  void Measure(const Instance& instance, Placed& placed) const;
  void SwitchOffTouched();
  [[nodiscard]] bool IsDueToSettle(size_t ready) const;
  void Settle(const std::vector<Placed>& ready);
  void Upload(Set& set);
  // Sets that share one tree. Each side has a glow, or null, for each of the bounds.
  void Upload(std::span<const std::vector<const Placed*>> sides, std::span<LightBounds> bounds,
              std::span<GlowSet> sets, Holds& holds);

  Device& device_;
  dvec3 origin_m_;
  const DeviceMeshes& meshes_;
  const Geometry& geometry_;
  GlowSources& sources_;
  Uploader uploader_;
  std::vector<float>
      nits_;  // By material. It never shrinks, as switched-off glows still name theirs.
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
