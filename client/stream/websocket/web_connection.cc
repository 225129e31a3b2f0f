#include "client/stream/websocket/web_connection.h"

#include <mutex>
#include <utility>

#include "client/stream/carrier.h"
#include "client/stream/websocket/steps.h"
#include "client/stream/websocket/tls.h"
#include "client/stream/websocket/web_call.h"
#include "client/stream/websocket/web_transport.h"

namespace remora {
namespace {

class WebSocketConnection final : public Connection,
                                  public std::enable_shared_from_this<WebSocketConnection> {
 public:
  WebSocketConnection(const ConnectionOptions& options, std::shared_ptr<const WebRoute> route)
      : route_(std::move(route)), world_(options.world), token_(options.token) {}

  std::unique_ptr<Call> Start(std::string_view method, Timeout timeout) override {
    return StartAs(token(), method, timeout);
  }

  std::unique_ptr<Call> StartAs(const std::string& token, std::string_view method,
                                Timeout timeout) override {
    return MakeWebCall(pool_, CallStep(method, world_, token, client_id_), timeout);
  }

  void SetToken(const std::string& token) override {
    const std::lock_guard lock(mutex_);
    token_ = token;
  }

  std::unique_ptr<Transport> MakeTransport() override {
    return MakeWebTransport(route_, [self = shared_from_this()] {
      return CallStep("Subscribe", self->world_, self->token(), self->client_id_);
    });
  }

 private:
  std::string token() const {
    const std::lock_guard lock(mutex_);
    return token_;
  }

  const std::shared_ptr<const WebRoute> route_;
  const std::shared_ptr<SocketPool> pool_ = std::make_shared<SocketPool>(route_);
  const std::string world_;
  const std::string client_id_ = MakeClientId();
  mutable std::mutex mutex_;
  std::string token_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> MakeWebConnection(const ConnectionOptions& options,
                                                              const SocketTimes& times) {
  absl::StatusOr<std::shared_ptr<const TlsTrust>> trust = nullptr;
  if (options.tls) trust = TlsTrust::Create(options.root_certificates_pem);
  if (!trust.ok()) return trust.status();
  const std::string host = SplitAddress(options.address).host;
  // The zone of an IPv6 address means nothing to the server.
  const std::string name = options.tls && !options.server_name.empty()
                               ? options.server_name
                               : host.substr(0, host.find('%'));
  return std::make_shared<WebSocketConnection>(
      options,
      std::make_shared<WebRoute>(WebRoute{options.address, DescribeRoute(options.address), name,
                                          FindProxy(options.address), *std::move(trust), times}));
}

absl::StatusOr<std::shared_ptr<Connection>> MakeConnection(const ConnectionOptions& options) {
  return MakeWebConnection(options, {});
}

}  // namespace remora
