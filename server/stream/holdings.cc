#include "server/stream/holdings.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// A change of 10% in view waits this long for others to join it, and one of 3% ten times as long.
// Without that, each cell would be sent at every step on its way from noisy to settled.
constexpr float kWaitForTenPerCentMs = 70;
// However small, a change waits no longer than this, and four times as long if it is not wanted.
constexpr float kLongestWaitMs = 3000;
// The finest bricks behind a view wait this long, while their parents stand in.
constexpr float kWaitBehindMs = 800;

// A held brick counts as nearer than it is, so that two can't keep taking each other's place.
constexpr float kIncumbency = 0.9f;

// How much of the picture a brick is likely to be.
float Prominence(BrickId id, float remoteness, const Demand& demand) {
  if (remoteness > 1) return 0.01f;
  // Well within a level's reach the next finer one is read, unless there is none.
  const bool covered = remoteness < 0.25f && BrickLevel(id) > 0;
  return (demand.IsAhead(id) ? 1.0f : 0.1f) * (covered ? 0.4f : 1.0f);
}

float Urgency(const StaleBrick& brick, float remoteness, const Demand& demand) {
  const BrickVersion& present = **brick.present;
  const float prominence = Prominence(present.brick().id, remoteness, demand);
  const auto age_ms = static_cast<float>(brick.age_ms);
  if (brick.held == nullptr) {
    const bool is_ahead = demand.IsAhead(present.brick().id);
    if (!is_ahead && remoteness > 0.5f) return age_ms / kWaitBehindMs;
    // A miss is worse than any error. The near and the coarse, which others fall back on, go first.
    return (1 + (is_ahead ? 50.0f : 15.0f) / (0.1f + remoteness)) * (1 + age_ms / 200);
  }
  const auto change = static_cast<float>(
      brick.held->known() ? std::min(std::abs(present.drift() - brick.held->drift()), 1.0) : 0.25);
  // It went stale some time before it was found so.
  return (age_ms + 15) * (100 * change * change * prominence / kWaitForTenPerCentMs +
                          (brick.wanted ? 1.0f : 0.25f) / kLongestWaitMs);
}

}  // namespace

void Holdings::Claim(const BrickStore& store, std::span<const BrickClaim> claims) {
  for (const auto& [id, hash, cells] : claims) {
    const BrickVersionPtr* present = store.Find(id);
    const bool equal = present != nullptr && (*present)->hash() == hash;
    entries_[id] = {equal ? *present : std::make_shared<const BrickVersion>(id, hash, cells),
                    std::numeric_limits<float>::infinity()};
  }
}

void Holdings::Offer(const BrickStore& store, std::span<const BrickClaim> offers) {
  for (const BrickClaim& offer : offers) {
    const BrickVersionPtr* present = store.Find(offer.id);
    if (present == nullptr || (*present)->hash() != offer.hash) continue;
    if (offers_.size() >= kMaxListedBricks) offers_.clear();
    offers_[offer.id] = offer.hash;
  }
}

bool Holdings::TakeOffer(const BrickVersion& version) {
  const auto offer = offers_.extract(version.brick().id);
  return !offer.empty() && offer.mapped() == version.hash();
}

void Holdings::Search(const BrickStore& store, const Demand& demand) {
  for (auto& [id, entry] : entries_) entry.remoteness = demand.Remoteness(id);
  absl::erase_if(entries_, [](const auto& e) { return !e.second.held && e.second.remoteness > 1; });
  for (const RegionId region : demand.Regions(1)) Consider(store.InRegion(region), demand);
}

void Holdings::Consider(std::span<const BrickId> ids, const Demand& demand) {
  for (const BrickId id : ids) {
    if (entries_.contains(id)) continue;
    const float remoteness = demand.Remoteness(id);
    if (remoteness <= 1) entries_[id].remoteness = remoteness;
  }
}

