// The tokens and signing keys that a server accepts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/token/token.h"

namespace remora {

// Immutable. No error quotes a secret.
class Keyring {
 public:
  // Parses a token file: see docs/server.md.
  static absl::StatusOr<Keyring> Parse(std::string_view text, const std::string& file_name);

  [[nodiscard]] bool empty() const { return tokens_.empty() && keys_.empty(); }

  // With one more signing key, which may give anything, unless that is empty.
  [[nodiscard]] Keyring With(const std::string& signing_key) const;

  // UNAUTHENTICATED for a token that is missing, unknown or expired, and PERMISSION_DENIED for a
  // signed one that asks for more than its key may give.
  [[nodiscard]] absl::StatusOr<Grant> Authenticate(std::string_view token, absl::Time now) const;

 private:
  struct Entry {
    std::string secret;  // A signing key, or the SHA-256 of a token.
    Grant grant;         // For a key, the most that it may give.
  };

  [[nodiscard]] absl::StatusOr<Grant> Find(std::string_view token, absl::Time now) const;

  std::vector<Entry> tokens_;
  std::vector<Entry> keys_;
};

}  // namespace remora
