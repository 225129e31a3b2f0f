// The server's record of one client's bricks: which it holds, in what version, and which it wants.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/codec/demand.h"
#include "server/stream/brick_store.h"

namespace remora {

// A brick that a client says it has.
struct ListedBrick {
  BrickId id = 0;
  uint64_t hash = 0;
  uint32_t cells = 0;
};

// A brick that the client lacks, or holds in an old version. Valid until the store changes.
struct StaleBrick {
  const BrickVersionPtr* present = nullptr;
  const BrickVersion* held = nullptr;
  float priority = 0;   // Grows as it waits. From 1 on, the change is worth its bytes.
  uint32_t age_ms = 0;  // Since it was first found stale.
  bool wanted = false;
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
  // Old versions are kept as bases for differences up to this many cells.
  size_t old_version_cells = 0;
  // Lets the client keep bricks from an earlier stream that the store has yet to light.
  bool keep_unknown = false;
};

class Inventory {
 public:
  // Takes the list of a hello.
  void AddHeld(const BrickStore& store, std::span<const ListedBrick> held);

  // Notes the bricks of the client's file that equal the store's.
  void Offer(const BrickStore& store, std::span<const ListedBrick> offers);
  // Whether the client's file has this version. Asking uses up the offer.
  bool TakeOffer(const BrickVersion& version);

  // Finds the wanted bricks afresh, or among those that are new to the store.
  void Search(const BrickStore& store, const Demand& demand);
  void Consider(std::span<const BrickId> ids, const Demand& demand);

  // Leaves out what does not fit the client's table.
  InventoryDiff Compare(const BrickStore& store, const Demand& demand,
                        const CompareOptions& options);

  // For a client that can't be sent anything: lets go of the old versions beyond its share.
  void DropBases(const BrickStore& store, size_t old_version_cells);

  void Sent(const BrickVersionPtr& version);

 private:
  struct Entry {
    BrickVersionPtr held;
    float remoteness = 0;
    uint32_t stale_since_ms = 0;  // Odd, or zero while it is not stale.
  };

  // Strikes what does not fit the table from `diff.stale` and from the record.
  void FitTable(const BrickStore& store, uint32_t table_cells, InventoryDiff& diff);

  absl::flat_hash_map<BrickId, Entry> entries_;
  absl::flat_hash_map<BrickId, uint64_t> offers_;
};

}  // namespace remora
