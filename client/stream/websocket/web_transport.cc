#include "client/stream/websocket/web_transport.h"

#include <utility>

#include "client/stream/websocket/steps.h"
#include "client/stream/websocket/web_socket.h"

namespace remora {
namespace {

class WebTransport final : public Transport {
 public:
  WebTransport(const std::shared_ptr<const WebRoute>& route, std::function<std::string()> call_step)
      : address_(route->address),
        call_step_(std::move(call_step)),
        socket_(WebSocket::Create(route)) {}

  void Execute(const TransportCommand& command) override {
    switch (command.kind) {
      case TransportCommand::Kind::kOpen:
        opened_ = false;
        socket_->Open();
        return socket_->WriteText(call_step_());
      case TransportCommand::Kind::kWrite:
        return socket_->WriteBinary(command.bytes);
      case TransportCommand::Kind::kClose:
        given_up_ = true;
        return;
    }
  }

  TransportEvent Wait(StreamTime deadline) override {
    using Kind = TransportEvent::Kind;
    if (std::exchange(given_up_, false)) return End(absl::CancelledError("the stream was closed"));
    SocketEvent event = socket_->Wait(deadline);
    switch (event.kind) {
      case SocketEvent::Kind::kNone:
        break;
      case SocketEvent::Kind::kWritten:
        return {std::exchange(opened_, true) ? Kind::kWritten : Kind::kOpened};
      case SocketEvent::Kind::kBinary:
        return {Kind::kMessage, std::move(event.bytes)};
      case SocketEvent::Kind::kText:
        if (const auto status = ReadEndStep(event.bytes, address_)) return End(*status);
        break;
      case SocketEvent::Kind::kClosed:
        return End(event.status);
    }
    return {};
  }

  void Wake() override { socket_->Wake(); }

 private:
  TransportEvent End(const absl::Status& status) {
    socket_->Close();
    return {TransportEvent::Kind::kClosed, {}, status};
  }

  const std::string address_;
  const std::function<std::string()> call_step_;
  const std::unique_ptr<WebSocket> socket_;
  bool opened_ = false;
  bool given_up_ = false;
};

}  // namespace

std::unique_ptr<Transport> MakeWebTransport(const std::shared_ptr<const WebRoute>& route,
                                            std::function<std::string()> call_step) {
  return std::make_unique<WebTransport>(route, std::move(call_step));
}

}  // namespace remora
