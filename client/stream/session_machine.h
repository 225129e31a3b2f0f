// The client's side of the stream protocol, as a state machine. Requests, transport events and the
// time go in; transport commands and the next wake-up time come out. It has no socket, thread, lock
// or clock, so any transport can carry it, and a test can step it.
//
//   kWaiting ──kOpen──▶ kOpening ──kOpened──▶ kGreeting ──welcome──▶ kStreaming
//      ▲                    └─────────────────────┴──────────┬───────────┘
//      │                                       a time-out or a bad message: kClose
//      └──── kClosed, in any phase ──── kClosing ◀───────────┘
//
// While no stream is open, a baked file fills the replica instead.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include "client/stream/outbox.h"
#include "client/stream/pager.h"
#include "client/stream/probe_replica.h"
#include "client/stream/replica.h"
#include "client/stream/transport.h"

namespace remora {

struct SessionMachineOptions {
  bool has_server = true;
  std::optional<BakedFile> file{};
  bool follow_scene = true;
  uint32_t seed = 1;    // For the jitter of the back-off.
  uint32_t probes = 0;  // The most reflection probes to hold.
};

class SessionMachine {
 public:
  // The back-off starts from the shortest delay, and grows by half with each failure. Shorter
  // delays load a server that is starting; longer ones keep players on old light.
  static constexpr std::chrono::milliseconds kShortestBackoff{50};
  static constexpr std::chrono::milliseconds kLongestBackoff{2000};
  // A stream that has not opened by then is tried anew. A shorter time would cut off a slow name
  // look-up or handshake; a longer one delays the error.
  static constexpr std::chrono::seconds kOpenTimeout{30};

  // The bricks go into `replica`, which must outlive the machine.
  SessionMachine(SessionMachineOptions options, Replica& replica);
  SessionMachine(const SessionMachine&) = delete;
  SessionMachine& operator=(const SessionMachine&) = delete;

  // Redeliveries are in the replica's queue of changes when this returns.
  void Request(const SessionRequests& requests);

  // If the event brought the light of a tick, returns when that ended, in microseconds of Unix time
  // on the server's clock.
  std::optional<uint64_t> Handle(const TransportEvent& event, StreamTime now);

  // Call it until it returns nothing, after each Request or Handle and at wake_time().
  std::optional<TransportCommand> Poll(StreamTime now);
  [[nodiscard]] StreamTime wake_time() const;

  // `settled` speaks of the interest of interest_serial(). `latency_ms` needs a clock, and is zero.
  [[nodiscard]] SessionState state() const;
  [[nodiscard]] uint64_t interest_serial() const { return outbox_.interest().serial; }
  [[nodiscard]] const std::shared_ptr<const v1::SceneState>& scene() const { return scene_; }
  [[nodiscard]] const ProbeSetPtr& probes() const { return probes_.set(); }
  // How many submitted samples have been sent or dropped, in all.
  [[nodiscard]] uint64_t samples_done() const { return outbox_.samples_done(); }
  // Grows whenever the state or the replica may have changed.
  [[nodiscard]] uint64_t generation() const { return generation_; }

 private:
  enum class Phase : uint8_t { kNoServer, kWaiting, kOpening, kGreeting, kStreaming, kClosing };

  [[nodiscard]] bool open() const {
    return phase_ == Phase::kGreeting || phase_ == Phase::kStreaming;
  }
  [[nodiscard]] bool FileFits() const;
  [[nodiscard]] Demand CurrentDemand() const;

  void PageFromFile();
  void SendHello(StreamTime now);
  void SendOutbox(StreamTime now);
  absl::Status Receive(const v1::ServerMessage& message);
  absl::StatusOr<std::shared_ptr<const v1::SceneState>> DecodeScene(const std::string& frame);
  void RecordProgress(const v1::ServerMessage& message);
  void Abandon(absl::Status reason);
  void BackOff(const absl::Status& status, StreamTime now);

  const SessionMachineOptions options_;
  Replica& replica_;
  ProbeReplica probes_;
  Outbox outbox_;
  SessionState state_;
  std::shared_ptr<const v1::SceneState> scene_;
  uint64_t generation_ = 0;

  std::optional<Pager> pager_;
  uint64_t paged_serial_ = 0;
  absl::Status file_error_;

  Phase phase_;
  StreamTime retry_at_ = StreamTime::min();
  StreamTime attempted_at_;
  std::chrono::milliseconds backoff_ = kShortestBackoff;
  std::minstd_rand random_;

  // Of the present stream.
  std::deque<std::string> unwritten_;
  bool writable_ = false;
  bool close_due_ = false;
  absl::Status close_reason_;
  std::string scene_bytes_;  // The dictionary of the next scene.
  std::optional<uint64_t> settled_serial_;
};

}  // namespace remora
