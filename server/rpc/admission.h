// A call that the gate has let in. It knows nothing of gRPC.
#pragma once

#include <memory>
#include <vector>

#include "server/host/hosted_world.h"
#include "server/rpc/gate.h"

namespace remora {

struct Admission {
  Caller caller;
  Grant grant;
  std::shared_ptr<HostedWorld> world;
  std::vector<Gate::Slot> slots;
  Actor actor{};
  Roster::Visit visit{};  // A stream's.
};

// Gives a stream the token of `renewal`, if they are of one client in one world. False if not.
absl::StatusOr<bool> Renew(Admission& stream, const Admission& renewal);

// For a stream, now and again. An error is why it must end: its world has stopped, or its token has
// lapsed or has another role.
absl::Status Revalidate(Admission& admission, const Gate& gate, bool tokens_changed,
                        absl::Time now);

}  // namespace remora
