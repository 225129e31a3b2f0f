// The port for browsers: the page over HTTP, and the service over the WebSocket of web.proto.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "proto/transport/patience.h"
#include "server/rpc/endpoint.h"
#include "server/rpc/wire.h"
#include "server/web/web_options.h"

struct ssl_ctx_st;

namespace remora {

// What the port takes from the rest of the server. The functions must be thread-safe.
struct WebHost {
  OpenCall open;
  // Hears of a call that the port itself has refused, for a message that it could not hand on.
  std::function<void(const CallHead&, const absl::Status&)> refuse;
  std::function<std::shared_ptr<ssl_ctx_st>()> tls{};  // For the next connection. Null for no TLS.
  ConnectionTimes times;
  Patience patience;
};

// Thread-safe.
class WebServer {
 public:
  // `address` has the port that was picked.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(const WebOptions& options,
                                                          const ListenAddress& address,
                                                          WebHost host);
  virtual ~WebServer() = default;

  // Takes over an accepted socket. Not after BeginStop.
  virtual void Serve(int socket, const std::string& peer) = 0;

  // As Guard::PageUrl.
  [[nodiscard]] virtual std::string PageUrl(const std::string& reached,
                                            const std::string& own_host) const = 0;

  // Closes each connection once it has no call, or else after `grace`.
  virtual void BeginStop(std::chrono::milliseconds grace) = 0;
  // Returns when they have all gone, and their calls' handlers too.
  virtual void AwaitStop() = 0;
};

}  // namespace remora
