// The carrier that is gRPC.
#include <google/protobuf/message_lite.h>

#include <utility>

#include "client/stream/carrier.h"
#include "client/stream/grpc/grpc_channel.h"
#include "client/stream/grpc/grpc_transport.h"
#include "proto/transport/grpc_bytes.h"

namespace remora {
namespace {

using google::protobuf::MessageLite;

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
    return UnreadableMessage(channel_.address());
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

absl::StatusOr<std::shared_ptr<Connection>> MakeConnection(const ConnectionOptions& options) {
  return std::make_shared<GrpcConnection>(options);
}

}  // namespace remora
