// What carries a session's stream: whole messages, in order, both ways. A transport decides
// nothing. It does what the SessionMachine commands, and reports what happened.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "proto/transport/stream_time.h"

namespace remora {

struct TransportCommand {
  enum class Kind : uint8_t {
    kOpen,   // Start a stream. The one before has had its kClosed.
    kWrite,  // Only after kOpened, and after the kWritten of the write before.
    kClose,  // Give the stream up, whether or not it has opened.
  };

  Kind kind = Kind::kOpen;
  std::string bytes{};  // With kWrite: a serialised ClientMessage.
};

struct TransportEvent {
  enum class Kind : uint8_t {
    kNone,  // The deadline passed, or Wake was called.
    kOpened,
    kWritten,
    kMessage,
    kClosed,  // The last event of every stream, also of one that never opened.
  };

  Kind kind = Kind::kNone;
  std::string bytes{};    // With kMessage: a serialised ServerMessage.
  absl::Status status{};  // With kClosed: why.
};

// For one thread, but any may call Wake. Destroying it ends its stream.
class Transport {
 public:
  virtual ~Transport() = default;

  // Does not block.
  virtual void Execute(const TransportCommand& command) = 0;

  // Blocks until there is an event, or until the deadline, which may be kNever.
  virtual TransportEvent Wait(StreamTime deadline) = 0;

  // Ends the present Wait, or else the next. Does not block.
  virtual void Wake() = 0;
};

}  // namespace remora
