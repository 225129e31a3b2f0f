// The server's record of one client's bricks: which it holds, in what version, and which it wants.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/demand.h"
#include "server/stream/brick_store.h"
#include "server/stream/priority.h"

namespace remora {

// A brick that a client says it has.
struct ListedBrick {
  BrickId id = 0;
  uint64_t hash = 0;
  uint32_t cells = 0;
};

// A brick that the client lacks, or holds in an old version.
struct StaleBrick {
  BrickId id = 0;
  float priority = 0;   // Grows as it waits. From 1 on, the change is worth its bytes.
  uint32_t age_ms = 0;  // Since it was first found stale.
  bool wanted = false;
  bool is_missing_detail = false;  // Its parent stands in for it, so all else comes first.
};

// What keeps a client from being equal to the store.
struct InventoryDiff {
  std::vector<BrickId> withdrawn;  // Already struck from the record, so they must be sent.
  std::vector<StaleBrick> stale;
  bool kept_unknown = false;  // The client keeps bricks that the store lacks.
};

struct CompareOptions {
  uint32_t now_ms = 0;  // May wrap around.
  uint32_t table_cells = kDefaultTableCells;
  // Lets the client keep bricks from an earlier stream that the store has yet to light.
  bool keep_unknown = false;
  Pace pace{};
};

class Inventory {
 public:
  explicit Inventory(BrickFormat format = kNewestBrickFormat) : format_(format) {}

  // Takes the list of a hello.
  void AddHeld(const BrickStore& store, std::span<const ListedBrick> held);

  // Notes the bricks of the client's file that equal the store's.
  void Offer(const BrickStore& store, std::span<const ListedBrick> offers);
  // Whether the client's file has this version. Asking uses up the offer.
  bool TakeOffer(const BrickVersion& version);

  // Finds the wanted bricks afresh, and returns how many distances that measured,
  size_t Search(const BrickStore& store, const Demand& demand);
  // or finds them from those that Demand::SetSpots has listed,
  void Reconsider(const BrickStore& store, std::vector<BrickId> ids, const Demand& demand);
  // or from those that BrickStore::Apply has.
  void Consider(const BrickStore& store, std::span<const BrickId> ids, const Demand& demand);

  // Leaves out what does not fit the client's table.
  InventoryDiff Compare(const BrickStore& store, const CompareOptions& options);

  // Old versions are the bases of differences. This lets go of those beyond a number of cells.
  void DropBases(const BrickStore& store, size_t old_version_cells);

  // Records that the client gets this version of a stale brick, and returns the one that it held.
  BrickVersionPtr Send(const BrickVersionPtr& version);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] BrickFormat format() const { return format_; }

 private:
  struct Entry {
    [[nodiscard]] bool wanted() const { return need.is_detail || need.remoteness <= 1; }

    BrickVersionPtr held;
    Need need;
    uint32_t stale_since_ms = 0;  // Odd, or zero while it is not stale.

    // As of this stamp of the store's. Most bricks keep theirs from one Compare to the next.
    uint32_t stamp = 0;
    Staleness staleness{};
    uint16_t table_cost = 0;
    bool is_left_out = false;  // The table has no room for it.
  };

  void AddIfNear(BrickId id, const Demand& demand);
  // Works out which of a brick's children, and of theirs, are wanted as detail.
  void FollowFiner(const BrickStore& store, BrickId id, const Demand& demand);
  [[nodiscard]] bool WantsDetail(const Demand& demand) const;

  // Brings the entries up to date with the store, and returns the room that they take in a table.
  uint64_t RefreshAll(const BrickStore& store, const CompareOptions& options, InventoryDiff& diff);
  void Refresh(Entry& entry, const BrickVersionPtr& present, uint32_t now_ms) const;
  // Marks what does not fit the table, and withdraws it.
  void FitTable(uint32_t table_cells, InventoryDiff& diff);

  BrickFormat format_;
  absl::flat_hash_map<BrickId, Entry> entries_;
  absl::flat_hash_map<BrickId, uint64_t> offers_;
};

}  // namespace remora
