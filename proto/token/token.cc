#include "proto/token/token.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"

// cpp-jwt, which Debian and Ubuntu package, does not compare signatures in constant time.

namespace remora {
namespace {

constexpr size_t kLongestPlayerName = 1024;

constexpr std::array kRoleNames = {"viewer", "contributor", "player", "editor"};

std::string TokenSignature(std::string_view signed_part, std::string_view key) {
  return absl::WebSafeBase64Escape(HmacSha256(key, signed_part));
}

nlohmann::json DecodeTokenPart(std::string_view part) {
  std::string text;
  absl::WebSafeBase64Unescape(std::string(part), &text);
  return nlohmann::json::parse(text);
}

}  // namespace

const char* RoleName(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

std::optional<Role> ParseRole(std::string_view name) {
  const auto* found = std::find(kRoleNames.begin(), kRoleNames.end(), name);
  if (found == kRoleNames.end()) return std::nullopt;
  return static_cast<Role>(found - kRoleNames.begin());
}

bool Grant::Names(std::string_view world) const {
  return std::any_of(worlds.begin(), worlds.end(), [&](std::string_view name) {
    return name.ends_with('*') ? world.starts_with(name.substr(0, name.size() - 1)) : world == name;
  });
}

bool IsPlayerName(std::string_view subject) {
  return !subject.empty() && subject != "*" && subject.size() <= kLongestPlayerName;
}

std::string SignToken(const Grant& grant, std::string_view key) {
  const nlohmann::json claims = {{"sub", grant.subject},
                                 {"exp", absl::ToUnixSeconds(grant.expires)},
                                 {"role", RoleName(grant.role)},
                                 {"worlds", grant.worlds}};
  const std::string signed_part =
      absl::StrCat(absl::WebSafeBase64Escape(R"({"alg":"HS256","typ":"JWT"})"), ".",
                   absl::WebSafeBase64Escape(claims.dump()));
  return absl::StrCat(signed_part, ".", TokenSignature(signed_part, key));
}

absl::StatusOr<Grant> VerifyToken(std::string_view token, std::string_view key, absl::Time now) {
  const size_t first = token.find('.');
  const size_t last = token.rfind('.');
  if (first == last ||
      !EqualInConstantTime(token.substr(last + 1), TokenSignature(token.substr(0, last), key))) {
    return absl::NotFoundError("the token is not signed with this key");
  }
  try {
    const nlohmann::json claims = DecodeTokenPart(token.substr(first + 1, last - first - 1));
    const std::optional<Role> role = ParseRole(claims.at("role").get<std::string>());
    const auto time = [](double seconds) { return absl::UnixEpoch() + absl::Seconds(seconds); };
    if (time(claims.value("nbf", 0.0)) > now) {
      return absl::UnauthenticatedError("the token is not valid yet");
    }
    if (role == Role::kPlayer && !IsPlayerName(claims.value("sub", ""))) {
      return absl::UnauthenticatedError("a player's token needs the player's name in 'sub'");
    }
    if (role && DecodeTokenPart(token.substr(0, first)).at("alg") == "HS256") {
      return Grant{*role, claims.at("worlds").get<std::vector<std::string>>(),
                   claims.value("sub", ""), time(claims.at("exp").get<double>())};
    }
  } catch (const nlohmann::json::exception&) {  // Its message could quote the token.
  }
  return absl::UnauthenticatedError(
      "a signed token needs HS256, an 'exp', a known 'role' and a list of 'worlds'");
}

}  // namespace remora
