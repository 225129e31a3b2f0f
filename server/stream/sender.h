// Composes one client's messages. Like its Subscription, it has no thread and no clock of its own.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "remora/v1/stream.pb.h"
#include "server/stream/client_state.h"
#include "server/stream/flow_controller.h"
#include "server/stream/inventory.h"

namespace remora {

// A serialised SceneState. Thread-safe.
class SceneVersion {
 public:
  // `number` is above zero, and differs for each of a publisher's versions.
  SceneVersion(uint64_t number, std::string bytes) : number_(number), bytes_(std::move(bytes)) {}

  // What brings a client here from `base`, which may be null. It is made once for each base.
  [[nodiscard]] std::string EncodeFrom(const SceneVersion* base) const;

 private:
  uint64_t number_;
  std::string bytes_;
  mutable std::mutex mutex_;
  mutable std::map<uint64_t, std::string> encodings_;
};

// How far a world has come, as of its last tick or edit.
struct WorldProgress {
  std::shared_ptr<const SceneVersion> scene;
  uint64_t revision = 0;
  uint64_t lit_revision = 0;
  bool settled = false;
  uint64_t tick_time_us = 0;
};

// What all of a world's senders work from.
struct Published {
  uint64_t epoch = 0;
  Lattice lattice;
  BrickStore store;
  std::vector<BrickId> created;  // Since the senders were last updated.
  WorldProgress progress;
  size_t subscribers = 1;
};

struct SenderTotals {
  uint64_t messages = 0;
  uint64_t bytes = 0;
  uint64_t bricks = 0;
  uint64_t cells = 0;
  uint64_t bricks_encoded = 0;
};

class Sender {
 public:
  // Call after each change to `published`. `lit_serial` is the client's interest as of its last
  // tick. Searching for the bricks of a view that has moved takes time, and can be put off.
  void Update(const Published& published, const ClientState& client, uint64_t lit_serial,
              StreamTime now, bool may_search = true);

  // The next message, if there is something to say and the client can take it now.
  std::optional<v1::ServerMessage> Compose(const Published& published, StreamTime now);

  // When to call both again, or kNever if time alone can bring no message.
  [[nodiscard]] StreamTime wake_time(StreamTime now) const;

  [[nodiscard]] const FlowController& flow() const { return flow_; }
  SenderTotals TakeTotals() { return std::exchange(totals_, {}); }

 private:
  // A revision that the world has lit, and when that was noticed. The client has its light once all
  // the bricks that were stale by then are sent.
  struct PendingRevision {
    uint64_t revision = 0;
    uint32_t since_ms = 0;
  };

  void SearchIfDue(const Published& published, const ClientState& client, StreamTime now);
  // Moves bricks from `stale` into the message, by priority. `flush` also takes those that are not
  // due yet. Returns whether the message is full.
  bool AddBricks(std::vector<StaleBrick>& stale, size_t allowance, bool flush, uint32_t now_ms,
                 v1::ServerMessage& message);
  void AddProgress(const Published& published, const InventoryDiff& left, uint32_t now_ms,
                   v1::ServerMessage& message);
  [[nodiscard]] bool BlocksRevision(const StaleBrick& brick, uint32_t now_ms) const;

  Inventory inventory_;
  FlowController flow_;
  SenderTotals totals_;

  bool greeted_ = false;
  bool follow_scene_ = false;
  StreamTime greeted_at_;
  uint32_t table_cells_ = kDefaultTableCells;
  uint64_t lit_serial_ = 0;
  bool world_settled_ = false;  // For the client's latest interest.
  std::string submitted_;       // Serialised, to compare.

  Demand demand_;
  std::vector<ViewRequest> searched_views_;
  SpotList searched_spots_;
  SpotList searched_ray_spots_;
  StreamTime searched_at_;
  bool search_due_ = false;

  bool unfinished_ = true;  // Something may be left to say.
  StreamTime next_message_at_;
  StreamTime next_drop_at_;
  double compression_ = 0.5;  // Compressed over raw size in the last large batch, or a guess.
  uint64_t seen_generation_ = 0;
  uint64_t greeted_tick_time_us_ = 0;
  uint64_t seen_tick_time_us_ = 0;
  std::optional<PendingRevision> pending_;

  // As the client last heard.
  bool welcomed_ = false;
  std::shared_ptr<const SceneVersion> sent_scene_;
  v1::Progress sent_progress_;
  std::string sent_submitted_;
};

}  // namespace remora
