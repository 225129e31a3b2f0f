// How often a caller may call.
#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "proto/transport/stream_time.h"

namespace remora {

// A token bucket of requests.
class RateLimit {
 public:
  explicit RateLimit(double requests_per_s) : requests_per_s_(requests_per_s) {}

  // How many requests a message of this size counts as.
  static double Cost(size_t bytes);

  // A refusal costs nothing.
  absl::Status Spend(double requests, StreamTime now);

  [[nodiscard]] bool full(StreamTime now) const { return full_at_ <= now; }

 private:
  double requests_per_s_;
  StreamTime full_at_ = StreamTime::min();
};

}  // namespace remora
