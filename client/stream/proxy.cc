#include "client/stream/proxy.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/wording/uri_escapes.h"

namespace remora {
namespace {

// IPv6. An IPv4 address is ::ffff:a.b.c.d.
using IpAddress = std::array<uint8_t, 16>;

// Unlike inet_pton, this takes all the forms that a resolver does, such as 127.1 and 0x7f.0.0.1.
std::optional<uint32_t> ParseIpv4(const std::string& host) {
  const std::vector<std::string> parts = absl::StrSplit(host, '.');
  if (parts.size() > 4) return std::nullopt;
  uint64_t ip = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t bits = i + 1 < parts.size() ? 8 : 32 - 8 * i;  // The last fills the rest.
    char* end = nullptr;
    const uint64_t number = std::strtoull(parts[i].c_str(), &end, 0);
    if (!absl::ascii_isdigit(parts[i][0]) || *end != '\0' || number >> bits != 0)
      return std::nullopt;
    ip = ip << bits | number;
  }
  return static_cast<uint32_t>(ip);
}

std::optional<IpAddress> ParseIp(const std::string& host) {
  IpAddress ip{};
  if (inet_pton(AF_INET6, host.substr(0, host.find('%')).c_str(), ip.data()) == 1) return ip;
  const std::optional<uint32_t> four = ParseIpv4(host);
  if (!four) return std::nullopt;
  ip = {};
  ip[10] = ip[11] = 0xff;
  for (int i = 0; i < 4; ++i) ip[12 + i] = static_cast<uint8_t>(*four >> (24 - 8 * i));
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

HostAndPort SplitAddress(const std::string& address) {
  const size_t colon = address.ends_with(']') ? std::string::npos : address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  uint32_t port = 80;
  const bool valid = colon == std::string::npos ||
                     (absl::SimpleAtoi(address.substr(colon + 1), &port) && port < 65536);
  return {host, static_cast<uint16_t>(valid ? port : 0)};
}

std::optional<HttpProxy> FindProxy(const std::string& address) {
  const std::string host = absl::AsciiStrToLower(SplitAddress(address).host);
  const char* variable = FirstVariable({"grpc_proxy", "https_proxy", "http_proxy"});
  if (variable == nullptr || IsThisMachine(host) || IsExempt(host)) return std::nullopt;

  constexpr std::string_view kScheme = "http://";
  std::string proxy = std::getenv(variable);
  if (!proxy.starts_with(kScheme)) return std::nullopt;
  proxy.erase(0, kScheme.size());
  // A password may have any character, so all up to the last '@' goes first.
  std::string credentials;
  if (const size_t at = proxy.rfind('@'); at != std::string::npos) {
    credentials = UnescapeUri(proxy.substr(0, at));
    proxy.erase(0, at + 1);
  }
  proxy.resize(std::min(proxy.size(), proxy.find_first_of("/?#")));
  if (proxy.empty()) return std::nullopt;
  return HttpProxy{proxy, credentials, variable};
}

std::optional<std::string> ProxyFor(const std::string& address) {
  const std::optional<HttpProxy> proxy = FindProxy(address);
  if (!proxy) return std::nullopt;
  return absl::StrCat("the proxy ", proxy->address, " (from ", proxy->variable, ")");
}

std::string DescribeRoute(const std::string& address) {
  const std::optional<std::string> proxy = ProxyFor(address);
  return proxy ? absl::StrCat(address, " through ", *proxy) : address;
}

}  // namespace remora
