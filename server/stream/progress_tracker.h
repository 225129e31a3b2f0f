// Works out one client's Progress: how far the light that it has been sent has come.
//
// The world learns only some ticks after an edit whether it reaches a client's cells. So a client
// is settled as of a revision, which lags the scene's for as long as anything moves. Progress names
// that revision in `revision`, and a client that waits for `settled` and for the revision of its
// own edit never takes the light from before the edit for the light after it.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "remora/v1/stream.pb.h"
#include "server/stream/inventory.h"
#include "server/world/world.h"

namespace remora {

// How far the world has come with one client's interest, as of the last tick.
struct InterestProgress {
  uint64_t serial = 0;
  uint64_t lit_revision = 0;
  bool settled = false;
  ProbeKeys probes{};

  bool operator==(const InterestProgress&) const = default;
};

// Times are those of Inventory::Compare. For each message, call Note and then Report.
class ProgressTracker {
 public:
  // The client wants other bricks than before, or its light has changed: it must settle anew.
  void Unsettle() { settled_.reset(); }

  // `searched` says that the bricks of that interest are all on the client's record.
  void Note(const InterestProgress& world, bool searched, uint32_t now_ms);

  // Whether a brick is to be sent without the wait that its change would earn it.
  [[nodiscard]] bool Hurries(const StaleBrick& brick) const;

  // `left` is what this message leaves unsent. `told_revision` is the newest that the client may be
  // told of: the world's `latest_revision`, or for a follower that of the state that it has.
  v1::Progress Report(const InventoryDiff& left, uint64_t told_revision, uint64_t latest_revision);

 private:
  // A revision that the world has lit, and when that was noticed. The client has its light once all
  // the wanted bricks that were stale by then are sent.
  struct Mark {
    uint64_t revision = 0;
    uint32_t since_ms = 0;
    bool hurried = false;
    bool needs_detail = false;
  };

  [[nodiscard]] bool Blocks(const StaleBrick& brick, const Mark& mark) const;

  InterestProgress world_;
  uint32_t now_ms_ = 0;
  std::optional<Mark> newest_;
  std::deque<Mark> pending_;     // Oldest first.
  std::optional<Mark> settled_;  // When the world's light for this interest became final.
  uint64_t arrived_revision_ = 0;
  uint64_t reported_revision_ = 0;
};

}  // namespace remora
