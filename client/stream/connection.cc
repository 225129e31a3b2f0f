#include "client/stream/connection.h"

#include <google/protobuf/message_lite.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace remora {
namespace {

using google::protobuf::MessageLite;

// The largest message is the first state of a very large scene.
constexpr int kMaxReceivedBytes = 64 << 20;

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

// A server that wants TLS hangs up on a client that starts without it.
bool WasHungUpOn(const std::string& error) {
  return absl::StrContains(error, "failed to connect") &&
         (absl::StrContains(error, "Socket closed") || absl::StrContains(error, "reset by peer"));
}

// On the wire every kind of call is a stream both ways.
class GrpcCall final : public Call {
 public:
  GrpcCall(std::shared_ptr<grpc::Channel> channel, const ConnectionOptions& options,
           std::string_view method, Connection::Timeout timeout)
      : channel_(std::move(channel)),
        address_(options.address),
        tls_(options.tls),
        path_("/remora.v1.Remora/" + std::string(method)) {
    if (!options.world.empty()) context_.AddMetadata("remora-world", options.world);
    if (!options.token.empty()) context_.AddMetadata("authorization", "Bearer " + options.token);
    if (timeout) context_.set_deadline(std::chrono::system_clock::now() + *timeout);
  }

  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  ~GrpcCall() override {
    if (!stream_ || finished_) return;
    context_.TryCancel();
    stream_->Finish();
  }

  void Connect() override { stream(); }
  bool Write(const MessageLite& message) override { return stream().Write(message); }
  void CloseWrites() override { stream().WritesDone(); }
  void Cancel() override { context_.TryCancel(); }

  bool Read(MessageLite* message) override {
    grpc::ByteBuffer buffer;
    if (!stream().Read(&buffer)) return false;
    unreadable_ = !grpc::SerializationTraits<MessageLite>::Deserialize(&buffer, message).ok();
    if (unreadable_) Cancel();
    return !unreadable_;
  }

  absl::Status Finish() override {
    finished_ = true;
    const grpc::Status status = stream().Finish();
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    if (unreadable_) return absl::DataLossError(address_ + " sent a message that can't be read");
    if (code == absl::StatusCode::kUnavailable) {
      const char* hint = !tls_ && WasHungUpOn(status.error_message()) ? "; does it need TLS?" : "";
      return {code, absl::StrCat("can't reach ", address_, ": ", status.error_message(), hint)};
    }
    if (code == absl::StatusCode::kDeadlineExceeded)
      return {code, address_ + " did not answer in time"};
    if (!status.ok() && status.error_message().empty()) {
      return {code,
              absl::StrCat(address_, " refused ", path_, ": ", absl::StatusCodeToString(code))};
    }
    return {code, status.error_message()};
  }

 private:
  using Stream = grpc::ClientReaderWriter<MessageLite, grpc::ByteBuffer>;

  Stream& stream() {
    std::call_once(started_, [&] {
      // Only a waiting thread drives a new attempt. gRPC by itself takes a step every 5 s.
      if (channel_->GetState(true) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
        channel_->WaitForConnected(std::chrono::system_clock::now() +
                                   std::chrono::milliseconds(200));
      }
      // What generated stubs do, without a stub for each method.
      stream_.reset(
          grpc::internal::ClientReaderWriterFactory<MessageLite, grpc::ByteBuffer>::Create(
              channel_.get(), {path_.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING},
              &context_));
    });
    return *stream_;
  }

  std::shared_ptr<grpc::Channel> channel_;
  std::string address_;
  bool tls_;
  std::string path_;
  grpc::ClientContext context_;
  std::once_flag started_;
  std::unique_ptr<Stream> stream_;
  bool unreadable_ = false;
  bool finished_ = false;
};

class GrpcConnection final : public Connection {
 public:
  explicit GrpcConnection(const ConnectionOptions& options) : options_(options) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kMaxReceivedBytes);
    // A settled stream is silent, so pings find a dead link. The server allows one every 5 s.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    // By default the wait between attempts grows to two minutes.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
    // Otherwise all of a process's channels to one address would share a socket.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // The session repeats what needs it, and gRPC would buffer all that is sent in case it had to.
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
    channel_ = grpc::CreateCustomChannel(
        "dns:///" + options.address,
        options.tls ? grpc::SslCredentials({options.root_certificates_pem, "", ""})
                    : grpc::InsecureChannelCredentials(),
        arguments);
  }

  std::unique_ptr<Call> Start(std::string_view method, Timeout timeout) override {
    return std::make_unique<GrpcCall>(channel_, options_, method, timeout);
  }

 private:
  ConnectionOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(const ConnectionOptions& options) {
  if (!IsHostAndPort(options.address)) {
    return absl::InvalidArgumentError(absl::StrCat("\"", options.address, "\" is not HOST:PORT"));
  }
  if (!IsVisibleAscii(options.world)) {
    return absl::InvalidArgumentError("a world's name has only a-z, 0-9, \"-\" and \"_\"");
  }
  if (!IsVisibleAscii(options.token)) {
    return absl::InvalidArgumentError("the token has a space or a character that is not ASCII");
  }
  return std::make_shared<GrpcConnection>(options);
}

absl::Status Connection::Request(std::string_view method, const MessageLite& request,
                                 MessageLite* response, Timeout timeout) {
  const std::unique_ptr<Call> call = Start(method, timeout);
  if (call->Write(request)) call->CloseWrites();
  const bool answered = call->Read(response);
  absl::Status status = call->Finish();
  if (status.ok() && !answered) return absl::InternalError("the server sent no response");
  return status;
}

}  // namespace remora
