// Composes one client's messages. Like its Subscription, it has no thread and no clock of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "remora/v1/stream.pb.h"
#include "server/stream/brick_packer.h"
#include "server/stream/client_state.h"
#include "server/stream/flow_controller.h"
#include "server/stream/inventory.h"
#include "server/stream/probe_sender.h"
#include "server/stream/progress_tracker.h"
#include "server/stream/scene_feed.h"

namespace remora {

// How far a world has come, as of its last tick or edit.
struct WorldProgress {
  SceneFeed* scenes = nullptr;  // Null until a scene is announced.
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
  ProbeStore probes;
  std::vector<BrickId> created;  // As BrickStore::Apply lists them, since the last round.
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
  // Call after each change to `published` or `lit`. Searching for the bricks of a view that has
  // moved takes time, and can be put off.
  void Update(const Published& published, const ClientState& client, InterestProgress lit,
              StreamTime now, bool may_search = true);

  // The next message, if there is something to say and the client can take it now.
  std::optional<v1::ServerMessage> Compose(const Published& published, StreamTime now);

  // When to call both again, or kNever if time alone can bring no message.
  [[nodiscard]] StreamTime wake_time(StreamTime now) const;

  [[nodiscard]] const FlowController& flow() const { return flow_; }
  SenderTotals TakeTotals() { return std::exchange(totals_, {}); }

 private:
  void SearchIfDue(const Published& published, const ClientState& client, StreamTime now);
  void BeginHaste(const Published& published, StreamTime now);
  [[nodiscard]] Pace PaceAt(StreamTime now) const;
  [[nodiscard]] bool HasSearched(const ClientState& client) const;
  // Moves bricks from `stale` into the message, by priority. `flush` also takes those that are not
  // due yet. Returns whether the message is full.
  bool AddBricks(const Published& published, std::vector<StaleBrick>& stale, size_t allowance,
                 bool flush, v1::ServerMessage& message);
  void AddProgress(const Published& published, const InventoryDiff& left,
                   v1::ServerMessage& message);
  // Whether Compose has anything to look into.
  [[nodiscard]] bool unfinished() const;

  Inventory inventory_;
  BrickPacker packer_;
  ProbeSender probes_;
  FlowController flow_;
  ProgressTracker progress_;
  SceneFollower follower_;
  SenderTotals totals_;

  bool greeted_ = false;
  bool wants_probes_ = false;
  bool follow_scene_ = false;  // And there is one to follow.
  StreamTime greeted_at_;
  uint32_t table_cells_ = kDefaultTableCells;
  uint32_t bytes_per_second_ = kDefaultBytesPerSecond;
  uint64_t revision_ = 0;
  InterestProgress lit_;   // Settled only if that is the client's latest interest.
  std::string submitted_;  // Serialised, to compare.

  Demand demand_;
  std::vector<ViewRequest> searched_views_;
  SpotList searched_spots_;
  SpotList searched_ray_spots_;
  StreamTime searched_at_;  // For the views.
  StreamTime next_view_search_at_;
  StreamTime next_spot_search_at_;
  StreamClock::duration search_rest_{};
  bool search_due_ = false;

  bool bricks_due_ = true;  // Some may differ from the store's.
  bool news_due_ = true;    // The progress or the counts may have changed.
  StreamTime next_message_at_;
  StreamTime next_drop_at_;
  StreamTime edited_at_;
  StreamTime haste_until_;
  std::chrono::milliseconds haste_time_{1};  // From its beginning.
  uint64_t seen_generation_ = 0;
  uint64_t greeted_tick_time_us_ = 0;
  uint64_t seen_tick_time_us_ = 0;

  // As the client last heard.
  bool welcomed_ = false;
  v1::Progress sent_progress_;
  std::string sent_submitted_;
};

}  // namespace remora
