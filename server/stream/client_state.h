// What a client has asked for, as its Subscription hands it to the sender and to the tick thread.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "proto/codec/demand.h"
#include "proto/transport/stream_time.h"
#include "remora/v1/stream.pb.h"
#include "server/stream/inventory.h"
#include "server/world/world.h"

namespace remora {

// May be null. A change makes a new list, so the pointers tell whether two differ.
using SpotList = std::shared_ptr<const std::vector<SpotRequest>>;

// For the sender.
struct ClientState {
  bool greeted = false;  // The hello has come.
  BrickFormat format = BrickFormat::kPlanes;
  bool follow_scene = false;
  bool wants_probes = false;
  uint32_t probes = kDefaultProbes;  // The most that it holds.
  uint64_t acknowledged = 0;
  StreamTime acknowledged_at;
  uint32_t bytes_per_second = kDefaultBytesPerSecond;
  uint32_t table_cells = kDefaultTableCells;
  uint64_t serial = 0;
  std::vector<ViewRequest> views;
  SpotList spots;
  SpotList ray_spots;  // Where its rays landed.
  v1::SubmitCounts submitted;

  // Each is handed over once.
  std::vector<ListedBrick> held;
  std::vector<ListedBrick> offered;
  std::vector<ListedBrick> held_probes;
};

struct LiveRay {
  SubmittedRay ray;
  StreamTime expiry;
};

// For the tick thread: what is new since it last asked.
struct InterestChange {
  uint64_t serial = 0;
  bool replaced = false;      // Otherwise `views` and `spots` are empty, and the last ones stay.
  bool reads_detail = false;  // Its brick format has the flag that leads to finer cells.
  uint32_t probes = 0;        // The most reflection probes that it holds.
  std::vector<ViewRequest> views;
  SpotList spots;
  std::vector<LiveRay> rays;
};

}  // namespace remora
