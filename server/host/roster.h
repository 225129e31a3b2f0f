// The clients of a world that have named themselves: which are there, and each one's last numbered
// batch of edits.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/rights.h"

namespace remora {

// Actor::lease, for the client that a token's subject names so. No other subject can speak for it.
std::string LeaseOf(const std::string& subject, const std::string& client);

// Thread-safe.
class Roster {
 public:
  // A client is there while any of its visits is held. The roster must outlive it.
  using Visit = std::shared_ptr<void>;
  using Answer = std::function<void(const absl::StatusOr<v1::EditResult>&)>;

  Visit Enter(const Actor& actor);

  // The rest of a client's methods need a visit to be held.

  void NoteTransients(const std::string& lease);

  // True if the batch is new: apply it, and then call End. Otherwise `answer` gets what came of it,
  // now or when that is known, or why it can't be taken.
  bool Begin(const std::string& lease, uint64_t number, Answer answer);
  // An error says that the batch was never tried, so its number is free again.
  void End(const std::string& lease, const absl::StatusOr<v1::EditResult>& outcome);

  // Call it often. True if a client with transient things has now been away for `grace`.
  bool Sweep(absl::Time now, absl::Duration grace);
  [[nodiscard]] bool HasLeft(const std::string& lease) const;

 private:
  struct Client {
    int visits = 0;
    std::optional<absl::Time> away_since;  // As Sweep has seen it.
    bool has_transients = false;
    bool has_left = false;
    uint64_t number = 0;  // Of the batch that `result` is for.
    v1::EditResult result;
    uint64_t pending_number = 0;
    std::vector<Answer> waiting;

    [[nodiscard]] bool is_forgettable() const {
      return visits == 0 && (has_left || !has_transients);
    }
  };
  using Clients = std::map<std::string, Client>;

  void ForgetOldest(Clients::iterator first, Clients::iterator last, size_t most);

  mutable std::mutex mutex_;
  Clients clients_;  // By lease, so those of one subject are together.
};

}  // namespace remora
