#include "client/stream/grpc/grpc_transport.h"

#include <grpc/support/time.h>
#include <grpcpp/alarm.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "client/stream/grpc/grpc_channel.h"
#include "proto/transport/grpc_bytes.h"

namespace remora {
namespace {

constexpr std::string_view kSubscribe = "Subscribe";

// One Subscribe call. An operation's tag is the address of the flag that says it is under way.
class SubscribeCall {
 public:
  SubscribeCall(const GrpcChannel& channel, grpc::CompletionQueue& queue)
      : channel_(channel), queue_(queue) {
    const grpc_connectivity_state state = channel_.channel().GetState(true);
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      Watch(state);
    } else {
      Start();
    }
  }

  void Write(std::string_view bytes) {
    if (!ending_) stream_->Write(ToByteBuffer(bytes), Begin(writing_));
  }

  void Cancel() { context_.TryCancel(); }

  // Takes the outcome of an operation, and starts the one that follows from it.
  std::optional<TransportEvent> Complete(void* tag, bool ok) {
    using Kind = TransportEvent::Kind;
    *static_cast<bool*>(tag) = false;
    if (tag == &watching_) {
      const grpc_connectivity_state state = channel_.channel().GetState(true);
      if (ok && state != GRPC_CHANNEL_READY) {
        Watch(state);
      } else {
        Start();
      }
    } else if (tag == &starting_ || tag == &reading_) {
      if (ok) {
        TransportEvent event{Kind::kOpened};
        if (tag == &reading_) event = {Kind::kMessage, TakeBytes(incoming_)};
        stream_->Read(&incoming_, Begin(reading_));
        return event;
      }
      ending_ = true;
      stream_->Finish(&status_, Begin(finishing_));
    } else if (ending_ && !finishing_ && !writing_) {
      return TransportEvent{Kind::kClosed, {}, channel_.Explain(kSubscribe, status_)};
    } else if (tag == &writing_ && ok) {
      // After a write that failed the read fails too, and ends the call.
      return TransportEvent{Kind::kWritten};
    }
    return std::nullopt;
  }

 private:
  static void* Begin(bool& under_way) {
    under_way = true;
    return &under_way;
  }

  void Watch(grpc_connectivity_state state) {
    channel_.channel().NotifyOnStateChange(state, watch_until_, &queue_, Begin(watching_));
  }

  void Start() {
    stream_ = channel_.Prepare(kSubscribe, channel_.token(), context_, queue_);
    stream_->StartCall(Begin(starting_));
  }

  const GrpcChannel& channel_;
  grpc::CompletionQueue& queue_;
  const std::chrono::system_clock::time_point watch_until_ =
      std::chrono::system_clock::now() + kReconnectWait;
  grpc::ClientContext context_;
  std::unique_ptr<GrpcStream> stream_;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;
  bool ending_ = false;

  bool watching_ = false;
  bool starting_ = false;
  bool reading_ = false;
  bool writing_ = false;
  bool finishing_ = false;
};

class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(GrpcChannel channel) : channel_(std::move(channel)) {}

  GrpcTransport(const GrpcTransport&) = delete;
  GrpcTransport& operator=(const GrpcTransport&) = delete;

  ~GrpcTransport() override {
    if (call_) call_->Cancel();
    while (call_) Wait(kNever);
    ShutDown(queue_);
  }

  void Execute(const TransportCommand& command) override {
    switch (command.kind) {
      case TransportCommand::Kind::kOpen:
        call_ = std::make_unique<SubscribeCall>(channel_, queue_);
        return;
      case TransportCommand::Kind::kWrite:
        return call_->Write(command.bytes);
      case TransportCommand::Kind::kClose:
        return call_->Cancel();
    }
  }

  TransportEvent Wait(StreamTime deadline) override {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, ToTimespec(deadline)) == grpc::CompletionQueue::GOT_EVENT) {
      if (tag == &alarm_) {
        const std::lock_guard lock(alarm_mutex_);
        alarm_set_ = false;
        break;
      }
      if (std::optional<TransportEvent> event = call_->Complete(tag, ok)) {
        if (event->kind == TransportEvent::Kind::kClosed) call_.reset();
        return *std::move(event);
      }
    }
    return {};
  }

  void Wake() override {
    const std::lock_guard lock(alarm_mutex_);
    // A time in the past spares the alarm a turn on gRPC's timer thread.
    if (!std::exchange(alarm_set_, true)) {
      alarm_.Set(&queue_, gpr_time_0(GPR_CLOCK_MONOTONIC), &alarm_);
    }
  }

 private:
  static gpr_timespec ToTimespec(StreamTime deadline) {
    if (deadline == kNever) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
    const StreamTime now = StreamClock::now();
    const std::chrono::nanoseconds left = std::max(deadline, now) - now;
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                        gpr_time_from_nanos(left.count(), GPR_TIMESPAN));
  }

  const GrpcChannel channel_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<SubscribeCall> call_;

  std::mutex alarm_mutex_;
  grpc::Alarm alarm_;
  bool alarm_set_ = false;
};

}  // namespace

std::unique_ptr<Transport> MakeGrpcTransport(const GrpcChannel& channel) {
  return std::make_unique<GrpcTransport>(channel);
}

}  // namespace remora
