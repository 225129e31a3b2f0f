// Whether a connection goes through the HTTP proxy that the environment names.
#pragma once

#include <optional>
#include <string>

namespace remora {

// The proxy for HOST:PORT, in words for an error and without its user or password. Nothing if the
// connection goes direct. These are gRPC's rules, except that this machine is always reached
// directly.
std::optional<std::string> ProxyFor(const std::string& address);

// For an error: HOST:PORT, and the proxy that leads there if one does.
std::string DescribeRoute(const std::string& address);

}  // namespace remora
