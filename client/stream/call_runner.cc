#include "client/stream/call_runner.h"

namespace remora {

absl::Status CallRunner::Run(std::unique_ptr<Call> call,
                             absl::FunctionRef<absl::Status(Call&)> use) {
  // Forgets the call before it is destroyed, also if `use` throws.
  const auto forget = [this](Call* /*call*/) {
    const std::lock_guard lock(mutex_);
    call_ = nullptr;
  };
  const std::unique_ptr<Call, decltype(forget)> noted(call.get(), forget);
  {
    const std::lock_guard lock(mutex_);
    if (stopped_) return absl::CancelledError("the call was cancelled");
    call_ = call.get();
  }
  return use(*call);
}

absl::Status CallRunner::Request(std::string_view method,
                                 const google::protobuf::MessageLite& request,
                                 google::protobuf::MessageLite* response,
                                 Connection::Timeout timeout) {
  return Run(connection_.Start(method, timeout),
             [&](Call& call) { return call.Exchange(request, response); });
}

void CallRunner::Sleep(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  stopping_.wait_for(lock, time, [&] { return stopped_; });
}

void CallRunner::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  if (call_ != nullptr) call_->Cancel();
  stopping_.notify_all();
}

bool CallRunner::stopped() const {
  const std::lock_guard lock(mutex_);
  return stopped_;
}

}  // namespace remora
