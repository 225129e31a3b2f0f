#include "server/web/guard.h"

#include <arpa/inet.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace remora {
namespace {

constexpr size_t kLongestHostName = 253;

// In lower case, but for the path.
struct Url {
  std::string scheme;
  std::string host;  // IPv6 in brackets.
  int port = 0;      // Zero if it is absent, or the scheme's own.
  std::string path;

  [[nodiscard]] std::string origin() const {
    return absl::StrCat(scheme, "://", host, port == 0 ? "" : absl::StrCat(":", port));
  }
};

bool HasOnly(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || marks.find(c) != std::string_view::npos;
  });
}

bool IsIpAddress(const std::string& host) {
  in6_addr bytes{};
  if (!host.starts_with('[') || !host.ends_with(']')) {
    return inet_pton(AF_INET, host.c_str(), &bytes) == 1;
  }
  return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &bytes) == 1;
}

// Takes SCHEME://HOST[:PORT][/PATH], of characters that are plain text in any page, header or log.
std::optional<Url> ParseUrl(const std::string& text) {
  const size_t mark = text.find("://");
  if (mark == std::string::npos || !HasOnly(text, "-._~%+:/[]")) return std::nullopt;
  const size_t slash = std::min(text.find('/', mark + 3), text.size());
  Url url{absl::AsciiStrToLower(text.substr(0, mark)),
          absl::AsciiStrToLower(text.substr(mark + 3, slash - mark - 3)), 0, text.substr(slash)};
  if (const size_t colon = url.host.rfind(':');
      colon != std::string::npos && !url.host.ends_with(']')) {
    const std::string port = url.host.substr(colon + 1);
    if (!HasOnly(port, "") || !absl::SimpleAtoi(port, &url.port)) return std::nullopt;
    if (url.port == 0 || url.port > 65535) return std::nullopt;
    url.host.resize(colon);
  }
  if ((url.scheme == "http" && url.port == 80) || (url.scheme == "https" && url.port == 443)) {
    url.port = 0;
  }
  const bool is_name =
      !url.host.empty() && url.host.size() <= kLongestHostName && HasOnly(url.host, "-._");
  if (url.scheme.empty() || !HasOnly(url.scheme, "+-.")) return std::nullopt;
  if (!is_name && !IsIpAddress(url.host)) return std::nullopt;
  return url;
}

std::optional<Url> ParseHost(const std::string& host_and_port, bool tls) {
  std::optional<Url> url = ParseUrl((tls ? "https://" : "http://") + host_and_port);
  return url && url->path.empty() ? url : std::nullopt;
}

}  // namespace

absl::StatusOr<Guard> Guard::Create(const WebOptions& options, const ListenAddress& address,
                                    bool tls) {
  Guard guard;
  guard.tls_ = tls;
  guard.address_ = address;
  guard.hosts_ = {"localhost", absl::AsciiStrToLower(address.host)};
  if (!options.url.empty()) {
    const std::optional<Url> url = ParseUrl(options.url);
    // The value is not quoted: it may be a link, with its token.
    if (!url || (url->scheme != "http" && url->scheme != "https")) {
      return absl::InvalidArgumentError(
          "--web-url must be like https://example.com/remora/, with no user, query or fragment");
    }
    guard.prefix_ = url->path.ends_with('/') ? url->path : url->path + "/";
    guard.url_ = url->origin() + guard.prefix_;
    guard.hosts_.insert(url->host);
    guard.origins_.insert(url->origin());
  }
  for (const std::string& origin : options.origins) {
    const std::optional<Url> url = ParseUrl(origin);
    if (!url || url->path.size() > 1) {
      return absl::InvalidArgumentError(
          "--web-origin must be like https://example.com or http://localhost:5173, with no path "
          "and no wildcard");
    }
    guard.origins_.insert(url->origin());
  }
  return guard;
}

absl::Status Guard::Check(const std::string& host, const std::optional<std::string>& origin) const {
  const std::optional<Url> own = ParseHost(host, tls_);
  if (!own) return absl::InvalidArgumentError("the request needs one header Host, with a name");
  if (!Allows(own->host)) {
    return absl::PermissionDeniedError(
        absl::StrCat("the server does not answer to the name ", own->host,
                     ": use its IP address, or start it with --web-url ", own->origin()));
  }
  if (!origin) return absl::OkStatus();
  const std::optional<Url> other = ParseUrl(*origin);
  if (!other || !other->path.empty()) {
    return absl::PermissionDeniedError(
        "a page that has no origin, such as a file, can't connect: serve it over HTTP, and name "
        "its origin with --web-origin");
  }
  if (other->origin() == own->origin() || origins_.contains(other->origin())) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "another site's page can connect only if the server has --web-origin ", other->origin()));
}

std::string Guard::PageUrl(const std::string& reached, const std::string& own_host) const {
  if (!url_.empty()) return url_;
  std::string host = address_.host;
  if (address_.wildcard()) {
    const std::optional<Url> url = ParseHost(reached, tls_);
    // Browsers refuse the wildcards, which a client on the same machine may have used.
    const bool usable = url && Allows(url->host) && url->host != "0.0.0.0" && url->host != "[::]";
    host = usable ? url->host : own_host.empty() ? "localhost" : own_host;
  }
  return absl::StrCat(tls_ ? "https://" : "http://", host, ":", address_.port, "/");
}

// Whoever owns a name can point it at this machine, and their page is then of the server's own
// origin. With TLS, the browser finds that the certificate is not for that name.
bool Guard::Allows(const std::string& host) const {
  return tls_ || hosts_.contains(host) || IsIpAddress(host);
}

}  // namespace remora
