// What a client has to tell the server, kept so that each new stream can be told again.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "client/stream/request_queue.h"
#include "proto/transport/stream_time.h"
#include "remora/v1/stream.pb.h"

namespace remora {

class Outbox {
 public:
  Outbox(uint32_t table_cells, uint32_t probes) : table_cells_(table_cells), probes_(probes) {}

  // Takes all but the redeliveries.
  void Add(const SessionRequests& requests);
  void Acknowledge() { ++applied_; }
  void DropSamples();

  // Begins a new stream, which needs the interest and the living rays again. Returns its first
  // message, to which the caller adds the hello.
  v1::ClientMessage Restart(StreamTime now);

  // Whether Take has anything to say.
  [[nodiscard]] bool due() const;
  // Under 4 MiB, since spots and samples never go together.
  v1::ClientMessage Take(StreamTime now);

  [[nodiscard]] const InterestSnapshot& interest() const { return interest_; }
  // How many samples have been sent or dropped, in all.
  [[nodiscard]] uint64_t samples_done() const { return samples_done_; }

 private:
  struct TimedRay {
    RayRequest ray;
    StreamTime since;  // When its lifetime began.
  };

  void AddSamples(std::span<const RadianceSample> samples, uint64_t revision);
  void WriteBudget(v1::ClientMessage& message);
  void WriteInterest(StreamTime now, v1::ClientMessage& message);

  const uint32_t table_cells_;
  const uint32_t probes_;
  uint32_t bytes_per_second_ = kDefaultBytesPerSecond;
  InterestSnapshot interest_;
  std::deque<TimedRay> rays_;
  std::deque<QueuedSamples> samples_;  // Each fits a message.
  uint64_t samples_done_ = 0;
  uint64_t applied_ = 0;

  // What this stream has been told.
  uint32_t sent_bytes_per_second_ = 0;
  uint64_t sent_serial_ = 0;
  std::shared_ptr<const std::vector<SpotRequest>> sent_spots_;
  size_t unsent_rays_ = 0;  // The last of `rays_`.
  uint64_t acknowledged_ = 0;
};

}  // namespace remora
