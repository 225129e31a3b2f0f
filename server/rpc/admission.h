// The calls that the gate has let in. It knows nothing of gRPC.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "server/host/hosted_world.h"
#include "server/rpc/gate.h"
#include "server/rpc/sweep_list.h"

namespace remora {

struct Admission {
  Caller caller;
  Grant grant;
  Role needed = Role::kEditor;  // By the call's method.
  uint64_t keyring = 0;         // Gate::keyring(), from before the token was checked.
  std::shared_ptr<HostedWorld> world{};
  std::vector<Gate::Slot> slots{};
  Actor actor{};
  Roster::Visit visit{};  // A stream's.
};

// The calls that last: each goes on only while its token would let it in. Thread-safe.
class LastingCalls {
 public:
  enum class Kind : uint8_t {
    kStream,    // A Subscribe call, which also ends with its world.
    kTransfer,  // An upload, a download or a bake.
  };
  using End = std::function<void(const absl::Status&)>;
  using Ticket = std::shared_ptr<void>;

  explicit LastingCalls(const Gate& gate) : gate_(gate) {}

  // Until the ticket is destroyed, Sweep may call `end`. The admission's world must last so long.
  [[nodiscard]] Ticket Add(Kind kind, const Admission& admission, End end);

  // Gives the caller's token to its client's calls in that world. Returns how many are streams.
  absl::StatusOr<uint32_t> Renew(const Admission& renewal);

  void Sweep(absl::Time now);

 private:
  struct Entry {
    Kind kind;
    Caller caller;
    Grant grant;
    Role needed;
    uint64_t keyring;
    const HostedWorld* world;
    End end;
  };

  // An error is why the call must end.
  absl::Status Revalidate(Entry& call, uint64_t keyring, absl::Time now) const;

  const Gate& gate_;
  SweepList<Entry> calls_;
};

}  // namespace remora
