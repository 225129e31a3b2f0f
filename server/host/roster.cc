#include "server/host/roster.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// How long, and for how many clients that are away, a batch is remembered. With less, one that is
// sent again after a long break applies twice; with more, short-lived clients fill the memory.
constexpr absl::Duration kMemory = absl::Hours(1);
constexpr size_t kMostClients = 16384;
constexpr size_t kMostClientsOfPlayer = 64;
// A larger result is remembered without `applied` and `undo`, for the same reason.
constexpr size_t kMostResultBytes = 64 << 10;

}  // namespace

// With its length in front, no subject begins as another does.
std::string LeaseOf(const std::string& subject, const std::string& client) {
  return absl::StrCat(subject.size(), ":", subject, client);
}

Roster::Visit Roster::Enter(const Actor& actor) {
  const std::lock_guard lock(mutex_);
  const auto [client, is_new] = clients_.try_emplace(actor.lease);
  ++client->second.visits;
  client->second.away_since.reset();
  client->second.has_left = false;
  if (is_new && !actor.player.empty()) {
    ForgetOldest(clients_.lower_bound(LeaseOf(actor.player, "")),
                 clients_.lower_bound(LeaseOf(actor.player, "\x7f")), kMostClientsOfPlayer);
  }
  return {nullptr, [this, client = client](void*) {
            const std::lock_guard leaving(mutex_);
            --client->second.visits;
          }};
}

void Roster::ForgetOldest(Clients::iterator first, Clients::iterator last, size_t most) {
  std::vector<Clients::iterator> away;
  for (; first != last; ++first) {
    if (first->second.is_forgettable()) away.push_back(first);
  }
  if (away.size() <= most) return;
  std::ranges::sort(away, std::greater(), [](Clients::iterator client) {
    return client->second.away_since.value_or(absl::InfiniteFuture());
  });
  for (size_t i = most; i < away.size(); ++i) clients_.erase(away[i]);
}

void Roster::NoteTransients(const std::string& lease) {
  const std::lock_guard lock(mutex_);
  clients_.at(lease).has_transients = true;
}

bool Roster::Begin(const std::string& lease, uint64_t number, Answer answer) {
  std::unique_lock lock(mutex_);
  Client& client = clients_.at(lease);
  const bool is_new = client.waiting.empty() && number > client.number;
  if (is_new) client.pending_number = number;
  if (number == client.pending_number) {
    client.waiting.push_back(std::move(answer));
    return is_new;
  }
  absl::StatusOr<v1::EditResult> outcome = client.result;
  if (number > client.number) outcome = absl::UnavailableError("an earlier batch is under way");
  if (number < client.number) outcome = absl::AbortedError("a later batch has been applied");
  lock.unlock();
  answer(outcome);
  return false;
}

void Roster::End(const std::string& lease, const absl::StatusOr<v1::EditResult>& outcome) {
  std::unique_lock lock(mutex_);
  Client& client = clients_.at(lease);
  const uint64_t number = std::exchange(client.pending_number, 0);
  if (outcome.ok()) {
    client.number = number;
    v1::EditResult kept;
    if (outcome->ByteSizeLong() <= kMostResultBytes) {
      kept = *outcome;
    } else {
      kept.set_revision(outcome->revision());
      kept.set_abridged(outcome->abridged() || outcome->has_undo());
      kept.set_save_error(outcome->save_error());
      *kept.mutable_ids() = outcome->ids();
      *kept.mutable_skipped_nodes() = outcome->skipped_nodes();
    }
    client.result.Swap(&kept);
  }
  const std::vector<Answer> waiting = std::exchange(client.waiting, {});
  lock.unlock();
  for (const Answer& answer : waiting) answer(outcome);
}

bool Roster::Sweep(absl::Time now, absl::Duration grace) {
  const std::lock_guard lock(mutex_);
  bool some_left = false;
  for (auto entry = clients_.begin(); entry != clients_.end();) {
    Client& client = entry->second;
    if (client.visits == 0 && !client.away_since) client.away_since = now;
    const absl::Duration away = now - client.away_since.value_or(now);
    if (client.visits == 0 && away >= grace && !std::exchange(client.has_left, true)) {
      some_left |= client.has_transients;
    }
    const bool is_over = client.is_forgettable() && (client.number == 0 || away >= kMemory);
    entry = is_over ? clients_.erase(entry) : std::next(entry);
  }
  if (clients_.size() > kMostClients) ForgetOldest(clients_.begin(), clients_.end(), kMostClients);
  return some_left;
}

bool Roster::HasLeft(const std::string& lease) const {
  const std::lock_guard lock(mutex_);
  const auto client = clients_.find(lease);
  return client == clients_.end() || client->second.has_left;
}

}  // namespace remora
