// Whether a connection goes through the HTTP proxy that the environment names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace remora {

struct HostAndPort {
  std::string host;  // IPv6 without its brackets.
  uint16_t port = 0;
};

// Takes HOST[:PORT]. The port is HTTP's if there is none, and 0 if it is no port.
HostAndPort SplitAddress(const std::string& address);

struct HttpProxy {
  std::string address;      // HOST[:PORT].
  std::string credentials;  // USER:PASSWORD, or empty.
  std::string variable;     // The one that names it.
};

// The proxy for HOST:PORT. Nothing if the connection goes direct. These are gRPC's rules, except
// that this machine is always reached directly.
std::optional<HttpProxy> FindProxy(const std::string& address);

// The same in words for an error, without its user or password.
std::optional<std::string> ProxyFor(const std::string& address);

// For an error: HOST:PORT, and the proxy that leads there if one does.
std::string DescribeRoute(const std::string& address);

}  // namespace remora
