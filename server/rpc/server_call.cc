#include "server/rpc/server_call.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

absl::Status Unreadable() { return absl::InvalidArgumentError("a message can't be parsed"); }

// No call may take the server down.
absl::Status Caught(const std::function<absl::Status()>& work) {
  try {
    return CatchOutOfMemory(work);
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

ServerCall::ServerCall(Wire& wire, Deadlines& deadlines, const Patience& patience)
    : wire_(wire),
      patience_(patience),
      time_left_s_(patience.stall_s),
      ticket_(deadlines.Add([this](StreamTime now) { CheckDeadline(now); })) {}

// It waits for all that may still be within End, or within CheckDeadline.
ServerCall::~ServerCall() {
  ticket_.reset();
  if (thread_.joinable()) thread_.join();
  const std::lock_guard lock(mutex_);
}

void ServerCall::AwaitRequest(Message* request, OnRequest then) {
  const std::lock_guard lock(mutex_);
  request_ = request;
  on_request_ = std::move(then);
  deadline_ = SecondsAfter(StreamClock::now(), patience_.stall_s);
  wire_.StartRead();
}

void ServerCall::SetReply(const Message& reply) {
  std::string bytes = reply.SerializeAsString();
  const std::lock_guard lock(mutex_);
  reply_ = std::move(bytes);
}

void ServerCall::End(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(ended_, true)) return;
  const bool replies = status.ok() && reply_;
  // The status waits behind what has been written, which a stalled client never takes.
  const auto bytes = static_cast<double>(replies ? reply_->size() : 0);
  deadline_ =
      SecondsAfter(StreamClock::now(), patience_.stall_s + bytes / patience_.slowest_bytes_per_s);
  wire_.Finish(status, replies ? std::move(reply_) : std::nullopt);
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
  wire_.StartRead();
  if (!Await(lock, reading_, "the upload, which stalled or was too slow") || !has_read_) {
    return false;
  }
  const std::string bytes = wire_.TakeMessage();
  EarnTime(bytes.size());
  lock.unlock();
  if (message->ParseFromString(bytes)) return true;
  Interrupt(Unreadable());
  return false;
}

bool ServerCall::Write(const Message& message) {
  std::string bytes = message.SerializeAsString();
  const size_t size = bytes.size();
  std::unique_lock lock(mutex_);
  if (!interruption_.ok()) return false;
  writing_ = true;
  wire_.StartWrite(std::move(bytes));
  if (!Await(lock, writing_, "the client to read, which stalled or was too slow")) return false;
  EarnTime(size);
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
  // The client has gone, or the transport has refused the message, so this is hardly ever heard.
  if (!ok) return End(absl::InvalidArgumentError("the call has no request"));
  const absl::Status served = Caught([&] {
    const std::string bytes = wire_.TakeMessage();
    request_->ParseFromString(bytes) ? then(bytes.size()) : then(Unreadable());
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

void ServerCall::CheckDeadline(StreamTime now) {
  std::unique_lock lock(mutex_);
  if (now < deadline_) return;
  deadline_ = kNever;
  const OnRequest then = std::exchange(on_request_, nullptr);
  lock.unlock();  // Cancelling may run OnCancel.
  if (then) return then(GaveUpWaitingFor("the call's request"));
  wire_.Cancel();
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
