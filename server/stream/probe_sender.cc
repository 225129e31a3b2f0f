#include "server/stream/probe_sender.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

// Changes to probes that a client holds take this share of its rate in the long run, and may run
// ahead of it by the time below. Less makes reflections trail a moving world, or a single edit;
// more takes from the cells.
constexpr double kChangeShare = 0.125;
constexpr std::chrono::seconds kChangeBurst{6};
// A probe that a client brought along, and that is not the server's, serves it for this long.
// Shorter leaves it without reflections while a world is cold; longer shows light that may be
// wrong.
constexpr std::chrono::seconds kBroughtProbeGrace{2};
// A changed probe this many places down the list waits twice as long as the first. With fewer, far
// probes fall behind a moving world; with more, near ones do.
constexpr double kRankToHalveUrgency = 8;

}  // namespace

void ProbeSender::Update(const ProbeStore& store, const ClientState& client, ProbeKeys wanted) {
  if (!client.wants_probes) return;
  for (const ListedBrick& probe : client.held_probes) held_[probe.id].hash = probe.hash;
  bytes_per_second_ = client.bytes_per_second;
  unfinished_ |= std::exchange(capacity_, client.probes) != client.probes;
  unfinished_ |= std::exchange(seen_generation_, store.generation()) != store.generation();
  if (wanted == nullptr || wanted == wanted_) return;
  wanted_ = std::move(wanted);
  unfinished_ = true;
  ++lists_;
  for (const Key key : *wanted_) {
    if (const auto held = held_.find(key); held != held_.end()) held->second.wanted_in = lists_;
  }
}

size_t ProbeSender::Compose(const ProbeStore& store, size_t bytes, bool is_final, StreamTime now,
                            v1::ServerMessage& message) {
  is_behind_ = is_full_ = false;
  if (!unfinished_) return 0;
  unfinished_ = false;
  Withdraw(store, is_final, now, message);
  size_t used = 0;
  for (const Key key : FindDue(store, now)) {
    const bool is_change = held_.contains(key);
    is_full_ = used >= bytes;
    if (is_full_ || (is_change && !is_final && change_debt_until_ > now + kChangeBurst)) {
      unfinished_ = is_behind_ = true;
      break;
    }
    Held& held = held_[key];
    const ProbeVersionPtr version = store.Find(key);
    v1::CodedProbe& coded = *message.add_probes();
    coded.set_key(key);
    coded.set_hash(version->hash());
    coded.set_data(version->Encode(held.version.get()));
    held = {version->hash(), version, lists_, now};
    used += coded.ByteSizeLong();
    if (!is_change) continue;
    const double seconds =
        static_cast<double>(coded.ByteSizeLong()) / (kChangeShare * bytes_per_second_);
    change_debt_until_ = std::min<StreamTime>(
        SecondsAfter(std::max(change_debt_until_, now), seconds), now + 2 * kChangeBurst);
  }
  MakeRoom(message);
  return used;
}

// A probe that the client no longer wants stays for as long as it is right.
void ProbeSender::Withdraw(const ProbeStore& store, bool is_final, StreamTime now,
                           v1::ServerMessage& message) {
  absl::erase_if(held_, [&](auto& entry) {
    auto& [key, held] = entry;
    const ProbeVersionPtr present = store.Find(key);
    const bool is_right = present != nullptr && present->hash() == held.hash;
    if (is_right) held.version = present;
    if (is_right || (lists_ > 0 && held.wanted_in == lists_)) return false;
    if (held.sent_at == StreamTime()) held.sent_at = now;
    if (held.version == nullptr && !is_final && now < held.sent_at + kBroughtProbeGrace) {
      unfinished_ = true;
      return false;
    }
    message.add_withdrawn_probes(key);
    return true;
  });
}

std::vector<Key> ProbeSender::FindDue(const ProbeStore& store, StreamTime now) {
  std::vector<Key> due;
  std::vector<std::pair<double, Key>> changed;
  for (size_t i = 0; wanted_ != nullptr && i < std::min<size_t>(wanted_->size(), capacity_); ++i) {
    const Key key = (*wanted_)[i];
    const ProbeVersionPtr present = store.Find(key);
    if (present == nullptr) continue;
    const auto held = held_.find(key);
    if (held == held_.end()) {
      due.push_back(key);
    } else if (held->second.hash != present->hash()) {
      const double waited_s = std::min(SecondsBetween(held->second.sent_at, now),
                                       std::chrono::duration<double>(kChangeBurst).count());
      changed.emplace_back(waited_s / (1 + static_cast<double>(i) / kRankToHalveUrgency), key);
    }
  }
  std::ranges::sort(changed, std::greater());
  for (const auto& [urgency, key] : changed) due.push_back(key);
  return due;
}

// Those go that have not been wanted for longest, and never one that this message brings.
void ProbeSender::MakeRoom(v1::ServerMessage& message) {
  if (held_.size() <= capacity_) return;
  std::vector<std::tuple<uint64_t, StreamTime, Key>> ranking;
  for (const auto& [key, held] : held_) ranking.emplace_back(held.wanted_in, held.sent_at, key);
  std::ranges::sort(ranking);
  ranking.resize(held_.size() - capacity_);
  for (const auto& [wanted_in, sent_at, key] : ranking) {
    message.add_withdrawn_probes(key);
    held_.erase(key);
    unfinished_ |= wanted_in == lists_;
  }
}

}  // namespace remora
