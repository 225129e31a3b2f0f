// What a token allows, and the signed tokens that a game's backend mints: JSON Web Tokens with
// HS256 and the claims "sub", "exp", "role" and "worlds".
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace remora {

inline constexpr size_t kShortestSigningKey = 32;

// Each role may do what those before it may.
enum class Role : uint8_t { kViewer, kContributor, kPlayer, kEditor };

const char* RoleName(Role role);
std::optional<Role> ParseRole(std::string_view name);

struct Grant {
  Role role = Role::kViewer;
  std::vector<std::string> worlds;  // Names. One that ends in "*" stands for all that begin so.
  std::string subject;              // Whose it is. A player's token always has one.
  absl::Time expires = absl::InfiniteFuture();
  bool is_link = false;   // A server made it for the holder of another token, whose subject it has.
  bool is_guest = false;  // The link comes from an editor, and has limits beside that editor's own.

  [[nodiscard]] bool Names(std::string_view world) const;
};

// A player owns things by this name, and "*" stands for all players.
bool IsPlayerName(std::string_view subject);

std::string SignToken(const Grant& grant, std::string_view key);

// NOT_FOUND if `key` did not sign the token, in which case none of it has been parsed.
// UNAUTHENTICATED if it did but the claims are malformed or not yet valid. The expiry is the
// caller's to check.
absl::StatusOr<Grant> VerifyToken(std::string_view token, std::string_view key, absl::Time now);

}  // namespace remora
