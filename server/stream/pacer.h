// How much a client may be sent, and when. A finished write only means that a buffer took it, so
// the client's acknowledgements set the pace, with the rate that it asked for.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include "proto/codec/demand.h"

namespace remora {

using StreamClock = std::chrono::steady_clock;

inline double SecondsBetween(StreamClock::time_point from, StreamClock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

class Pacer {
 public:
  void SetRate(uint32_t bytes_per_second) { rate_ = bytes_per_second; }

  // Whether only an acknowledgement can let more be sent.
  [[nodiscard]] bool blocked() const {
    return unacknowledged_.size() >= kMaxMessagesInFlight || bytes_in_flight_ > Window() * 0.75;
  }

  // About how large a message may be now. Zero if it is better to wait.
  [[nodiscard]] size_t Allowance(StreamClock::time_point now) const {
    const double credit = Credit(now);
    if (blocked() || credit < std::min(rate_ / 2, kWorthSendingBytes)) return 0;
    return static_cast<size_t>(std::min({credit, Window() - bytes_in_flight_, kMaxMessageBytes}));
  }

  void Sent(size_t bytes, StreamClock::time_point now) {
    credit_ = Credit(now) - static_cast<double>(bytes);
    last_sent_ = now;
    bytes_in_flight_ += static_cast<double>(bytes);
    unacknowledged_.push_back({static_cast<double>(bytes), now});
  }

  // `count` is the client's total, and `when` the time at which it arrived.
  void Acknowledge(uint64_t count, StreamClock::time_point when) {
    for (; acknowledged_ < count && !unacknowledged_.empty(); ++acknowledged_) {
      const double round_trip_s = SecondsBetween(unacknowledged_.front().sent, when);
      round_trip_s_ = acknowledged_ == 0 ? round_trip_s : std::min(round_trip_s_, round_trip_s);
      bytes_in_flight_ -= unacknowledged_.front().bytes;
      unacknowledged_.pop_front();
    }
  }

  [[nodiscard]] std::optional<StreamClock::time_point> oldest_unacknowledged() const {
    if (unacknowledged_.empty()) return std::nullopt;
    return unacknowledged_.front().sent;
  }

 private:
  struct InFlight {
    double bytes;
    StreamClock::time_point sent;
  };
  static constexpr size_t kMaxMessagesInFlight = 32;
  static constexpr double kMaxMessageBytes = 48 << 10;
  static constexpr double kWorthSendingBytes = 4 << 10;  // Smaller messages compress badly.

  // A second's worth at most.
  [[nodiscard]] double Credit(StreamClock::time_point now) const {
    if (!last_sent_) return rate_;
    return std::min(credit_ + rate_ * SecondsBetween(*last_sent_, now), rate_);
  }

  // The shortest round trip is the one that no queue lengthened, so a slow link can't widen this.
  [[nodiscard]] double Window() const {
    return std::clamp(rate_ * (round_trip_s_ + 0.15), 8.0 * 1024, 512.0 * 1024);
  }

  double rate_ = kDefaultBytesPerSecond;
  double credit_ = 0;
  std::optional<StreamClock::time_point> last_sent_;
  double round_trip_s_ = 0;
  double bytes_in_flight_ = 0;
  uint64_t acknowledged_ = 0;
  std::deque<InFlight> unacknowledged_;
};

}  // namespace remora
