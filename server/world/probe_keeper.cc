#include "server/world/probe_keeper.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/world/clock.h"
#include "server/world/probe_choice.h"

namespace remora {
namespace {

// All clients together may want this many probes, and a world keeps the second number of others
// for whoever comes by next. Each takes 15 kB. With fewer, a crowd gets coarser reflections.
constexpr size_t kMostWantedProbes = 8192;
constexpr size_t kMostSpareProbes = 1024;
// The places that it remembers. Fewer are found again with rays; more take 13 bytes each.
constexpr size_t kMostKnownPlaces = 1 << 18;
// Each of a tick's probes takes 70 kB of the device. Fewer make a fast one wait for the host.
constexpr size_t kMostProbesPerTick = 64;
// Clients choose for this share of the probes' time at most, unless it is the tick's first. Smaller
// lets a crowd outrun its probes; larger leaves no time to trace them.
constexpr double kChoosingShare = 0.5;

// A probe is final once no more than this share of its rays meet cells that are not lit well. At
// the first tries after an edit those cells have the old light, and the second share holds. Smaller
// shares keep a world awake for a few tangled cells; larger ones leave blotches, or old light.
constexpr float kFinalShareNotGood = 0.06f;
constexpr float kEarlyShareNotGood = 0.002f;
constexpr uint32_t kEarlyTries = 3;
// It is also final after so many tries among calm cells, or so many in all. Fewer give up before
// slow cells are lit; more keep a client waiting for cells that never will be.
constexpr uint32_t kMostCalmTries = 4;
constexpr uint32_t kMostTries = 12;
// The pause before a probe's second try, which doubles with each further one up to the second
// figure. Shorter takes time from the cells that it waits for; longer shows their light late.
constexpr double kFirstPauseS = 0.1;
constexpr double kLongestPauseS = 1;
// A new probe that is not final is held back for this long. Shorter sends noise that is soon sent
// again; longer leaves a new view without reflections.
constexpr double kHoldBackS = 1;
// One that no client wants outlives an edit by this long. Shorter, a viewer that turns back in a
// moving world is sent it anew; longer, it shows the old light.
constexpr double kOutdatedLifeS = 1;

// The change for which a probe is published again: once it is final, at the first try after an
// edit, and in between. Smaller sends noise; larger leaves reflections out of date.
constexpr float kFinalChange = 0.03f;
constexpr float kEditChange = 0.04f;
constexpr float kPassingChange = 0.2f;

// A probe that is this many places down a client's list waits twice as long as its first.
constexpr float kRankToHalveUrgency = 16;

}  // namespace

void ProbeKeeper::SetWish(uint64_t client, ProbeWish wish) {
  if (wish.count > 0) {
    Client& own = clients_[client];
    own.wish = std::move(wish);
    own.must_choose |= Differ(own.wish, own.chosen_for);
    has_work_ |= own.must_choose;
  } else if (auto gone = clients_.extract(client)) {
    Want(gone.mapped(), {});
    has_work_ = true;
  }
}

void ProbeKeeper::NoteEdit(uint64_t revision, double now_s) {
  edit_revision_ = revision;
  // In a stream of edits the tries add up, or distant motion would keep a probe from ever ending.
  const bool is_news = now_s >= std::exchange(edited_s_, now_s) + kLongestPauseS;
  for (auto& [key, entry] : entries_) {
    entry.calm_tries = 0;
    if (is_news) entry.tries = 0;
    entry.is_due = true;
  }
  has_work_ |= !entries_.empty();
}

void ProbeKeeper::NoteRestart() {
  for (auto& [key, entry] : entries_) {
    entry.tries = entry.calm_tries = 0;
    entry.is_due = true;
    entry.is_final = false;
  }
  has_work_ |= !entries_.empty();
}

void ProbeKeeper::NoteNewGeometry() {
  places_.clear();
  for (auto& [key, entry] : entries_) entry.is_place_old = true;
  for (auto& [number, client] : clients_) client.must_choose = true;
  has_work_ |= !entries_.empty() || !clients_.empty();
}

absl::Status ProbeKeeper::Advance(const ProbeTick& tick) {
  now_s_ = tick.now_s;
  const Clock::time_point start = Clock::now();
  std::vector<Client*> waiting;
  for (auto& [number, client] : clients_) {
    const size_t count = CountFor(client.wish);
    client.must_choose |= client.keys->size() > count || count >= 2 * size_t{client.count};
    if (client.must_choose) waiting.push_back(&client);
  }
  std::ranges::stable_sort(waiting, {}, &Client::turn);
  for (Client* client : waiting) {
    if (absl::Status status = Choose(*client, tick); !status.ok()) return status;
    if (tick.budget_ms > 0 && MillisecondsSince(start) > kChoosingShare * tick.budget_ms) break;
  }

  double count = tick.paths / (double{kProbeTexels} * kRaysPerProbeTexel);
  if (tick.budget_ms > 0 && ms_per_probe_ > 0) {
    count = (tick.budget_ms - MillisecondsSince(start)) / ms_per_probe_;
  }
  const std::vector<Key> due =
      FindDue(static_cast<size_t>(std::clamp<double>(count, 1, kMostProbesPerTick)));
  if (absl::Status status = Trace(due, tick); !status.ok()) return status;
  DropSpare();

  has_work_ = std::ranges::any_of(clients_, [](const auto& own) { return own.second.must_choose; });
  waits_for_cells_ = false;
  for (const auto& [key, entry] : entries_) {
    has_work_ |= IsOutdated(entry) || (entry.clients > 0 && !entry.is_final);
    waits_for_cells_ |= entry.clients > 0 && entry.tries > 0 && !entry.is_final;
  }
  return absl::OkStatus();
}

uint32_t ProbeKeeper::CountFor(const ProbeWish& wish) const {
  return std::min<size_t>(wish.count,
                          std::max<size_t>(kMostWantedProbes / clients_.size(), kMinProbes));
}

absl::Status ProbeKeeper::Choose(Client& client, const ProbeTick& tick) {
  ProbeWish wish = client.wish;
  wish.count = client.count = CountFor(wish);
  if (places_.size() > kMostKnownPlaces) places_.clear();
  const ProbeScout scout{
      world_, [&](std::span<const Key> keys) { return PlacesOf(keys, tick.resting_scene); }};
  absl::StatusOr<std::vector<Key>> keys =
      ChooseProbes(scout, wish, {client.keys->begin(), client.keys->end()});
  if (!keys.ok()) return keys.status();
  Want(client, *std::move(keys));
  client.chosen_for = client.wish;
  client.must_choose = false;
  client.turn = ++turns_;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<uint32_t>> ProbeKeeper::PlacesOf(std::span<const Key> keys,
                                                            const SceneView& scene) {
  std::vector<Key> unknown;
  std::ranges::copy_if(keys, std::back_inserter(unknown),
                       [&](Key key) { return !places_.contains(key); });
  std::ranges::sort(unknown);
  unknown.erase(std::unique(unknown.begin(), unknown.end()), unknown.end());
  absl::StatusOr<std::vector<uint32_t>> places = tracer_.Place(scene, unknown);
  if (!places.ok()) return places;
  for (size_t i = 0; i < unknown.size(); ++i) places_[unknown[i]] = (*places)[i];
  places->clear();
  for (const Key key : keys) places->push_back(places_[key]);
  return places;
}

void ProbeKeeper::Want(Client& client, std::vector<Key> keys) {
  float rank = 0;
  for (const Key key : keys) {
    Entry& entry = entries_[key];
    if (entry.clients == 0) entry.wanted_s = now_s_;
    entry.rank = ++entry.clients == 1 ? rank : std::min(entry.rank, rank);
    ++rank;
  }
  for (const Key key : *client.keys) {
    Entry& entry = entries_[key];
    if (--entry.clients == 0) entry.wanted_s = now_s_;
  }
  client.keys = std::make_shared<const std::vector<Key>>(std::move(keys));
}

// What has waited longest for its rank goes first, so that none starves while things move.
std::vector<Key> ProbeKeeper::FindDue(size_t most) {
  std::vector<std::pair<double, Key>> due;
  for (const auto& [key, entry] : entries_) {
    if (entry.clients == 0 || (entry.is_final && !IsOutdated(entry))) continue;
    const bool is_new = entry.traced_s == 0;
    const double waited_s = is_new ? kFar : now_s_ - entry.traced_s;
    const double pause_s = kFirstPauseS * std::exp2(static_cast<double>(entry.tries) - 1);
    if (!entry.is_due && waited_s < std::min(pause_s, kLongestPauseS)) continue;
    due.emplace_back(waited_s / (1 + entry.rank / kRankToHalveUrgency), key);
  }
  const auto end = due.begin() + static_cast<ptrdiff_t>(std::min(most, due.size()));
  std::ranges::partial_sort(due, end, std::greater());
  std::vector<Key> keys;
  for (auto own = due.begin(); own != end; ++own) keys.push_back(own->second);
  return keys;
}

absl::Status ProbeKeeper::Trace(std::span<const Key> keys, const ProbeTick& tick) {
  if (keys.empty()) return absl::OkStatus();
  const Clock::time_point start = Clock::now();
  const absl::StatusOr<std::vector<uint32_t>> places = PlacesOf(keys, tick.resting_scene);
  if (!places.ok()) return places.status();
  std::vector<ProbeTracer::Order> orders;
  for (size_t i = 0; i < keys.size(); ++i) {
    orders.push_back({keys[i], (*places)[i], entries_[keys[i]].published.get()});
  }
  const auto outcomes = tracer_.Trace(tick.scene, orders);
  if (!outcomes.ok()) return outcomes.status();
  for (const ProbeTracer::Outcome& outcome : *outcomes) {
    TakeIn(outcome, tick, entries_[outcome.probe.key]);
  }
  // A GPU takes nearly as long for one probe as for a few, so small batches only ever lower it.
  const double each_ms = MillisecondsSince(start) / static_cast<double>(keys.size());
  const bool was_full = static_cast<double>(keys.size()) * ms_per_probe_ > tick.budget_ms / 2;
  if (ms_per_probe_ == 0) ms_per_probe_ = each_ms;
  if (was_full || each_ms < ms_per_probe_) ms_per_probe_ = (ms_per_probe_ + each_ms) / 2;
  return absl::OkStatus();
}

void ProbeKeeper::TakeIn(const ProbeTracer::Outcome& outcome, const ProbeTick& tick, Entry& entry) {
  // Until the cells have been told of an edit, they look well lit.
  const bool is_informed = tick.checked_revision >= edit_revision_;
  const bool is_first_try = std::exchange(entry.is_due, !is_informed);
  if (tick.checked_revision > entry.revision || is_informed) ++entry.tries;
  if (tick.are_cells_calm && is_informed && !is_first_try) ++entry.calm_tries;
  entry.traced_s = now_s_;
  entry.revision = tick.checked_revision;
  entry.is_place_old = false;
  const bool is_early = entry.published != nullptr && entry.tries <= kEarlyTries;
  const bool is_good =
      outcome.share_not_good <= (is_early ? kEarlyShareNotGood : kFinalShareNotGood);
  entry.is_final = is_good || !tick.are_cells_traced || entry.tries >= kMostTries ||
                   entry.calm_tries >= kMostCalmTries;

  const float least_change =
      entry.is_final ? kFinalChange : (is_first_try ? kEditChange : kPassingChange);
  const bool publishes = entry.published != nullptr
                             ? ProbeChange(*entry.published, outcome.probe) > least_change
                             : entry.is_final || now_s_ >= entry.wanted_s + kHoldBackS;
  if (!publishes) return;
  entry.published = std::make_shared<const Probe>(outcome.probe);
  updates_.push_back({outcome.probe.key, entry.published});
}

void ProbeKeeper::DropSpare() {
  std::vector<std::pair<double, Key>> spare;
  std::vector<Key> dropped;
  for (const auto& [key, entry] : entries_) {
    if (entry.clients > 0) continue;
    const bool is_worthless = entry.published == nullptr ||
                              (IsOutdated(entry) && now_s_ >= entry.wanted_s + kOutdatedLifeS);
    if (is_worthless) {
      dropped.push_back(key);
    } else {
      spare.emplace_back(entry.wanted_s, key);
    }
  }
  if (spare.size() > kMostSpareProbes) {
    std::ranges::nth_element(spare, spare.begin() + kMostSpareProbes, std::greater());
    for (const auto& [wanted_s, key] : std::span(spare).subspan(kMostSpareProbes)) {
      dropped.push_back(key);
    }
  }
  std::ranges::sort(dropped);
  for (const Key key : dropped) {
    if (entries_.extract(key).mapped().published != nullptr) updates_.push_back({key, nullptr});
  }
}

void ProbeKeeper::Report(TickResult& result) {
  result.probes = std::exchange(updates_, {});
  for (ClientProgress& progress : result.clients) {
    const auto client = clients_.find(progress.client);
    if (client == clients_.end()) continue;
    progress.probes = client->second.keys;
    progress.settled &= !client->second.must_choose;
    for (const Key key : *progress.probes) {
      const Entry& entry = entries_.at(key);
      progress.settled &= entry.is_final && !entry.is_place_old;
      if (entry.published == nullptr || entry.revision >= edit_revision_) continue;
      progress.lit_revision = std::min(progress.lit_revision, entry.revision);
    }
    result.settled &= progress.settled && progress.lit_revision >= result.lit_revision;
  }
}

}  // namespace remora
