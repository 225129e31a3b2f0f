// Who may call, how often, and how many at once. It knows nothing of gRPC.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/rpc/keyring.h"
#include "server/rpc/settling.h"
#include "server/stream/rate_limit.h"

namespace remora {

struct Caller {
  std::string token;
  std::string peer;                  // Tells connections apart.
  std::optional<std::string> world;  // Absent for a call that concerns no one world.
  std::string client{};              // What remora-client says, or empty.
};

// Thread-safe.
class Gate {
 public:
  // One of a limited number of slots, free again once it is destroyed. The gate must outlive it.
  using Slot = std::shared_ptr<void>;

  // With neither a token file nor a key, everyone is an editor of every world.
  Gate(std::filesystem::path token_file, std::string signing_key, double requests_per_s);

  // Reads the token file, before the first call and then now and again; true if it has changed. A
  // change counts once the file has stood still. After an error the last good tokens stay, and the
  // same error is not reported twice in a row. A file without entries is an error only at first.
  absl::StatusOr<bool> Refresh(StreamTime now);

  // A number that changes with the tokens.
  [[nodiscard]] uint64_t keyring() const { return keyrings_; }

  // Checks the token, its role and its worlds.
  [[nodiscard]] absl::StatusOr<Grant> Check(const Caller& caller, Role role) const;

  // Check, and then the rate of the token's player or, if it names none, of its connection. A
  // player's links have one rate together, apart from the player's own.
  absl::StatusOr<Grant> Admit(const Caller& caller, Role role, size_t request_bytes);

  // A link to the caller's world, which it must name, as Keyring::MakeLink makes it.
  [[nodiscard]] absl::StatusOr<Link> MakeLink(const Caller& caller, Role role,
                                              absl::Time expires) const;

  // `what` names the things that `limit` counts, such as "clients".
  absl::StatusOr<Slot> Occupy(const std::string& what, int limit);

  void CountRefusal(const absl::Status& status);
  [[nodiscard]] std::map<std::string, uint64_t> refusals() const;

 private:
  [[nodiscard]] std::shared_ptr<const Keyring> PresentKeyring() const;

  const std::filesystem::path token_file_;
  const std::string signing_key_;
  const double requests_per_s_;
  // These three are Refresh's own.
  Settling<absl::StatusOr<std::string>> file_;
  std::optional<absl::StatusOr<std::string>> last_read_;
  absl::StatusOr<Keyring> last_parsed_;
  std::atomic<uint64_t> keyrings_ = 0;

  mutable std::mutex mutex_;
  std::shared_ptr<const Keyring> keyring_;
  std::map<std::string, RateLimit> rates_;
  std::map<std::string, int> occupied_;
  std::map<std::string, uint64_t> refusals_;
};

}  // namespace remora
