#include "server/rpc/admission.h"

namespace remora {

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
