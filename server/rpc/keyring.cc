#include "server/rpc/keyring.h"

#include <algorithm>

#include <toml++/toml.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "proto/wording/wrong_kind.h"
#include "server/host/world_spec.h"

namespace remora {
namespace {

constexpr size_t kShortestToken = 16;

// An error says what is wrong, after the words "the entry".
absl::StatusOr<Grant> ParseEntry(const toml::table& entry, size_t shortest_secret) {
  for (const auto& [key, value] : entry) {
    if (key != "secret" && key != "role" && key != "worlds" && key != "expires" &&
        key != "subject") {
      return absl::InvalidArgumentError("may only have secret, role, worlds, subject and expires");
    }
  }
  const std::string secret = entry["secret"].value_or("");
  if (secret.size() < shortest_secret || !std::ranges::all_of(secret, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(absl::StrCat("needs a secret of ", shortest_secret,
                                                   " or more ASCII characters, without spaces"));
  }
  const std::optional<Role> role = ParseRole(entry["role"].value_or(""));
  if (!role)
    return absl::InvalidArgumentError("needs a role: viewer, contributor, player or editor");
  Grant grant;
  grant.role = *role;
  grant.subject = entry["subject"].value_or("");

  const toml::array* worlds = entry["worlds"].as_array();
  if (worlds == nullptr || worlds->empty()) {
    return absl::InvalidArgumentError(R"(needs a list of worlds, such as ["default"] or ["*"])");
  }
  for (const toml::node& world : *worlds) {
    std::string name = grant.worlds.emplace_back(world.value_or(""));
    if (name.ends_with('*')) name.back() = 'a';
    if (!CheckWorldName(name).ok()) {
      return absl::InvalidArgumentError("has a world's name with more than a-z, 0-9, '-' and '_'");
    }
  }

  if (!entry.contains("expires")) return grant;
  const std::optional<toml::date_time> time = entry["expires"].value<toml::date_time>();
  if (!time || !time->offset) {
    return absl::InvalidArgumentError("needs its expiry like 2030-01-31T12:00:00Z, without quotes");
  }
  const absl::CivilSecond civil(time->date.year, time->date.month, time->date.day, time->time.hour,
                                time->time.minute - time->offset->minutes, time->time.second);
  grant.expires = absl::FromCivil(civil, absl::UTCTimeZone());
  return grant;
}

}  // namespace

absl::StatusOr<Keyring> Keyring::Parse(std::string_view text, const std::string& file_name) {
  const auto error_at = [&](const toml::source_region& place, const auto&... words) {
    return NameWrongKind(
        file_name, text, FileKind::kTokens,
        absl::InvalidArgumentError(absl::StrCat(file_name, ":", place.begin.line, ": ", words...)));
  };
  toml::table file;
  try {
    file = toml::parse(text);
  } catch (const toml::parse_error& error) {  // Its description could quote a secret.
    return error_at(error.source(), "not valid TOML at column ", error.source().begin.column);
  }
  Keyring keyring;
  for (const auto& [name, list] : file) {
    const bool signing = name == "signing-key";
    if ((!signing && name != "token") || !list.is_array_of_tables()) {
      return error_at(list.source(), "expected [[token]] or [[signing-key]]");
    }
    std::vector<Entry>& entries = signing ? keyring.keys_ : keyring.tokens_;
    for (const toml::node& node : *list.as_array()) {
      const toml::table& entry = *node.as_table();
      absl::StatusOr<Grant> grant =
          ParseEntry(entry, signing ? kShortestSigningKey : kShortestToken);
      if (!grant.ok()) return error_at(entry.source(), "the entry ", grant.status().message());
      if (signing ? entry.contains("subject")
                  : grant->role == Role::kPlayer && !IsPlayerName(grant->subject)) {
        return error_at(entry.source(), signing ? "a signing key can't have a subject"
                                                : "a player's token needs its name as the subject");
      }
      std::string secret = entry["secret"].value_or("");
      if (!signing) secret = Sha256(secret);
      if (std::ranges::find(entries, secret, &Entry::secret) != entries.end()) {
        return error_at(entry.source(), "the entry has the secret of an earlier one");
      }
      entries.push_back({secret, *std::move(grant)});
    }
  }
  return keyring;
}

Keyring Keyring::With(const std::string& signing_key) const {
  Keyring keyring = *this;
  if (!signing_key.empty()) keyring.keys_.push_back({signing_key, {Role::kEditor, {"*"}, ""}});
  return keyring;
}

absl::StatusOr<Grant> Keyring::Find(std::string_view token, absl::Time now) const {
  const std::string digest = Sha256(token);
  const Entry* match = nullptr;
  for (const Entry& entry : tokens_) {
    if (EqualInConstantTime(entry.secret, digest)) match = &entry;
  }
  if (match != nullptr) return match->grant;

  for (const Entry& key : keys_) {
    absl::StatusOr<Grant> grant = VerifyToken(token, key.secret, now);
    if (absl::IsNotFound(grant.status())) continue;
    if (!grant.ok()) return grant;
    const auto allowed = [&](const std::string& world) { return key.grant.Names(world); };
    if (grant->role > key.grant.role || !std::ranges::all_of(grant->worlds, allowed)) {
      return absl::PermissionDeniedError("the token claims more than its signing key may give");
    }
    grant->expires = std::min(grant->expires, key.grant.expires);
    return grant;
  }
  return absl::UnauthenticatedError("the server does not know this token");
}

absl::StatusOr<Grant> Keyring::Authenticate(std::string_view token, absl::Time now) const {
  if (token.empty()) {
    return absl::UnauthenticatedError("the server needs a token: set REMORA_TOKEN or --token-file");
  }
  absl::StatusOr<Grant> grant = Find(token, now);
  if (grant.ok() && grant->expires <= now)
    return absl::UnauthenticatedError("the token has expired");
  return grant;
}

}  // namespace remora
