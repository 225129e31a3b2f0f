// One call other than Subscribe, with the deadlines that keep its client from holding it open.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <google/protobuf/message_lite.h>

#include "absl/status/statusor.h"
#include "proto/transport/patience.h"
#include "proto/transport/stream_time.h"
#include "server/rpc/sweep_list.h"
#include "server/rpc/wire.h"

namespace remora {

// Each is told the time now and again.
using Deadlines = SweepList<std::function<void(StreamTime)>>;

// Thread-safe. Its wire destroys it some time after End.
class ServerCall final : public Wire::Handler {
 public:
  using Message = google::protobuf::MessageLite;
  // Gets the request's size, or why it is refused.
  using OnRequest = std::function<void(const absl::StatusOr<size_t>& bytes)>;

  ServerCall(Wire& wire, Deadlines& deadlines, const Patience& patience);
  ~ServerCall() override;

  [[nodiscard]] const CallHead& head() const { return wire_.head(); }

  // Keeps a thing for as long as the call lasts.
  void Keep(std::shared_ptr<void> thing) { kept_.push_back(std::move(thing)); }

  // Returns at once. `then` must not block. It runs once, unless the call ends for want of a
  // request.
  void AwaitRequest(Message* request, OnRequest then);

  // The last message, which is sent if the call ends well.
  void SetReply(const Message& reply);
  void End(const absl::Status& status);

  // Gives `work` a thread, and then destroys it and ends the call with its status.
  void RunOnThread(std::function<absl::Status()> work);

  // For that thread. They block, and are false at the end of the messages or after an interruption.
  bool Read(Message* message);
  bool Write(const Message& message);

  // Fails the present read or write, and all later ones. The first cause counts.
  void Interrupt(const absl::Status& cause);
  [[nodiscard]] absl::Status interruption() const;

 private:
  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override { Interrupt(absl::CancelledError()); }

  void CheckDeadline(StreamTime now);
  // Waits for an operation to end, while the client has time left. False after an interruption.
  bool Await(std::unique_lock<std::mutex>& lock, const bool& under_way, const char* what);
  void EarnTime(size_t bytes);

  Wire& wire_;
  const Patience patience_;
  std::vector<std::shared_ptr<void>> kept_;
  std::thread thread_;

  mutable std::mutex mutex_;  // Every operation starts under it.
  std::condition_variable changed_;
  Message* request_ = nullptr;
  OnRequest on_request_;
  std::optional<std::string> reply_;
  bool reading_ = false;
  bool has_read_ = false;
  bool writing_ = false;
  bool ended_ = false;
  absl::Status interruption_;
  // How much longer Read and Write wait. Waiting uses it up and bytes earn it back, so the server's
  // own work costs the client nothing.
  double time_left_s_;
  StreamTime deadline_ = kNever;  // For the request, or for the client to take the call's end.

  Deadlines::Ticket ticket_;
};

}  // namespace remora
