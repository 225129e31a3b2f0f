#include "client/stream/websocket/web_call.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "client/stream/carrier.h"
#include "client/stream/websocket/steps.h"

namespace remora {
namespace {

StreamTime DeadlineAfter(Connection::Timeout timeout) {
  const StreamTime now = StreamClock::now();
  const auto longest = std::chrono::duration_cast<std::chrono::milliseconds>(kNever - now);
  return timeout && *timeout < longest ? now + *timeout : kNever;
}

class WebCall final : public Call {
 public:
  WebCall(std::shared_ptr<SocketPool> pool, std::string call_step, Connection::Timeout timeout)
      : pool_(std::move(pool)),
        route_(pool_->route()),
        taken_(pool_->Take()),
        socket_(*taken_.socket),
        call_step_(std::move(call_step)),
        deadline_(DeadlineAfter(timeout)) {}

  WebCall(const WebCall&) = delete;
  WebCall& operator=(const WebCall&) = delete;

  ~WebCall() override {
    if (taken_.idle_since) pool_->Keep(std::move(taken_));
  }

  bool Write(const google::protobuf::MessageLite& message) override {
    if (Proceed()) socket_.WriteBinary(message.SerializeAsString());
    while (Proceed() && socket_.writing()) Await();
    return !status_;
  }

  void CloseWrites() override {
    if (Proceed()) socket_.WriteText(kDoneStep);
    while (Proceed() && socket_.writing()) Await();
  }

  bool Read(google::protobuf::MessageLite* message) override {
    while (Proceed() && inbox_.empty()) Await();
    if (inbox_.empty()) return false;
    const bool readable = message->ParseFromString(inbox_.front());
    inbox_bytes_ -= HeldBytes(inbox_.front());
    inbox_.pop_front();
    if (!readable) Abandon(UnreadableMessage(route_.address));
    return readable;
  }

  absl::Status Finish() override {
    while (Proceed()) Await();
    return *status_;
  }

  void Cancel() override {
    cancelled_ = true;
    socket_.Wake();
  }

 private:
  using Kind = SocketEvent::Kind;

  static size_t HeldBytes(const std::string& message) { return sizeof(message) + message.size(); }

  // Starts the call, if that is yet to do. False once it has ended.
  bool Proceed() {
    if (!status_ && !std::exchange(started_, true) && !Interrupted()) {
      if (!IsStillOpen()) socket_.Open();
      taken_.idle_since.reset();
      if (!Interrupted()) socket_.WriteText(std::move(call_step_));
    }
    return !status_ && !Interrupted();
  }

  // Ends the call if it is cancelled or late.
  bool Interrupted() {
    if (cancelled_) {
      Abandon(absl::CancelledError("the call was cancelled"));
    } else if (StreamClock::now() >= deadline_) {
      Abandon(NoAnswerInTime(route_.description));
    }
    return status_.has_value();
  }

  bool IsStillOpen() {
    if (!taken_.idle_since) return false;
    const StreamTime now = StreamClock::now();
    const bool fresh = SecondsBetween(*taken_.idle_since, now) < route_.times.fresh_s;
    if (!fresh) socket_.WriteText(kPingStep);
    const StreamTime until =
        fresh ? now : std::min(deadline_, SecondsAfter(now, route_.times.confirm_s));
    while (true) {
      const Kind kind = socket_.Wait(until).kind;
      if (kind == Kind::kText) return !fresh;
      if (kind == Kind::kBinary || kind == Kind::kClosed) return false;
      if (kind == Kind::kNone && (cancelled_ || StreamClock::now() >= until)) return fresh;
    }
  }

  void Await() {
    SocketEvent event = socket_.Wait(deadline_);
    if (event.kind == Kind::kClosed) status_ = event.status;
    if (event.kind == Kind::kText) status_ = ReadEndStep(event.bytes, route_.address);
    if (event.kind == Kind::kText && status_ && !absl::IsDataLoss(*status_) && !socket_.writing()) {
      taken_.idle_since = StreamClock::now();
    }
    if (event.kind != Kind::kBinary) return;
    // Messages pile up only while the caller writes, or once it has stopped reading.
    if (inbox_bytes_ > kMaxReceivedBytes) {
      return Abandon(absl::ResourceExhaustedError(route_.address + " sent more than was read"));
    }
    inbox_bytes_ += HeldBytes(event.bytes);
    inbox_.push_back(std::move(event.bytes));
  }

  // Closing the socket tells the server.
  void Abandon(absl::Status status) {
    status_ = std::move(status);
    inbox_.clear();
    taken_.idle_since.reset();
    socket_.Close();
  }

  const std::shared_ptr<SocketPool> pool_;
  const WebRoute& route_;
  SocketPool::Entry taken_;  // It has an `idle_since` while another call could use it.
  WebSocket& socket_;
  std::string call_step_;
  const StreamTime deadline_;
  std::atomic<bool> cancelled_ = false;

  bool started_ = false;
  std::deque<std::string> inbox_;
  size_t inbox_bytes_ = 0;
  std::optional<absl::Status> status_;  // Once it has ended.
};

}  // namespace

std::unique_ptr<Call> MakeWebCall(std::shared_ptr<SocketPool> pool, std::string call_step,
                                  Connection::Timeout timeout) {
  return std::make_unique<WebCall>(std::move(pool), std::move(call_step), timeout);
}

}  // namespace remora
