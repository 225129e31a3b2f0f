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

// One state of a brick. It never changes, and lives while it is the present one or a client's.
class BrickVersion {
 public:
  BrickVersion(Brick brick, double total_change, uint64_t tick_time_us);

  // A brick that a client holds and whose cells the server does not know.
  BrickVersion(BrickId id, uint64_t hash, uint32_t cells);

  [[nodiscard]] const Brick& brick() const { return brick_; }
  [[nodiscard]] bool known() const { return !brick_.cells.empty(); }
  [[nodiscard]] uint64_t hash() const { return hash_; }
  [[nodiscard]] uint32_t cells() const { return cells_; }
  [[nodiscard]] uint64_t tick_time_us() const { return tick_time_us_; }

  // The mean relative change of the brick's cells, summed over all its versions. The difference of
  // two versions' totals says how wrong the older one looks. Motion counts for more than its size.
  [[nodiscard]] double total_change() const { return total_change_; }

  // What brings a client here from `base`, which may be null. Clients with the same base share the
  // work, and `encoded` counts the times that it is done. Thread-safe.
  std::shared_ptr<const EncodedBrick> EncodeFrom(const BrickVersion* base, uint64_t& encoded) const;

  // Frees those encodings, once this is no longer the present version.
  void FreeEncodings() const;

 private:
  Brick brick_;
  uint64_t hash_;
  uint32_t cells_;
  double total_change_ = 0;
  uint64_t tick_time_us_ = 0;

  mutable std::mutex mutex_;
  // By the hash of their base, or zero.
  mutable std::vector<std::pair<uint64_t, std::shared_ptr<const EncodedBrick>>> encodings_;
};

using BrickVersionPtr = std::shared_ptr<const BrickVersion>;

// Any number of threads may read it while none changes it.
class BrickStore {
 public:
  // Applies lists of changes in order, and returns the bricks that are new. See TickResult for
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

  [[nodiscard]] std::span<const BrickId> InRegion(RegionId region) const;
  [[nodiscard]] std::vector<BrickVersionPtr> Snapshot() const;

  // Grows whenever a brick changes.
  [[nodiscard]] uint64_t generation() const { return Sum(&Shard::generation); }
  [[nodiscard]] uint64_t brick_count() const { return Sum(&Shard::brick_count); }
  [[nodiscard]] uint64_t cell_count() const { return Sum(&Shard::cell_count); }

 private:
  // A tick's changes are applied to the shards in parallel.
  struct alignas(64) Shard {
    absl::flat_hash_map<BrickId, BrickVersionPtr> bricks;
    absl::flat_hash_map<RegionId, std::vector<BrickId>> regions;
    uint64_t generation = 0;
    uint64_t brick_count = 0;
    uint64_t cell_count = 0;

    // Returns whether the brick is new.
    bool Put(Brick brick, uint64_t tick_time_us = 0, bool in_motion = false);
  };
  // More shards add to the fixed cost of a round; fewer leave cores idle.
  static constexpr size_t kShards = 32;

  static size_t ShardOf(RegionId region) { return (region * 0x9e3779b97f4a7c15 >> 32) % kShards; }
  [[nodiscard]] uint64_t Sum(uint64_t Shard::*count) const;

  std::array<Shard, kShards> shards_;
};

}  // namespace remora
