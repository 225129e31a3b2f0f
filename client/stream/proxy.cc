#include "client/stream/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace remora {
namespace {

// IPv6. An IPv4 address is ::ffff:a.b.c.d.
using IpAddress = std::array<uint8_t, 16>;

std::optional<IpAddress> ParseIp(const std::string& host) {
  IpAddress ip{};
  if (inet_pton(AF_INET6, host.substr(0, host.find('%')).c_str(), ip.data()) == 1) return ip;
  // Unlike inet_pton, this takes all the forms that a resolver does, such as 127.1.
  in_addr four{};
  if (inet_aton(host.c_str(), &four) == 0) return std::nullopt;
  ip[10] = ip[11] = 0xff;
  std::copy_n(reinterpret_cast<const uint8_t*>(&four), 4, &ip[12]);
  return ip;
}

// `range` is like 10.0.0.0/8.
bool IsInRange(const std::string& host, const std::string& range) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(range, '/');
  const std::optional<IpAddress> ip = ParseIp(host);
  const std::optional<IpAddress> first = ParseIp(parts.first);
  int bits = 0;
  if (!ip || !first || !absl::SimpleAtoi(parts.second, &bits) || bits < 0 || bits > 128)
    return false;
  if (!absl::StrContains(parts.first, ':')) bits = std::min(bits + 96, 128);
  for (int bit = 0; bit < bits; ++bit) {
    if (((*ip)[bit / 8] ^ (*first)[bit / 8]) & (0x80 >> bit % 8)) return false;
  }
  return true;
}

// A server may print 0.0.0.0 or :: as its address, and a connection to those stays here too.
bool IsThisMachine(std::string host) {
  if (host.ends_with('.')) host.pop_back();
  return host == "localhost" || host.ends_with(".localhost") || host == "localhost.localdomain" ||
         host == "ip6-localhost" || host == "ip6-loopback" || IsInRange(host, "127.0.0.0/8") ||
         IsInRange(host, "0.0.0.0/32") || IsInRange(host, "::/127");
}

// The first that is set, even if to nothing.
const char* FirstVariable(std::initializer_list<const char*> names) {
  const auto* name = std::ranges::find_if(names, [](const char* n) { return std::getenv(n); });
  return name == names.end() ? nullptr : *name;
}

// Only later releases of gRPC take ranges, and spaces between the entries. Here all do.
bool IsExempt(const std::string& host) {
  const char* variable = FirstVariable({"no_grpc_proxy", "no_proxy"});
  if (variable == nullptr) return false;
  for (const auto entry : absl::StrSplit(std::getenv(variable), ',', absl::SkipEmpty())) {
    const std::string pattern(absl::StripAsciiWhitespace(entry));
    if (absl::EndsWithIgnoreCase(host, pattern) || IsInRange(host, pattern)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> ProxyFor(const std::string& address) {
  std::string host = absl::AsciiStrToLower(address.substr(0, address.rfind(':')));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const char* variable = FirstVariable({"grpc_proxy", "https_proxy", "http_proxy"});
  if (variable == nullptr || IsThisMachine(host) || IsExempt(host)) return std::nullopt;

  constexpr std::string_view kScheme = "http://";
  std::string proxy = std::getenv(variable);
  if (!proxy.starts_with(kScheme)) return std::nullopt;
  // A password may have any character, so all up to the last '@' goes first.
  const size_t at = proxy.rfind('@');
  proxy.erase(0, at == std::string::npos ? kScheme.size() : at + 1);
  proxy.resize(std::min(proxy.size(), proxy.find_first_of("/?#")));
  if (proxy.empty()) return std::nullopt;
  return absl::StrCat("the proxy ", proxy, " (from ", variable, ")");
}

std::string DescribeRoute(const std::string& address) {
  const std::optional<std::string> proxy = ProxyFor(address);
  return proxy ? absl::StrCat(address, " through ", *proxy) : address;
}

}  // namespace remora
