// The names under which the page may be asked for, and whose pages may connect. Without these
// checks, any site that a user visits could reach a server on that user's machine.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/endpoint.h"
#include "server/web/web_options.h"

namespace remora {

// Immutable.
class Guard {
 public:
  static absl::StatusOr<Guard> Create(const WebOptions& options, const ListenAddress& address,
                                      bool tls);

  // Takes a request's headers Host and Origin. An error says which flag would allow the request,
  // and quotes a header only if that is a well-formed name.
  [[nodiscard]] absl::Status Check(const std::string& host,
                                   const std::optional<std::string>& origin) const;

  // The path of the page's public address. It starts and ends with a slash.
  [[nodiscard]] const std::string& prefix() const { return prefix_; }

  // The page's address, which ends with a slash. If the port is on all of the machine's addresses,
  // that names the HOST[:PORT] that a caller has `reached`, or `own_host` where Check would refuse
  // that. Both may be empty.
  [[nodiscard]] std::string PageUrl(const std::string& reached, const std::string& own_host) const;

 private:
  Guard() = default;

  [[nodiscard]] bool Allows(const std::string& host) const;

  bool tls_ = false;
  ListenAddress address_;
  std::string url_;
  std::string prefix_ = "/";
  std::set<std::string> hosts_;
  std::set<std::string> origins_;
};

}  // namespace remora
