// The reflection probes of one client's messages: what it holds, and what it gets next.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/stream/client_state.h"
#include "server/stream/probe_store.h"

namespace remora {

class ProbeSender {
 public:
  // `wanted` may be null, until the world has chosen.
  void Update(const ProbeStore& store, const ClientState& client, ProbeKeys wanted);

  // Adds withdrawals, and probes until they take `bytes` or more. Probes that keep changing get a
  // share of the client's rate, unless `is_final` says that the world has settled. Returns
  // the bytes that they took.
  size_t Compose(const ProbeStore& store, size_t bytes, bool is_final, StreamTime now,
                 v1::ServerMessage& message);

  // Whether Compose has anything to look into.
  [[nodiscard]] bool unfinished() const { return unfinished_; }
  // The last message left out a probe that the client wants.
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  // The last message had no room for a probe that could have gone.
  [[nodiscard]] bool is_full() const { return is_full_; }

 private:
  struct Held {
    uint64_t hash = 0;
    ProbeVersionPtr version;  // Null if the client has it from another stream or a file.
    uint64_t wanted_in = 0;   // The number of the last list that had it.
    StreamTime sent_at;       // Or when it was first found not to be the server's.
  };

  void Withdraw(const ProbeStore& store, bool is_final, StreamTime now, v1::ServerMessage& message);
  // Those that the client lacks in the order of its list, and then the changed ones.
  std::vector<Key> FindDue(const ProbeStore& store, StreamTime now);
  void MakeRoom(v1::ServerMessage& message);

  absl::flat_hash_map<Key, Held> held_;
  ProbeKeys wanted_;
  uint64_t lists_ = 0;
  uint32_t capacity_ = kDefaultProbes;
  uint32_t bytes_per_second_ = kDefaultBytesPerSecond;
  uint64_t seen_generation_ = 0;
  StreamTime change_debt_until_;  // When the changes sent so far will have been paid for.
  bool unfinished_ = false;
  bool is_behind_ = false;
  bool is_full_ = false;
};

}  // namespace remora
