// The server's side of one client's stream, as a state machine. The client's messages, the
// transport's events and the time go in; transport commands and the next wake-up time come out. It
// has no socket, thread, lock or clock, so any transport can carry it, and a test can step it.
//
// It enforces the protocol's rules and limits, and ends the stream. What the server's messages say
// is up to a Sender, which is kept apart because composing is slow, and receiving must not wait.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/transport/patience.h"
#include "server/stream/client_state.h"
#include "server/stream/rate_limit.h"

namespace remora {

struct SubscriptionOptions {
  bool may_submit_samples = true;
  double requests_per_s = 1000;
  std::optional<Patience> patience{};  // For the hello and for acknowledgements. Else no limit.
  std::string subject{};               // One subject's streams count as one client of the world.
};

// What the transport is to do.
struct SubscriptionCommand {
  enum class Kind : uint8_t {
    kWrite,   // Then report OnWritten. No other write comes before that.
    kFinish,  // End the stream with `status`, behind what is being written. It comes once.
    kAbort,   // The client has not taken the status in time: drop the stream.
  };

  Kind kind = Kind::kWrite;
  std::string bytes{};  // A serialised ServerMessage.
  absl::Status status{};
};

class Subscription {
 public:
  // From kFinish to kAbort. A status waits behind the last message, which a stalled client never
  // takes. Shorter, a client on a slow link never learns why its stream ended; longer, a stalled
  // one keeps its slot.
  static constexpr std::chrono::seconds kCloseTimeout{2};

  Subscription(const Lattice& lattice, const SubscriptionOptions& options)
      : lattice_(lattice),
        may_submit_samples_(options.may_submit_samples),
        patience_(options.patience),
        rate_(options.requests_per_s) {}

  // For the transport.

  // `bytes` is the message's size on the wire. An error is the rule that it broke, for which the
  // stream is now closed. If it is still open, the message's samples are the caller's to queue. A
  // closed stream ignores messages.
  absl::Status Receive(const v1::ClientMessage& message, size_t bytes, StreamTime now);
  void OnWritten() { writing_ = false; }
  // The first status counts.
  void Close(absl::Status status, StreamTime now);

  // Call it until it returns nothing, after any of those or Send, and at wake_time(). With a
  // patience, also call it now and again, for it to find that the client has stalled.
  std::optional<SubscriptionCommand> Poll(StreamTime now);
  [[nodiscard]] StreamTime wake_time() const;
  [[nodiscard]] bool open() const { return phase_ == Phase::kOpen; }

  // For the sender.

  ClientState TakeState();
  // Few messages ever wait here, because the client's acknowledgements pace them.
  void Send(std::string bytes);

  // For the world.

  InterestChange TakeInterest();
  void SetRaySpots(SpotList spots) { state_.ray_spots = std::move(spots); }
  // Adds what became of a message's samples.
  void CountSamples(const v1::SubmitCounts& added);
  [[nodiscard]] const v1::SubmitCounts& submitted() const { return state_.submitted; }

 private:
  enum class Phase : uint8_t { kOpen, kClosed, kFinishing, kAborted };

  void CloseIfStalled(StreamTime now);
  absl::Status Apply(const v1::ClientMessage& message, StreamTime now);
  absl::Status ApplyHello(const v1::Hello& hello);
  void ApplyBudget(const v1::Budget& budget);
  absl::Status ApplyInterest(const v1::InterestUpdate& interest);
  absl::Status ApplyRays(const v1::RayBatch& batch, StreamTime now);

  const Lattice lattice_;
  const bool may_submit_samples_;
  const std::optional<Patience> patience_;
  RateLimit rate_;

  ClientState state_;
  bool interest_replaced_ = false;
  std::deque<LiveRay> new_rays_;

  std::deque<std::string> unwritten_;
  uint64_t messages_written_ = 0;
  bool writing_ = false;
  std::deque<size_t> unacknowledged_bytes_;  // Of each such message, the oldest first.
  std::optional<StreamTime> owed_since_;     // When the wait for the client's next answer began.

  Phase phase_ = Phase::kOpen;
  absl::Status status_;
  StreamTime closed_at_;
};

}  // namespace remora
