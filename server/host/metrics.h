// The HTTP port: Prometheus metrics at /metrics, and /healthz for probes that can't speak TLS.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/host/host.h"

struct mg_context;

namespace remora {

class MetricsServer {
 public:
  struct Sources {
    const Host* host = nullptr;
    std::function<bool()> healthy;
    std::function<std::map<std::string, uint64_t>()> refusals;  // Of calls, by status code.
  };

  // `address` is a numeric HOST:PORT.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const std::string& address,
                                                              Sources sources);
  ~MetricsServer();

  [[nodiscard]] int port() const;

 private:
  Sources sources_;
  mg_context* context_ = nullptr;
};

}  // namespace remora
