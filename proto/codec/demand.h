// Which bricks a client needs, and how much. The server streams by it, and a client pages a baked
// file by it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/brick.h"

namespace remora {

// The protocol's limits and defaults, which stream.proto explains.
inline constexpr size_t kMaxViews = 16;
inline constexpr size_t kMaxSpots = 65536;
inline constexpr size_t kMaxLiveRays = 16384;
inline constexpr size_t kMaxBatchSamples = 32768;
inline constexpr size_t kMaxListedBricks = 131072;
inline constexpr uint32_t kMinBytesPerSecond = 1000;
inline constexpr uint32_t kDefaultBytesPerSecond = 384000;
inline constexpr uint32_t kMinTableCells = 4096;
inline constexpr uint32_t kDefaultTableCells = 393216;
inline constexpr uint32_t kMaxTableCells = 1 << 22;

// A view that is slower than this stands still, and wants detail. Larger spends bytes on detail
// that a walker passes before it is lit; smaller denies it to a camera that sways.
inline constexpr float kStillSpeedMS = 0.25f;

// Wants the light that can be seen from a position, all the way round.
struct ViewRequest {
  dvec3 position_m{0};
  vec3 forward{0};  // What lies ahead comes first. Any length; zero prefers nothing.
  vec3 velocity_m_s{0};
  float resolution_scale = 1;  // From 1/16 to 4.

  bool operator==(const ViewRequest&) const = default;

  [[nodiscard]] float bounded_scale() const {
    return resolution_scale == 0 ? 1 : clamp(resolution_scale, 1.0f / 16, 4.0f);
  }
  [[nodiscard]] bool is_still() const { return length(velocity_m_s) < kStillSpeedMS; }
};

// Wants the cells that a look-up at one point reads.
struct SpotRequest {
  dvec3 position_m{0};
  vec3 normal{0};         // Any length. Zero asks for air cells.
  float footprint_m = 0;  // Zero asks for the finest cells.
  vec3 velocity_m_s{0};   // It also wants what it will read a little later.

  bool operator==(const SpotRequest&) const = default;
};

// A brick's remoteness is its distance from the nearest view, over the distance up to which a view
// reads its level. So bricks up to 1 are wanted, a parent is never more remote than its children,
// and keeping the least remote ones lowers the resolution evenly. Spots count as near views.
class Demand {
 public:
  Demand() = default;
  // All numbers must be finite.
  Demand(const Lattice& lattice, std::span<const ViewRequest> views,
         std::span<const SpotRequest> spots);

  // Moves the views and keeps the spots.
  void SetViews(std::span<const ViewRequest> views);

  // Replaces the spots and keeps the views. Returns the bricks whose remoteness that may change.
  std::vector<BrickId> SetSpots(std::span<const SpotRequest> spots);

  // Infinite if there is neither a view nor a spot that reads the brick.
  [[nodiscard]] float Remoteness(BrickId id) const;

  struct Use {
    // The largest share that the brick has in the light of a spot, or of a point in front of a
    // view. It fades to zero towards the end of a view's reach, where the next coarser level takes
    // over.
    float share_ahead = 0;
    bool is_passing = true;  // No spot wants it, and no view that stands still.
  };
  [[nodiscard]] Use UseOf(BrickId id) const;

  // Detail is a surface brick beyond a remoteness of 1 that kRemoraFiner leads to. These say
  // whether a view stands still, and whether one that does would read this brick if the flag led
  // there.
  [[nodiscard]] bool WantsDetail() const;
  [[nodiscard]] bool ReadsDetail(BrickId id) const;

  // Every region that may hold a brick of at most this remoteness, once, ascending.
  [[nodiscard]] std::vector<RegionId> Regions(float remoteness) const;
  // About how many regions that looks at for a remoteness of 1. It grows with the cube of a view's
  // resolution.
  [[nodiscard]] double RegionsToSearch() const;
  // How many places Remoteness measures from.
  [[nodiscard]] size_t eyes() const { return eyes_.size(); }

  // Whether the views differ enough from these to change which bricks are wanted. A client sends
  // its views, and the server searches for them, only then.
  static bool Differ(std::span<const ViewRequest> a, std::span<const ViewRequest> b,
                     float cell_size_m);

 private:
  // Where a view is, or is about to be.
  struct Eye {
    dvec3 position{0};  // In cells of level 0.
    dvec3 forward{0};
    double reach = 0;  // How far away it reads the surface cells of a level, in those cells.
    bool is_still = false;
    bool is_foreseen = false;  // The view is not here yet.

    [[nodiscard]] double Remoteness(BrickId id, dvec3 low) const;
    [[nodiscard]] bool Faces(BrickId id, dvec3 low, double cosine) const;
  };

  Lattice lattice_;
  std::vector<Eye> eyes_;
  // By the id of the brick's first facing, or of its air.
  absl::flat_hash_map<BrickId, float> spot_remoteness_;
};

struct RankedBrick {
  BrickId id = 0;
  float remoteness = 0;
  uint32_t cells = 0;
  bool is_detail = false;
};

// The room that a brick takes in a table. A nearly empty one still has its bookkeeping.
inline uint32_t TableCost(size_t cells) { return cells < 16 ? 16 : static_cast<uint32_t>(cells); }

// The order in which a table keeps bricks: by remoteness, with detail before those that are not
// wanted. Among equals the coarser go first, and those have the larger ids.
inline bool IsKeptBefore(const RankedBrick& a, const RankedBrick& b) {
  if (a.is_detail != b.is_detail) return a.is_detail ? b.remoteness > 1 : a.remoteness <= 1;
  return a.remoteness != b.remoteness ? a.remoteness < b.remoteness : a.id > b.id;
}

// Moves the bricks that a table keeps to the front, in any order, and returns their number. The
// first that it leaves out follows them. Bricks that are not wanted leave it some room, so that it
// need not be trimmed again at once. It takes linear time.
size_t SelectForTable(std::span<RankedBrick> bricks, uint32_t table_cells);

}  // namespace remora
