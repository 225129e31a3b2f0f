// The system's gRPC and Abseil are built without ThreadSanitizer, which so takes each of their
// hand-overs between threads for a race. This library goes in front of them and reports those.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <utility>

#include "absl/synchronization/mutex.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-*,readability-identifier-naming)
extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier,cert-*,readability-identifier-naming)

namespace {

// Calls the system's function that `kOurs` stands in front of.
template <auto kOurs, typename... Arguments>
auto CallOriginal(Arguments&&... arguments) {
  union Function {
    decltype(kOurs) typed;
    void* address;  // Also of a member function that is not virtual, in the Itanium ABI.
  };
  static const Function kOriginal = [] {
    Function function{kOurs};
    Dl_info info{};
    dladdr(function.address, &info);
    function.address = dlsym(RTLD_NEXT, info.dli_sname);
    return function;
  }();
  return std::invoke(kOriginal.typed, std::forward<Arguments>(arguments)...);
}

// Lets go of a mutex for the time of a wait.
class Released {
 public:
  explicit Released(absl::Mutex* mutex) : mutex_(mutex) { __tsan_release(mutex_); }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() { __tsan_acquire(mutex_); }

 private:
  absl::Mutex* mutex_;
};

}  // namespace

void absl::Mutex::Lock() {
  CallOriginal<&Mutex::Lock>(this);
  __tsan_acquire(this);
}

bool absl::Mutex::TryLock() {
  const bool locked = CallOriginal<&Mutex::TryLock>(this);
  if (locked) __tsan_acquire(this);
  return locked;
}

void absl::Mutex::Unlock() {
  __tsan_release(this);
  CallOriginal<&Mutex::Unlock>(this);
}

void absl::CondVar::Wait(Mutex* mu) {
  const Released released(mu);
  CallOriginal<&CondVar::Wait>(this, mu);
}

bool absl::CondVar::WaitWithTimeout(Mutex* mu, Duration timeout) {
  const Released released(mu);
  return CallOriginal<&CondVar::WaitWithTimeout>(this, mu, timeout);
}

bool absl::CondVar::WaitWithDeadline(Mutex* mu, Time deadline) {
  const Released released(mu);
  return CallOriginal<&CondVar::WaitWithDeadline>(this, mu, deadline);
}

// A batch of operations starts before it completes.
grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  __tsan_release(tag);
  return CallOriginal<&grpc_call_start_batch>(call, ops, nops, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* cq, gpr_timespec deadline,
                                      void* reserved) {
  const grpc_event event = CallOriginal<&grpc_completion_queue_next>(cq, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

// A call is done after all that held a reference to it.
void grpc::internal::ServerCallbackCall::ScheduleOnDone(bool inline_ondone) {
  __tsan_acquire(&callbacks_outstanding_);
  CallOriginal<&ServerCallbackCall::ScheduleOnDone>(this, inline_ondone);
}
