#include "client/stream/connection.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/stream/grpc_channel.h"
#include "client/stream/grpc_transport.h"
#include "proto/transport/grpc_bytes.h"

namespace remora {
namespace {

using google::protobuf::MessageLite;

bool IsVisibleAscii(const std::string& text) {
  return std::all_of(text.begin(), text.end(), absl::ascii_isgraph);
}

bool IsHostAndPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  return colon != std::string::npos && colon > 0 && IsVisibleAscii(address) &&
         address.find('/') == std::string::npos &&
         absl::SimpleAtoi(address.substr(colon + 1), &port) && port > 0 && port < 65536;
}

// Starts one operation at a time, and waits for it.
class GrpcCall final : public Call {
 public:
  GrpcCall(GrpcChannel channel, std::string token, std::string_view method,
           Connection::Timeout timeout)
      : channel_(std::move(channel)), token_(std::move(token)), method_(method) {
    if (timeout) context_.set_deadline(std::chrono::system_clock::now() + *timeout);
  }

  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  ~GrpcCall() override {
    if (stream_ && !finished_) {
      Cancel();
      Finish().IgnoreError();
    }
    ShutDown(queue_);
  }

  bool Write(const MessageLite& message) override {
    stream().Write(ToByteBuffer(message.SerializeAsString()), this);
    return Await();
  }

  void CloseWrites() override {
    stream().WritesDone(this);
    Await();
  }

  void Cancel() override { context_.TryCancel(); }

  bool Read(MessageLite* message) override {
    grpc::ByteBuffer buffer;
    stream().Read(&buffer, this);
    if (!Await()) return false;
    unreadable_ = !message->ParseFromString(TakeBytes(buffer));
    if (unreadable_) Cancel();
    return !unreadable_;
  }

  absl::Status Finish() override {
    finished_ = true;
    grpc::Status status;
    stream().Finish(&status, this);
    Await();
    if (!unreadable_) return channel_.Explain(method_, status);
    return absl::DataLossError(channel_.address() + " sent a message that can't be read");
  }

 private:
  // Whether the operation succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  GrpcStream& stream() {
    if (stream_) return *stream_;
    if (channel_.channel().GetState(true) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      channel_.channel().WaitForConnected(std::chrono::system_clock::now() + kReconnectWait);
    }
    stream_ = channel_.Prepare(method_, token_, context_, queue_);
    stream_->StartCall(this);
    Await();
    return *stream_;
  }

  const GrpcChannel channel_;
  const std::string token_;
  const std::string method_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<GrpcStream> stream_;
  bool unreadable_ = false;
  bool finished_ = false;
};

class GrpcConnection final : public Connection {
 public:
  explicit GrpcConnection(const ConnectionOptions& options) : channel_(options) {}

  std::unique_ptr<Call> Start(std::string_view method, Timeout timeout) override {
    return StartAs(channel_.token(), method, timeout);
  }

  std::unique_ptr<Call> StartAs(const std::string& token, std::string_view method,
                                Timeout timeout) override {
    return std::make_unique<GrpcCall>(channel_, token, method, timeout);
  }

  void SetToken(const std::string& token) override { channel_.SetToken(token); }

  std::unique_ptr<Transport> MakeTransport() override { return MakeGrpcTransport(channel_); }

 private:
  GrpcChannel channel_;
};

}  // namespace

absl::Status CheckToken(const std::string& token) {
  if (IsVisibleAscii(token)) return absl::OkStatus();
  return absl::InvalidArgumentError("the token has a space or a character that is not ASCII");
}

absl::Status Call::Exchange(const MessageLite& request, MessageLite* response) {
  if (Write(request)) CloseWrites();
  const bool answered = Read(response);
  absl::Status status = Finish();
  if (status.ok() && !answered) return absl::InternalError("the server sent no response");
  return status;
}

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(const ConnectionOptions& options) {
  if (!IsHostAndPort(options.address)) {
    return absl::InvalidArgumentError(absl::StrCat("\"", options.address, "\" is not HOST:PORT"));
  }
  if (!IsVisibleAscii(options.world)) {
    return absl::InvalidArgumentError("a world's name has only a-z, 0-9, \"-\" and \"_\"");
  }
  if (absl::Status status = CheckToken(options.token); !status.ok()) return status;
  return std::make_shared<GrpcConnection>(options);
}

absl::Status Connection::Request(std::string_view method, const MessageLite& request,
                                 MessageLite* response, Timeout timeout) {
  return Start(method, timeout)->Exchange(request, response);
}

}  // namespace remora
