// A whole server: its ports, its worlds, and their life from start to stop.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/transport/patience.h"
#include "server/host/host.h"
#include "server/rpc/wire.h"
#include "server/web/web_options.h"

namespace remora {

struct ServerLimits {
  int clients = 1024;
  double requests_per_s = 1000;  // For each stream, and for each caller's other calls.
  int upload_mib = 1024;
  double bake_s = 600;
  Quota quota;         // Of each player in each world.
  double leave_s = 5;  // A client has left when it has had no stream for so long.
  Patience patience;
  ConnectionTimes times;
  // A connection without a call is closed after this time, if another needs its descriptor. Shorter
  // cuts off a distant client's handshake; longer lets a crowd keep others waiting.
  double newcomer_s = 2;
};

struct ServerOptions {
  std::string listen = "127.0.0.1:7400";
  std::string metrics;  // HOST:PORT, or empty for none.
  WebOptions web;
  std::filesystem::path tls_certificates;
  std::filesystem::path tls_key;
  std::filesystem::path tokens;
  std::string signing_key;   // One that may give anything, besides those of `tokens`. Or empty.
  bool owns_process = true;  // Only then does it take gRPC's log, and raise the limit on files.
  bool insecure = false;
  double save_interval_s = 60;
  ServerLimits limits;
  HostOptions host;
  std::vector<WorldSpec> worlds;
};

// Refuses an address beyond loopback that lacks TLS or tokens, unless `insecure` is set.
absl::Status CheckExposure(const ServerOptions& options);

class Server {
 public:
  // Returns once every world serves. `device` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       SharedDevice& device);
  virtual ~Server() = default;

  // HOST:PORT, with the port that was picked.
  [[nodiscard]] virtual const std::string& address() const = 0;
  [[nodiscard]] virtual const std::string& metrics_address() const = 0;
  // The page's address, or empty without a web port.
  [[nodiscard]] virtual std::string page_url() const = 0;

  // Serves until `stop` is set or the device fails, and then drains and saves. An error is that
  // failure, or a cache that could not be saved.
  virtual absl::Status Run(const std::atomic<bool>& stop) = 0;
};

}  // namespace remora
