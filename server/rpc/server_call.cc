#include "server/rpc/server_call.h"

#include <algorithm>
#include <exception>
#include <string_view>
#include <utility>

#include "proto/transport/grpc_bytes.h"
#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

// A status's text travels in a header, of which clients take 8 KiB, and a byte may become three.
constexpr size_t kMaxStatusBytes = 2000;

absl::Status Unreadable() { return absl::InvalidArgumentError("a message can't be parsed"); }

// No call may take the server down.
absl::Status Caught(const std::function<absl::Status()>& work) {
  try {
    return CatchOutOfMemory(work);
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

class ReflectionDeadline final : public grpc::experimental::Interceptor {
 public:
  ReflectionDeadline(grpc::ServerContextBase& context, Deadlines& deadlines, StreamTime deadline)
      : ticket_(deadlines.Add([&context, deadline](StreamTime now) mutable {
          if (now < deadline) return;
          deadline = kNever;
          context.TryCancel();
        })) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    // An interceptor may outlive its context, which lasts until the status has been sent.
    using Hook = grpc::experimental::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(Hook::PRE_SEND_STATUS)) ticket_.reset();
    batch->Proceed();
  }

 private:
  Deadlines::Ticket ticket_;
};

class ReflectionLimit final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  ReflectionLimit(Deadlines& deadlines, double seconds)
      : deadlines_(deadlines), seconds_(seconds) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (!std::string_view(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new ReflectionDeadline(*call->server_context(), deadlines_,
                                  SecondsAfter(StreamClock::now(), seconds_));
  }

 private:
  Deadlines& deadlines_;
  const double seconds_;
};

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxStatusBytes))};
}

std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> LimitReflection(
    Deadlines& deadlines, double seconds) {
  return std::make_unique<ReflectionLimit>(deadlines, seconds);
}

ServerCall::ServerCall(grpc::CallbackServerContext& context, Deadlines& deadlines,
                       const Patience& patience)
    : context_(context),
      patience_(patience),
      time_left_s_(patience.stall_s),
      ticket_(deadlines.Add([this](StreamTime now) { CheckDeadline(now); })) {}

void ServerCall::AwaitRequest(Message* request, OnRequest then) {
  const std::lock_guard lock(mutex_);
  request_ = request;
  on_request_ = std::move(then);
  deadline_ = SecondsAfter(StreamClock::now(), patience_.stall_s);
  StartRead(&incoming_);
}

void ServerCall::SetReply(const Message& reply) {
  const grpc::ByteBuffer bytes = ToByteBuffer(reply.SerializeAsString());
  const std::lock_guard lock(mutex_);
  reply_ = bytes;
}

void ServerCall::End(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(ended_, true)) return;
  const bool replies = status.ok() && reply_;
  // The status waits behind what has been written, which a stalled client never takes.
  const auto bytes = static_cast<double>(replies ? reply_->Length() : 0);
  deadline_ =
      SecondsAfter(StreamClock::now(), patience_.stall_s + bytes / patience_.slowest_bytes_per_s);
  if (replies) {
    StartWriteAndFinish(&*reply_, {}, grpc::Status::OK);
  } else {
    Finish(ToGrpc(status));
  }
}

void ServerCall::RunOnThread(std::function<absl::Status()> work) {
  const absl::Status started = Caught([&] {
    thread_ = std::thread([this, work = std::move(work)]() mutable {
      const absl::Status status = Caught(work);
      work = nullptr;
      End(status);
    });
    return absl::OkStatus();
  });
  if (!started.ok()) End(started);
}

bool ServerCall::Read(Message* message) {
  std::unique_lock lock(mutex_);
  if (!interruption_.ok()) return false;
  reading_ = true;
  StartRead(&incoming_);
  if (!Await(lock, reading_, "the upload, which stalled or was too slow") || !has_read_) {
    return false;
  }
  EarnTime(incoming_.Length());
  lock.unlock();
  if (message->ParseFromString(TakeBytes(incoming_))) return true;
  Interrupt(Unreadable());
  return false;
}

bool ServerCall::Write(const Message& message) {
  const grpc::ByteBuffer bytes = ToByteBuffer(message.SerializeAsString());
  std::unique_lock lock(mutex_);
  if (!interruption_.ok()) return false;
  outgoing_ = bytes;
  writing_ = true;
  StartWrite(&outgoing_);
  if (!Await(lock, writing_, "the client to read, which stalled or was too slow")) return false;
  EarnTime(bytes.Length());
  return true;
}

void ServerCall::Interrupt(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  interruption_.Update(cause);
  changed_.notify_all();
}

absl::Status ServerCall::interruption() const {
  const std::lock_guard lock(mutex_);
  return interruption_;
}

void ServerCall::OnReadDone(bool ok) {
  std::unique_lock lock(mutex_);
  reading_ = false;
  has_read_ = ok;
  changed_.notify_all();
  const OnRequest then = std::exchange(on_request_, nullptr);
  if (!then) return;
  deadline_ = kNever;
  lock.unlock();
  // The client has gone, or gRPC has refused the message, so this is hardly ever heard.
  if (!ok) return End(absl::InvalidArgumentError("the call has no request"));
  const absl::Status served = Caught([&] {
    const size_t bytes = incoming_.Length();
    request_->ParseFromString(TakeBytes(incoming_)) ? then(bytes) : then(Unreadable());
    return absl::OkStatus();
  });
  if (!served.ok()) End(served);
}

void ServerCall::OnWriteDone(bool ok) {
  const std::lock_guard lock(mutex_);
  writing_ = false;
  if (!ok) interruption_.Update(absl::CancelledError());
  changed_.notify_all();
}

// It waits for all that may still be within End, or within CheckDeadline.
void ServerCall::OnDone() {
  ticket_.reset();
  if (thread_.joinable()) thread_.join();
  { const std::lock_guard lock(mutex_); }
  delete this;
}

void ServerCall::CheckDeadline(StreamTime now) {
  std::unique_lock lock(mutex_);
  if (now < deadline_) return;
  deadline_ = kNever;
  const OnRequest then = std::exchange(on_request_, nullptr);
  lock.unlock();  // Cancelling may run OnCancel.
  if (then) return then(GaveUpWaitingFor("the call's request"));
  context_.TryCancel();
}

bool ServerCall::Await(std::unique_lock<std::mutex>& lock, const bool& under_way,
                       const char* what) {
  const StreamTime start = StreamClock::now();
  const auto ended = [&] { return !under_way || !interruption_.ok(); };
  if (!changed_.wait_until(lock, SecondsAfter(start, time_left_s_), ended)) {
    interruption_ = GaveUpWaitingFor(what);
  }
  time_left_s_ -= SecondsBetween(start, StreamClock::now());
  return interruption_.ok();
}

void ServerCall::EarnTime(size_t bytes) {
  const double earned_s = static_cast<double>(bytes) / patience_.slowest_bytes_per_s;
  time_left_s_ = std::min(time_left_s_ + earned_s, patience_.stall_s);
}

}  // namespace remora
