#include "server/rpc/admission.h"

namespace remora {

LastingCalls::Ticket LastingCalls::Add(Kind kind, const Admission& admission, End end) {
  return calls_.Add({kind, admission.caller, admission.grant, admission.needed, admission.keyring,
                     admission.world.get(), std::move(end)});
}

absl::StatusOr<uint32_t> LastingCalls::Renew(const Admission& renewal) {
  uint32_t streams = 0;
  bool refused = false;
  calls_.ForEach([&](Entry& call) {
    if (call.world != renewal.world.get() || call.caller.client != renewal.caller.client) return;
    if (call.grant.subject != renewal.grant.subject || call.grant.role != renewal.grant.role) {
      refused |= call.kind == Kind::kStream;
      return;
    }
    call.caller.token = renewal.caller.token;
    call.grant = renewal.grant;
    call.keyring = renewal.keyring;
    streams += call.kind == Kind::kStream ? 1 : 0;
  });
  if (!refused || streams > 0) return streams;
  return absl::PermissionDeniedError("a new token must have the stream's subject and role");
}

void LastingCalls::Sweep(absl::Time now) {
  const uint64_t keyring = gate_.keyring();
  calls_.ForEach([&](Entry& call) {
    if (const absl::Status status = Revalidate(call, keyring, now); !status.ok()) call.end(status);
  });
}

absl::Status LastingCalls::Revalidate(Entry& call, uint64_t keyring, absl::Time now) const {
  if (call.kind == Kind::kStream) {
    if (absl::Status halt = call.world->halt(); !halt.ok()) return halt;
  }
  if (call.keyring == keyring && now < call.grant.expires) return absl::OkStatus();
  const absl::StatusOr<Grant> grant = gate_.Check(call.caller, call.needed);
  if (!grant.ok()) return grant.status();
  // The call was set up for the old ones. Made again, it gets the new.
  if (grant->role != call.grant.role) return absl::UnavailableError("the token's role has changed");
  if (grant->subject != call.grant.subject) {
    return absl::UnavailableError("the token's subject has changed");
  }
  call.grant = *grant;
  call.keyring = keyring;
  return absl::OkStatus();
}

}  // namespace remora
