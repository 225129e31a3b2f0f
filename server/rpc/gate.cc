#include "server/rpc/gate.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/digest/digest.h"
#include "proto/wording/wrong_kind.h"
#include "server/host/world_spec.h"
#include "server/rpc/endpoint.h"

namespace remora {
namespace {

// A file that is being written may be valid and yet lack tokens, so it must stand still this long.
// Shorter ends streams for a slow writer; longer lets a revoked token linger. A file is empty from
// the moment that a shell opens it for a command's output, so that case gets more time.
constexpr double kTokensSettleS = 0.5;
constexpr double kNoTokensSettleS = 2;

}  // namespace

Gate::Gate(std::filesystem::path token_file, std::string signing_key, double requests_per_s)
    : token_file_(std::move(token_file)),
      signing_key_(std::move(signing_key)),
      requests_per_s_(requests_per_s),
      keyring_(std::make_shared<Keyring>(token_file_.empty() && signing_key_.empty()
                                             ? Keyring::Open()
                                             : Keyring().With(signing_key_))) {}

absl::StatusOr<bool> Gate::Refresh(StreamTime now) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(rates_, [now](const auto& rate) { return rate.second.full(now); });
  }
  if (token_file_.empty()) return false;
  const absl::StatusOr<std::string> text = ReadSettingsFile(token_file_);
  const bool first = !last_read_;
  if (last_read_ != text) {
    last_parsed_ = text.ok() ? Keyring::Parse(*text, token_file_) : text.status();
    last_read_ = text;
  }
  const bool empty = last_parsed_.ok() && last_parsed_->empty();
  if (!file_.Settles(text, now, first ? 0 : empty ? kNoTokensSettleS : kTokensSettleS))
    return false;
  if (!last_parsed_.ok()) return last_parsed_.status();
  if (first && empty) {
    return NameWrongKind(token_file_.string(), *text, FileKind::kTokens,
                         absl::InvalidArgumentError(token_file_.string() +
                                                    " has no [[token]] and no [[signing-key]]"));
  }
  const std::lock_guard lock(mutex_);
  keyring_ = std::make_shared<const Keyring>(last_parsed_->With(signing_key_));
  ++keyrings_;
  return true;
}

absl::StatusOr<Grant> Gate::Check(const Caller& caller, Role role) const {
  absl::StatusOr<Grant> grant = PresentKeyring()->Authenticate(caller.token, absl::Now());
  if (!grant.ok()) return grant;
  if (caller.world) {
    if (absl::Status status = CheckWorldName(*caller.world); !status.ok()) return status;
    if (!grant->Names(*caller.world)) {
      return absl::PermissionDeniedError("the token is not for the world '" + *caller.world + "'");
    }
  }
  if (grant->role < role) {
    return absl::PermissionDeniedError(absl::StrCat(
        "this needs the role ", role == Role::kPlayer ? "editor or player" : RoleName(role),
        ", and the token's is ", RoleName(grant->role)));
  }
  return grant;
}

absl::StatusOr<Grant> Gate::Admit(const Caller& caller, Role role, size_t request_bytes) {
  absl::StatusOr<Grant> grant = Check(caller, role);
  if (!grant.ok()) return grant;
  const std::string who =
      grant->subject.empty()
          ? absl::StrCat("connection ", caller.peer, grant->is_link ? "" : Sha256(caller.token))
          : absl::StrCat(grant->is_guest ? "links " : "player ", grant->subject);
  const std::lock_guard lock(mutex_);
  RateLimit& rate = rates_.try_emplace(who, requests_per_s_).first->second;
  const absl::Status status = rate.Spend(RateLimit::Cost(request_bytes), StreamClock::now());
  return status.ok() ? grant : status;
}

absl::StatusOr<Link> Gate::MakeLink(const Caller& caller, Role role, absl::Time expires) const {
  return PresentKeyring()->MakeLink(caller.token, role, caller.world.value(), expires, absl::Now());
}

absl::StatusOr<Gate::Slot> Gate::Occupy(const std::string& what, int limit) {
  const std::lock_guard lock(mutex_);
  if (occupied_[what] >= limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server's limit on ", what, " is reached: ", limit));
  }
  ++occupied_[what];
  return Slot(nullptr, [this, what](void*) {
    const std::lock_guard leaving(mutex_);
    if (--occupied_[what] == 0) occupied_.erase(what);
  });
}

void Gate::CountRefusal(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  ++refusals_[absl::StatusCodeToString(status.code())];
}

std::map<std::string, uint64_t> Gate::refusals() const {
  const std::lock_guard lock(mutex_);
  return refusals_;
}

std::shared_ptr<const Keyring> Gate::PresentKeyring() const {
  const std::lock_guard lock(mutex_);
  return keyring_;
}

}  // namespace remora
