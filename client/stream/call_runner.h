// Makes calls that another thread can end, so that closing a client never waits for a server.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "client/stream/connection.h"

namespace remora {

// One thread makes the calls, one at a time. Any may stop it.
class CallRunner {
 public:
  explicit CallRunner(Connection& connection) : connection_(connection) {}

  [[nodiscard]] Connection& connection() const { return connection_; }

  // Gives `use` the call, and returns what it does. CANCELLED once the caller is stopped.
  absl::Status Run(std::unique_ptr<Call> call, absl::FunctionRef<absl::Status(Call&)> use);

  // As Connection::Request.
  absl::Status Request(std::string_view method, const google::protobuf::MessageLite& request,
                       google::protobuf::MessageLite* response, Connection::Timeout timeout);

  // Returns early if the caller is stopped.
  void Sleep(std::chrono::milliseconds time);

  // Ends the present call and all later ones.
  void Stop();
  [[nodiscard]] bool stopped() const;

 private:
  Connection& connection_;
  mutable std::mutex mutex_;
  std::condition_variable stopping_;
  bool stopped_ = false;
  Call* call_ = nullptr;
};

}  // namespace remora
