#include "server/stream/rate_limit.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// The bucket holds this much time's worth. With less, the messages that pile up behind a hiccup of
// the network end a stream; with more, one caller can keep the server busy for longer.
constexpr std::chrono::seconds kRequestBurst{5};
// Each this many bytes count as one more request. Fewer would refuse a tracer's batches of samples;
// more would let large messages take the server's time cheaply.
constexpr size_t kBytesPerRequest = 64 << 10;

}  // namespace

double RateLimit::Cost(size_t bytes) {
  const size_t requests = 1 + bytes / kBytesPerRequest;
  return static_cast<double>(requests);
}

absl::Status RateLimit::Spend(double requests, StreamTime now) {
  const StreamTime full_at = SecondsAfter(std::max(full_at_, now), requests / requests_per_s_);
  if (!full(now) && full_at > now + kRequestBurst) {
    return absl::ResourceExhaustedError(
        absl::StrCat("over the server's limit of ", requests_per_s_, " requests a second"));
  }
  full_at_ = full_at;
  return absl::OkStatus();
}

}  // namespace remora
