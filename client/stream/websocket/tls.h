// The client's end of TLS, with no socket: bytes go in and come out. It changes nothing of OpenSSL
// that the host could notice.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

struct ssl_ctx_st;
struct ssl_st;

namespace remora {

// The authorities whose certificates are accepted. Immutable.
class TlsTrust {
 public:
  // Empty `roots_pem` trusts the system's. INVALID_ARGUMENT for any other without a certificate.
  static absl::StatusOr<std::shared_ptr<const TlsTrust>> Create(const std::string& roots_pem);

 private:
  friend class TlsSession;

  std::shared_ptr<ssl_ctx_st> context_;
};

class TlsSession {
 public:
  // The certificate must be for `name`, which may be an IP address.
  static absl::StatusOr<TlsSession> Create(const TlsTrust& trust, std::string name);

  // What has come from the server, and what is to go there.
  void Feed(std::string_view bytes);
  std::string TakeOutput();

  // False while it needs more from the server.
  absl::StatusOr<bool> Handshake();
  // The bytes that it gave. None while it needs more from the server.
  absl::StatusOr<size_t> Read(std::span<char> plain);
  // An error shows in the next read.
  void Write(std::string_view plain);

 private:
  // For an operation's result. OK if it only needs more from the server.
  [[nodiscard]] absl::Status Explain(int result) const;

  std::shared_ptr<ssl_st> session_;
  std::string name_;
};

}  // namespace remora
