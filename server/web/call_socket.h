// The protocol of web.proto: how a WebSocket's frames become calls, one Wire at a time. It has no
// socket and no clock.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/host/job_thread.h"
#include "server/web/web_server.h"

namespace remora {

// One thread at a time uses it. It holds one message of the client's, and of the server's only
// what a Wire lets be under way. So a side that is slow holds the other back.
class CallSocket {
 public:
  struct Frame {
    bool text = false;
    std::string bytes;
  };

  // Has the socket's owner run a task on the socket's thread, and then look at the socket again.
  // Any thread may call it. It keeps the owner alive.
  using Post = std::function<void(std::function<void()>)>;

  // `head` has the peer and the host of all its calls. `make_post` is asked at the start of each.
  // Long messages in JSON are read on `parser`.
  CallSocket(const WebHost& host, JobThread& parser, CallHead head,
             std::function<Post()> make_post);
  ~CallSocket();

  // Whether it can take more of the client's bytes.
  [[nodiscard]] bool hungry() const { return !inbox_ && !next_call_ && !fault_; }
  // Takes a part of a frame, while it is hungry.
  void Receive(bool text, std::string_view part, bool is_last);

  // The next frame to write. Report OnWritten before asking for another.
  std::optional<Frame> TakeFrame();
  void OnWritten();

  // The connection has gone. The call goes on until its handler has finished it.
  void OnClosed();

  [[nodiscard]] bool has_call() const { return call_ != nullptr; }
  // Why the connection must be closed: INVALID_ARGUMENT for a breach of the protocol, to be told to
  // the client, and CANCELLED if the server has given up on the client.
  [[nodiscard]] const std::optional<absl::Status>& fault() const { return fault_; }

 private:
  class Call;

  void ReceiveStep(const std::string& json);
  void ReceiveMessage(std::string_view part, bool is_last);
  // Each ends the read that is under way, now or later.
  void Parse(std::string frame);
  void Deliver(absl::StatusOr<std::string> message);
  // Ends the call with `cause`, whatever its handler then says.
  void Refuse(const absl::Status& cause);
  void CancelCall();
  // Tells the handler all that it can hear now, and starts the next call after this one's end.
  void Advance();

  const WebHost& host_;
  JobThread& parser_;
  const CallHead head_;
  const std::function<Post()> make_post_;

  std::unique_ptr<Call> call_;
  std::unique_ptr<Call> next_call_;  // It came while the last one's end was being written.
  std::string partial_;              // Of the frame that is coming in.
  std::optional<std::string> inbox_;
  std::deque<Frame> outbox_;
  size_t unwritten_ = 0;  // The call's frames in the outbox or on their way.
  size_t pongs_owed_ = 0;
  bool writing_pong_ = false;
  bool closed_ = false;
  std::optional<absl::Status> fault_;
};

}  // namespace remora
