// Flow control: how much a client may be sent, and when. A token bucket keeps to the rate that the
// client asked for. A finished write only means that a buffer took it, so a window also bounds the
// bytes that the client has not acknowledged.
//
// A crowd's windows together can hold far more than what its clients share, such as the server's
// uplink, gets through in a moment. So in a crowd a window starts small, and shrinks whenever
// messages wait in a queue.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include "proto/codec/demand.h"
#include "proto/transport/stream_time.h"

namespace remora {

class FlowController {
 public:
  void SetRate(uint32_t bytes_per_second) { rate_ = bytes_per_second; }
  // How many clients the world has.
  void SetCrowd(size_t clients) {
    least_window_ = std::max(kCrowdBytes / static_cast<double>(std::max<size_t>(clients, 1)),
                             kMinCrowdWindowBytes);
  }

  // Whether only an acknowledgement can let more be sent.
  [[nodiscard]] bool blocked() const {
    return unacknowledged_.size() >= kMaxMessagesInFlight ||
           bytes_in_flight_ > Window() * kFullWindowShare;
  }

  // About how large a message may be now. Zero if it is better to wait.
  [[nodiscard]] size_t Allowance(StreamTime now) const {
    const double credit = Credit(now);
    if (blocked() || credit < std::min(rate_ / 2, kWorthSendingBytes)) return 0;
    return static_cast<size_t>(std::min({credit, Window() - bytes_in_flight_, kMaxMessageBytes}));
  }

  void Sent(size_t bytes, StreamTime now) {
    credit_ = Credit(now) - static_cast<double>(bytes);
    last_sent_ = now;
    bytes_in_flight_ += static_cast<double>(bytes);
    unacknowledged_.push_back({static_cast<double>(bytes), now});
  }

  // `count` is the client's total, and `when` the time at which it arrived.
  void Acknowledge(uint64_t count, StreamTime when) {
    for (; acknowledged_ < count && !unacknowledged_.empty(); ++acknowledged_) {
      const double round_trip_s = SecondsBetween(unacknowledged_.front().sent, when);
      round_trip_s_ = acknowledged_ == 0 ? round_trip_s : std::min(round_trip_s_, round_trip_s);
      AdaptWindow(unacknowledged_.front(), round_trip_s - round_trip_s_, when);
      bytes_in_flight_ -= unacknowledged_.front().bytes;
      unacknowledged_.pop_front();
    }
  }

  // When that message was sent, or kNever.
  [[nodiscard]] StreamTime oldest_unacknowledged() const {
    return unacknowledged_.empty() ? kNever : unacknowledged_.front().sent;
  }

 private:
  struct InFlight {
    double bytes;
    StreamTime sent;
  };

  // The window holds what the rate sends in a round trip and this much more. With less, a client
  // that is slow to acknowledge leaves the link idle; with more, light waits in the link's queues.
  static constexpr double kWindowSlackS = 0.15;
  // A smaller window has no room for a message that is worth sending. A larger one lets a stalled
  // client hold more of the server's memory.
  static constexpr double kMinWindowBytes = 8 << 10;
  static constexpr double kMaxWindowBytes = 512 << 10;
  // Nothing is sent once this share of the window is in flight. Nearer to 1, the rest goes in tiny
  // messages; lower, the window goes unused.
  static constexpr double kFullWindowShare = 0.75;
  // About a second of small messages. Fewer would throttle a long link; more would pile up stale
  // ones for a reader that has stopped.
  static constexpr size_t kMaxMessagesInFlight = 32;

  // Delay shrinks no window below its share of the first figure, nor below the second. Larger,
  // light waits in a crowd's queues; smaller, a few clients on jittery links are throttled for
  // nothing, and a crowd's messages are too small to be worth their cost.
  static constexpr double kCrowdBytes = 1 << 20;
  static constexpr double kMinCrowdWindowBytes = 1536;
  // A message that took this much longer than the quickest has waited in a queue. Shorter takes
  // jitter for a queue; longer lets light wait in one.
  static constexpr double kQueueDelayS = 0.02;
  // The window then shrinks to this share. Otherwise it grows by the second share of what was
  // acknowledged. Nearer to 1 and to 0, it is slow to follow; further, it overshoots.
  static constexpr double kWindowCut = 0.6;
  static constexpr double kWindowGrowth = 0.25;

  // With larger messages, encoding, carrying and decoding take turns instead of overlapping.
  // Smaller ones cost more for each byte, so the bucket first fills to the second figure.
  static constexpr double kMaxMessageBytes = 16 << 10;
  static constexpr double kWorthSendingBytes = 4 << 10;

  // The bytes in the bucket, which holds a second's worth.
  [[nodiscard]] double Credit(StreamTime now) const {
    if (!last_sent_) return rate_;
    return std::min(credit_ + rate_ * SecondsBetween(*last_sent_, now), rate_);
  }

  // The shortest round trip is the one that no queue lengthened, so a slow link can't widen this.
  [[nodiscard]] double Window() const {
    const double for_rate =
        std::clamp(rate_ * (round_trip_s_ + kWindowSlackS), kMinWindowBytes, kMaxWindowBytes);
    return std::min(for_rate, std::max(crowd_window_, least_window_));
  }

  void AdaptWindow(const InFlight& message, double delay_s, StreamTime now) {
    if (delay_s < kQueueDelayS) {
      crowd_window_ = Window() + kWindowGrowth * message.bytes;
    } else if (message.sent >= last_cut_) {  // Earlier ones tell of the queue that caused that cut.
      crowd_window_ = Window() * kWindowCut;
      last_cut_ = now;
    }
  }

  double rate_ = kDefaultBytesPerSecond;
  double credit_ = 0;
  std::optional<StreamTime> last_sent_;
  double round_trip_s_ = 0;
  double least_window_ = kCrowdBytes;
  double crowd_window_ = 0;
  StreamTime last_cut_;
  double bytes_in_flight_ = 0;
  uint64_t acknowledged_ = 0;
  std::deque<InFlight> unacknowledged_;
};

}  // namespace remora
