// Requests for rows of a reference picture, which wait for the thread that ticks a world.
#pragma once

#include <cstdint>

#include "server/host/query_queue.h"
#include "server/world/world.h"

namespace remora {

namespace v1 {
class ReferenceRequest;
class ReferenceRows;
}  // namespace v1

struct ReferenceQuery {
  ReferenceJob job;
  v1::ReferenceRows* rows;
  QueryDone done;
};

// Thread-safe.
class ReferenceQueries : public QueryQueue<ReferenceQuery> {
 public:
  // For a bad request, `done` runs at once.
  void Add(const v1::ReferenceRequest& request, v1::ReferenceRows* rows, QueryDone done);

  // Works on the oldest for a small part of a tick. It is answered if it then has a whole row, and
  // otherwise waits again. True if some are left.
  bool Answer(World& world, uint64_t revision, double tick_ms);
};

}  // namespace remora
