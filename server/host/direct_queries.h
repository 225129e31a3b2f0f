// Questions about direct light, which wait for the thread that ticks a world.
#pragma once

#include <cstdint>
#include <vector>

#include "server/host/query_queue.h"
#include "server/world/world.h"

namespace remora {

namespace v1 {
class DirectLight;
class DirectRequest;
}  // namespace v1

struct DirectQuery {
  std::vector<Spot> points;
  v1::DirectLight* light;
  QueryDone done;
};

// Thread-safe.
class DirectQueries : public QueryQueue<DirectQuery> {
 public:
  // For a bad request, `done` runs at once.
  void Add(const v1::DirectRequest& request, v1::DirectLight* light, QueryDone done);

  // Answers as many as fit into a tick, together. True if some are left.
  bool Answer(World& world, uint64_t revision);
};

}  // namespace remora
