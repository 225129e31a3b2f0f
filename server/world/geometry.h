// A scene's instances on a device, kept up to date through edits.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/world/device_meshes.h"

namespace remora {

// An instance that moves twice within this time is a mover, until it has stood still as long.
// Shorter, what an editor drags is surveyed at each step; longer, a door that has shut leaks on.
inline constexpr double kRestS = 0.25;

// Each instance is in one of five tiers, and an edit builds only the small ones again:
//
//   merged   its triangles are in the world's own tree, which is the fastest to trace
//   still    the other instances of the first scene
//   folded   those that were recent, when they became too many
//   recent   those that were added or moved, and rest
//   moving   the movers
//
// An instance leaves the first three by being switched off where it is.
class Geometry {
 public:
  // The trees and the meshes must outlive it.
  Geometry(Trees& trees, const DeviceMeshes& meshes, dvec3 origin_m)
      : trees_(trees), meshes_(meshes.state()), origin_m_(origin_m) {}

  // Call it once, first, when the meshes are loaded. `is_merged` is by mesh.
  void Load(const Scene& scene, const std::vector<bool>& is_merged);

  // Notes changes of different instances, which the meshes have followed from `last`. Adds where
  // resting geometry came or went, and where new movers are. True if there are any of those.
  bool Note(std::span<const InstanceChange> changes, const DeviceMeshes::State& last, double now_s,
            std::vector<Aabb>& resting);
  // Notes that movers have come to rest, and adds where.
  void Rest(double now_s, std::vector<Aabb>& resting);
  // Brings the device up to date with what was noted.
  void Commit();

  [[nodiscard]] bool has_movers() const { return !moving_.members.empty(); }

  // Where an instance's facets are. `first` is kNone if it has none with any area.
  struct Facets {
    bool are_merged;
    uint32_t first;
  };
  [[nodiscard]] Facets FacetsOf(const Instance& instance) const;

  // All but the materials and the lights. The movers' top level is the last.
  void Fill(SceneView& view, Holds& holds) const;

 private:
  static constexpr double kNever = -std::numeric_limits<double>::infinity();

  enum class Tier : uint8_t { kMerged, kStill, kFolded, kRecent, kMoving };

  struct Entry {
    double moved_at_s;  // A mover's is in its Member.
    // Of its first facet if it is merged, in its top level if it is still, else among the members.
    uint32_t index;
    Tier tier;
  };

  struct Member {
    InstanceView view;
    Aabb box;
    double moved_at_s;
  };

  struct Level {
    std::vector<Member> members;
    std::shared_ptr<const TopLevel> top;
    bool is_stale = false;
  };

  void LoadStill(const Scene& scene, const std::vector<bool>& is_merged, size_t count);

  [[nodiscard]] std::optional<Member> MakeMember(const Instance& instance, double moved_at_s) const;
  // False if it is not just a mover's next step. Steps of different movers may be taken at once.
  bool Step(const InstanceChange& change, double now_s);
  // True if it is a mover now.
  bool Relocate(const InstanceChange& change, const DeviceMeshes::State& last, double now_s,
                std::vector<Aabb>& resting);
  void Join(const Member& member, Tier tier);
  void Leave(const Entry& entry, uint32_t triangles);
  void Unlist(Level& level, uint32_t index);
  void Fold();
  // Returns the members in the order of the device's.
  std::vector<TopLevelItem> Build(Level& level);

  Trees& trees_;
  const DeviceMeshes::State& meshes_;
  dvec3 origin_m_;
  absl::flat_hash_map<uint64_t, Entry> entries_;

  std::shared_ptr<const TopLevel> still_;
  Level folded_;  // Its members are in the device's order. Those that have left have an ends_at.
  size_t folded_count_ = 0;  // Of those that have not.
  Level recent_;
  Level moving_;
  double earliest_move_s_ = kNever;  // No mover's last move was before.

  std::vector<TriangleRange> left_triangles_;
  std::vector<uint32_t> left_instances_;
};

}  // namespace remora
