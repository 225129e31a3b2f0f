#include "server/rpc/keyring.h"

#include <algorithm>

#include <toml++/toml.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "proto/wording/wrong_kind.h"
#include "server/host/world_spec.h"

namespace remora {
namespace {

constexpr size_t kShortestToken = 16;

// A link's token is this, the name of its entry, a dot, and a signed token.
constexpr char kLinkMark[] = "remora-link.";
constexpr size_t kEntryNameBytes = 9;

// Guests' links have a key of their own, so that no other link can pass for one.
std::string LinkKey(const std::string& entry_key, bool is_guest) {
  return HmacSha256(entry_key, is_guest ? "guests" : "others");
}

// What a signed token claims, if an entry that may give `most` can give it.
absl::StatusOr<Grant> Within(const Grant& most, Grant claims) {
  const auto allowed = [&](const std::string& world) { return most.Names(world); };
  if (claims.role > most.role || !std::ranges::all_of(claims.worlds, allowed)) {
    return absl::PermissionDeniedError(claims.is_link
                                           ? "the link allows more than its maker now may"
                                           : "the token claims more than its signing key may give");
  }
  claims.expires = std::min(claims.expires, most.expires);
  return claims;
}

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

Keyring::Entry::Entry(std::string secret, Grant grant)
    : secret(std::move(secret)),
      grant(std::move(grant)),
      link_key(HmacSha256(this->secret, "the key of links")),
      link_prefix(absl::StrCat(
          kLinkMark, absl::WebSafeBase64Escape(Sha256(link_key).substr(0, kEntryNameBytes)), ".")) {
}

// No other keyring has an empty secret, so none takes this one's links.
Keyring Keyring::Open() {
  Keyring keyring;
  keyring.tokens_.emplace_back("", Grant{Role::kEditor, {"*"}, ""});
  keyring.open_ = true;
  return keyring;
}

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
      entries.emplace_back(secret, *std::move(grant));
    }
  }
  return keyring;
}

Keyring Keyring::With(const std::string& signing_key) const {
  Keyring keyring = *this;
  if (!signing_key.empty())
    keyring.keys_.emplace_back(signing_key, Grant{Role::kEditor, {"*"}, ""});
  return keyring;
}

absl::StatusOr<Grant> Keyring::Authenticate(std::string_view token, absl::Time now) const {
  absl::StatusOr<Match> match = FindValid(token, now);
  if (!match.ok()) return match.status();
  return std::move(match->grant);
}

absl::StatusOr<Link> Keyring::MakeLink(std::string_view token, Role role, const std::string& world,
                                       absl::Time expires, absl::Time now) const {
  const absl::StatusOr<Match> maker = FindValid(token, now);
  if (!maker.ok()) return maker.status();
  const absl::StatusOr<Grant> grant =
      Within(maker->grant, {role, {world}, maker->grant.subject, expires});
  if (!grant.ok()) {
    return absl::PermissionDeniedError(
        absl::StrCat("a link can't allow more than its maker's token, whose role is ",
                     RoleName(maker->grant.role)));
  }
  const bool is_guest = maker->grant.role == Role::kEditor || maker->grant.is_guest;
  const std::string key = LinkKey(maker->entry->link_key, is_guest);
  return Link{maker->entry->link_prefix + SignToken(*grant, key), grant->expires};
}

absl::StatusOr<Keyring::Match> Keyring::FindValid(std::string_view token, absl::Time now) const {
  if (token.empty() && !open_) {
    return absl::UnauthenticatedError("the server needs a token: set REMORA_TOKEN or --token-file");
  }
  absl::StatusOr<Match> match = Find(token, now);
  if (!match.ok() || now < match->grant.expires) return match;
  return absl::UnauthenticatedError(match->grant.is_link ? "the link has expired"
                                                         : "the token has expired");
}

absl::StatusOr<Keyring::Match> Keyring::Find(std::string_view token, absl::Time now) const {
  const std::string digest = Sha256(token);
  const Entry* match = nullptr;
  for (const Entry& entry : tokens_) {
    if (EqualInConstantTime(entry.secret, digest)) match = &entry;
  }
  if (match != nullptr) return Match{match->grant, match};
  if (token.starts_with(kLinkMark)) return FindLink(token, now);
  if (open_) return Match{tokens_.front().grant, &tokens_.front()};

  for (const Entry& key : keys_) {
    absl::StatusOr<Grant> grant = VerifyToken(token, key.secret, now);
    if (absl::IsNotFound(grant.status())) continue;
    if (grant.ok()) grant = Within(key.grant, *grant);
    if (!grant.ok()) return grant.status();
    return Match{*std::move(grant), &key};
  }
  return absl::UnauthenticatedError("the server does not know this token");
}

absl::StatusOr<Keyring::Match> Keyring::FindLink(std::string_view token, absl::Time now) const {
  for (const std::vector<Entry>* entries : {&tokens_, &keys_}) {
    for (const Entry& entry : *entries) {
      if (!token.starts_with(entry.link_prefix)) continue;
      const std::string_view signed_part = token.substr(entry.link_prefix.size());
      absl::StatusOr<Grant> grant = VerifyToken(signed_part, LinkKey(entry.link_key, true), now);
      const bool is_guest = grant.ok();
      if (!is_guest) grant = VerifyToken(signed_part, LinkKey(entry.link_key, false), now);
      if (!grant.ok()) continue;
      // The holder of a plain token can work out its key, so no claim may go past the entry.
      grant->is_link = true;
      grant->is_guest = is_guest && entry.grant.role == Role::kEditor;
      if (entries == &tokens_) grant->subject = entry.grant.subject;
      grant = Within(entry.grant, *grant);
      if (!grant.ok()) return grant.status();
      return Match{*std::move(grant), &entry};
    }
  }
  return absl::UnauthenticatedError(
      "the server does not know this link: it is incomplete, or its maker's token was taken out");
}

}  // namespace remora
