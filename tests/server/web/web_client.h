// A blocking client of the --web port on 127.0.0.1, for HTTP and for the calls of web.proto.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <google/protobuf/message_lite.h>

#include "absl/status/status.h"
#include "remora/v1/web.pb.h"

namespace remora::test {

using Headers = std::map<std::string, std::string>;

struct HttpAnswer {
  int status = 0;   // Zero if the connection ended first.
  Headers headers;  // By their names in lower case.
  std::string body;
};

class WebClient {
 public:
  using Message = google::protobuf::MessageLite;
  struct Frame {
    bool text = false;
    std::string bytes;
  };

  // With `ca_file` it speaks TLS, and throws unless the server's certificate is that one.
  explicit WebClient(const std::string& address, const std::string& ca_file = "");
  WebClient(WebClient&&) noexcept;
  ~WebClient();

  void SendBytes(const std::string& bytes);
  HttpAnswer ReadAnswer(bool has_body = true);
  // Host is the server's address, unless `headers` has it.
  HttpAnswer Http(const std::string& method, const std::string& target, Headers headers = {});

  // Opens the WebSocket. The status is 101 if it did.
  HttpAnswer Upgrade(const Headers& headers = {}, const std::string& target = "/ws");
  void Send(const Frame& frame);
  // It answers pings meanwhile. Nothing if the socket has closed.
  std::optional<Frame> Receive();
  // Of the server's close frame, as "CODE REASON".
  [[nodiscard]] std::string close_words() const;
  // Reads until the server has pinged so many times. False if anything else came first.
  bool AnswerPings(int count);

  void Begin(const v1::WebRequest::Call& call);
  void Write(const Message& message) { Send({false, message.SerializeAsString()}); }
  void Done() { Send({true, R"({"done": true})"}); }
  // False at the call's end.
  bool Read(std::string* bytes);
  bool Read(Message* message);
  // Reads the call to its end. CANCELLED if the socket closed first.
  absl::Status Finish();
  absl::Status Request(const v1::WebRequest::Call& call, const Message& request,
                       Message* reply = nullptr);

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
  std::optional<absl::Status> end_;
};

}  // namespace remora::test
