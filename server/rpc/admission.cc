#include "server/rpc/admission.h"

namespace remora {

absl::StatusOr<bool> Renew(Admission& stream, const Admission& renewal) {
  if (stream.world != renewal.world || stream.caller.client != renewal.caller.client) return false;
  if (stream.grant.subject != renewal.grant.subject || stream.grant.role != renewal.grant.role) {
    return absl::PermissionDeniedError("a new token must have the stream's subject and role");
  }
  stream.caller.token = renewal.caller.token;
  stream.grant.expires = renewal.grant.expires;
  return true;
}

absl::Status Revalidate(Admission& admission, const Gate& gate, bool tokens_changed,
                        absl::Time now) {
  if (admission.world->stopped()) return absl::UnavailableError("the world has stopped");
  if (!tokens_changed && now < admission.grant.expires) return absl::OkStatus();
  const absl::StatusOr<Grant> grant = gate.Check(admission.caller, Role::kViewer);
  if (!grant.ok()) return grant.status();
  if (grant->role != admission.grant.role) {
    return absl::UnavailableError("the token's role has changed");
  }
  admission.grant.expires = grant->expires;
  return absl::OkStatus();
}

}  // namespace remora