Shortfall Holdings::Compare(const BrickStore& store, const Demand& demand,
                            const CompareOptions& options) {
  Shortfall shortfall;
  uint64_t table_cost = 0;
  size_t old_cells = 0;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto place = next++;
    auto& [id, entry] = *place;
    const BrickVersionPtr* present = store.Find(id);
    if (present == nullptr) {
      if (entry.held && !entry.held->known() && options.spare_claims) {
        shortfall.spared = true;
        table_cost += TableCost(entry.held->cells());
        continue;
      }
      if (entry.held) shortfall.withdrawn.push_back(id);
      entries_.erase(place);
      continue;
    }
    if (entry.held && entry.held != *present && entry.held->hash() == (*present)->hash()) {
      entry.held = *present;
    }
    table_cost += TableCost(std::max((*present)->cells(), entry.held ? entry.held->cells() : 0));
    if (entry.held == *present) {
      entry.stale_since_ms = 0;
      continue;
    }
    if (entry.held && entry.held->known())
      old_cells += entry.held->cells() / entry.held.use_count();
    if (entry.stale_since_ms == 0) entry.stale_since_ms = options.now_ms | 1;
    StaleBrick& brick = shortfall.stale.emplace_back();
    brick = {present, entry.held.get(), 0, (options.now_ms | 1) - entry.stale_since_ms,
             entry.remoteness <= 1};
    brick.urgency = Urgency(brick, entry.remoteness, demand);
  }
  if (table_cost > options.table_cells) FitTable(store, options.table_cells, shortfall);
  if (old_cells > options.old_version_cells) {
    Shed(store, options.old_version_cells);
    for (StaleBrick& brick : shortfall.stale) {
      brick.held = entries_.at((*brick.present)->brick().id).held.get();
    }
  }
  return shortfall;
}

void Holdings::FitTable(const BrickStore& store, uint32_t table_cells, Shortfall& shortfall) {
  std::vector<RankedBrick> ranking;
  ranking.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) {
    const BrickVersionPtr* present = store.Find(id);
    const uint32_t cells = std::max(present != nullptr ? (*present)->cells() : 0,
                                    entry.held ? entry.held->cells() : 0);
    const bool incumbent = entry.held && entry.remoteness <= 1;
    ranking.push_back({id, entry.remoteness * (incumbent ? kIncumbency : 1), cells});
  }
  absl::flat_hash_set<BrickId> left_out;
  for (size_t i = RankForTable(ranking, table_cells); i < ranking.size(); ++i) {
    const BrickId id = ranking[i].id;
    left_out.insert(id);
    Entry& entry = entries_.at(id);
    if (entry.held) shortfall.withdrawn.push_back(id);
    // A wanted one stays on the record, for when there is room.
    entry = {nullptr, entry.remoteness};
    if (entry.remoteness > 1) entries_.erase(id);
  }
  std::erase_if(shortfall.stale, [&](const StaleBrick& brick) {
    return left_out.contains((*brick.present)->brick().id);
  });
}

void Holdings::Shed(const BrickStore& store, size_t old_version_cells) {
  size_t old_cells = 0;
  for (const bool wanted : {true, false}) {
    for (auto& [id, entry] : entries_) {
      if (!entry.held || !entry.held->known() || (entry.remoteness <= 1) != wanted) continue;
      const BrickVersionPtr* present = store.Find(id);
      if (present != nullptr && *present == entry.held) continue;
      // Clients that hold the same version share its cost.
      old_cells += entry.held->cells() / entry.held.use_count();
      if (old_cells <= old_version_cells) continue;
      entry.held =
          std::make_shared<const BrickVersion>(id, entry.held->hash(), entry.held->cells());
    }
  }
}

void Holdings::Sent(const BrickVersionPtr& version) {
  Entry& entry = entries_.at(version->brick().id);
  entry.held = version;
  entry.stale_since_ms = 0;
}

}  // namespace remora
