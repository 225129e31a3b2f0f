// Questions about direct light, which wait for the thread that ticks a world.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "server/world/world.h"

namespace remora {

namespace v1 {
class DirectLight;
class DirectRequest;
}  // namespace v1

// Thread-safe.
class DirectQueries {
 public:
  using Done = std::function<void(const absl::Status&)>;

  // `done` runs once, with `light` filled if it gets OK. For a bad request that is at once.
  void Add(const v1::DirectRequest& request, v1::DirectLight* light, Done done);

  // Answers as many as fit into a tick, together. True if some are left.
  bool Answer(World& world, uint64_t revision);

  // Refuses those that wait.
  void Refuse(const absl::Status& cause);
  // Refuses those that wait, and all that come.
  void Close();

 private:
  struct Query {
    std::vector<Spot> points;
    v1::DirectLight* light;
    Done done;
  };

  std::mutex mutex_;
  std::deque<Query> waiting_;
  bool closed_ = false;
};

}  // namespace remora
