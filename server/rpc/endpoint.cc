#include "server/rpc/endpoint.h"

#include <netdb.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace remora {

absl::StatusOr<ListenAddress> ResolveListenAddress(const std::string& host_and_port) {
  ListenAddress address;
  const size_t colon = host_and_port.rfind(':');
  std::string host = address.host = host_and_port.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (colon == std::string::npos || host.empty() ||
      (!bracketed && host.find(':') != std::string::npos) ||
      !absl::SimpleAtoi(host_and_port.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", host_and_port, "' is not HOST:PORT, like 127.0.0.1:7400 or [::1]:7400"));
  }
  if (bracketed) host = host.substr(1, host.size() - 2);

  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot find ", host, ": ", gai_strerror(error)));
  }
  // "localhost" may stand for ::1 too on a host without IPv6, while clients try every address.
  const addrinfo* chosen = found;
  for (const addrinfo* other = found; other != nullptr; other = other->ai_next) {
    if (chosen->ai_family != AF_INET && other->ai_family == AF_INET) chosen = other;
  }
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  address.numeric_host =
      chosen->ai_family == AF_INET6 ? absl::StrCat("[", text.data(), "]") : text.data();
  address.loopback = address.numeric_host.starts_with("127.") || address.numeric_host == "[::1]";
  freeaddrinfo(found);
  return address;
}

absl::StatusOr<std::string> ReadSettingsFile(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path.string());
  if (size > 16 << 20) return absl::InvalidArgumentError(path.string() + " is over 16 MiB");
  std::string text(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  text.resize(file.read(text.data(), static_cast<std::streamsize>(size)).gcount());
  if (file.bad()) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  return text;
}

}  // namespace remora
