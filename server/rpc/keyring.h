// The tokens and signing keys that a server accepts, and the links that are made from them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/token/token.h"

namespace remora {

// The token of a link that is shared.
struct Link {
  std::string token;
  absl::Time expires;
};

// Immutable. No error quotes a secret.
class Keyring {
 public:
  // Parses a token file: see docs/server.md.
  static absl::StatusOr<Keyring> Parse(std::string_view text, const std::string& file_name);

  // For a server without tokens: everyone is an editor of every world, unless they show a link.
  static Keyring Open();

  [[nodiscard]] bool empty() const { return tokens_.empty() && keys_.empty(); }

  // With one more signing key, which may give anything, unless that is empty.
  [[nodiscard]] Keyring With(const std::string& signing_key) const;

  // UNAUTHENTICATED for a token that is missing, unknown or expired, and PERMISSION_DENIED for a
  // signed one that asks for more than its key may give.
  [[nodiscard]] absl::StatusOr<Grant> Authenticate(std::string_view token, absl::Time now) const;

  // A link to `world` for the holder of `token`. It ends with that token if that is sooner.
  [[nodiscard]] absl::StatusOr<Link> MakeLink(std::string_view token, Role role,
                                              const std::string& world, absl::Time expires,
                                              absl::Time now) const;

 private:
  struct Entry {
    Entry(std::string secret, Grant grant);

    std::string secret;  // A signing key, or the SHA-256 of a token.
    Grant grant;         // For a key, the most that it may give.
    // Both follow from the secret, and neither tells it. So the server stores no link, and yet
    // links outlast a restart and die with their entry.
    std::string link_key;
    std::string link_prefix;
  };
  struct Match {
    Grant grant;
    const Entry* entry;
  };

  [[nodiscard]] absl::StatusOr<Match> FindValid(std::string_view token, absl::Time now) const;
  [[nodiscard]] absl::StatusOr<Match> Find(std::string_view token, absl::Time now) const;
  [[nodiscard]] absl::StatusOr<Match> FindLink(std::string_view token, absl::Time now) const;

  std::vector<Entry> tokens_;
  std::vector<Entry> keys_;
  bool open_ = false;  // Then its one token stands for any text that is no link.
};

}  // namespace remora
