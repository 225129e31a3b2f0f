// The world's cells as bricks: what every client's bricks are kept equal to.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/brick_codec.h"

namespace remora {

// The mean relative change of a brick's cells, by its cause.
struct BrickChange {
  double news = 0;        // The light itself has changed. Motion counts for more than its size.
  double refinement = 0;  // The world knows it better: cells are surer, or have been added.
  double flags = 0;       // Cells have come to lead to finer ones, or no longer do.
};

// One state of a brick. It never changes, and lives while it is the present one or a client's.
class BrickVersion {
 public:
  BrickVersion(Brick brick, BrickChange total_change, uint64_t tick_time_us);

  // A brick that a client holds and whose cells the server does not know. `hash` is the client's.
  BrickVersion(BrickId id, uint64_t hash, uint32_t cells);

  [[nodiscard]] const Brick& brick() const { return brick_; }
  [[nodiscard]] bool known() const { return !brick_.cells.empty(); }
  // Of the cells that a client of this format gets.
  [[nodiscard]] uint64_t hash(BrickFormat format) const {
    return format == BrickFormat::kPlanes ? hash_without_finer_ : hash_;
  }
  [[nodiscard]] uint8_t finer_octants() const { return finer_octants_; }
  [[nodiscard]] uint32_t cells() const { return cells_; }
  [[nodiscard]] uint64_t tick_time_us() const { return tick_time_us_; }

  // Summed over all the brick's versions. The difference of two versions' totals says how wrong the
  // older one looks.
  [[nodiscard]] const BrickChange& total_change() const { return total_change_; }

  // What brings a client here from `base`, which may be null. Clients with the same base and format
  // share the work, and `is_new` says whether this call did it. Thread-safe.
  struct Encoded {
    std::shared_ptr<const EncodedBrick> brick;
    bool is_new = false;
  };
  [[nodiscard]] Encoded EncodeFrom(const BrickVersion* base, BrickFormat format) const;

  // Frees those encodings, once this is no longer the present version.
  void FreeEncodings() const;

 private:
  struct Encoding {
    uint64_t base_hash;  // Or zero.
    BrickFormat format;
    std::shared_ptr<const EncodedBrick> brick;
  };

  Brick brick_;
  uint8_t finer_octants_ = 0;
  uint64_t hash_;
  uint64_t hash_without_finer_;
  uint32_t cells_;
  BrickChange total_change_;
  uint64_t tick_time_us_ = 0;

  mutable std::mutex mutex_;
  mutable std::vector<Encoding> encodings_;
};

using BrickVersionPtr = std::shared_ptr<const BrickVersion>;

// Any number of threads may read it while none changes it.
class BrickStore {
 public:
  // Applies lists of changes in order, and returns the bricks that a client may newly want, or that
  // may lead it to others: those that are new, or have other finer_octants. See TickResult for
  // `in_motion`.
  std::vector<BrickId> Apply(std::span<const std::vector<KeyedCell>> lists, uint64_t tick_time_us,
                             bool in_motion = false);

  // Adds or replaces a brick. One with no cells is removed.
  void Put(Brick brick);

  // Null for a brick that the store lacks. Valid until the store changes.
  [[nodiscard]] const BrickVersionPtr* Find(BrickId id) const {
    const Shard& shard = shards_[ShardOf(RegionOf(id))];
    const auto place = shard.bricks.find(id);
    return place == shard.bricks.end() ? nullptr : &place->second;
  }

  // Differs once the brick has changed, come or gone, and now and then without that. Never zero. It
  // is several times as quick as Find.
  [[nodiscard]] uint32_t Stamp(BrickId id) const {
    return shards_[ShardOf(RegionOf(id))].stamps[StampOf(id)] | 1;
  }

  [[nodiscard]] std::span<const BrickId> InRegion(RegionId region) const;
  [[nodiscard]] std::vector<RegionId> Regions() const;  // Those that have a brick, in any order.
  [[nodiscard]] std::vector<BrickVersionPtr> Snapshot() const;

  // Grows whenever a brick changes.
  [[nodiscard]] uint64_t generation() const { return Sum(&Shard::generation); }
  [[nodiscard]] uint64_t brick_count() const { return Sum(&Shard::brick_count); }
  [[nodiscard]] uint64_t cell_count() const { return Sum(&Shard::cell_count); }

 private:
  // A shard has 2 to this power of stamps. More fall out of a core's cache; with fewer, more bricks
  // share one, and are looked up for nothing.
  static constexpr int kStampBits = 12;

  // A tick's changes are applied to the shards in parallel.
  struct alignas(64) Shard {
    absl::flat_hash_map<BrickId, BrickVersionPtr> bricks;
    absl::flat_hash_map<RegionId, std::vector<BrickId>> regions;
    std::array<uint32_t, 1 << kStampBits> stamps{};
    uint64_t generation = 0;
    uint64_t brick_count = 0;
    uint64_t cell_count = 0;

    // Returns whether Apply is to list the brick.
    bool Put(Brick brick, uint64_t tick_time_us = 0, bool in_motion = false);
  };
  // More shards add to the fixed cost of a round; fewer leave cores idle.
  static constexpr size_t kShards = 32;

  static size_t ShardOf(RegionId region) { return (region * 0x9e3779b97f4a7c15 >> 32) % kShards; }
  static size_t StampOf(BrickId id) { return id * 0x9e3779b97f4a7c15 >> (64 - kStampBits); }
  [[nodiscard]] uint64_t Sum(uint64_t Shard::*count) const;

  std::vector<Shard> shards_ = std::vector<Shard>(kShards);
};

}  // namespace remora
