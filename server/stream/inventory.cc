#include "server/stream/inventory.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// A stale brick's priority grows with its age, and it is sent from 1 on. Shorter waits cost bytes,
// as each cell is then sent at every step from noisy to settled; longer ones show old light.

// A change of 10% in view waits this long for others to join it, and one of 3% ten times as long.
constexpr float kWaitForTenPerCentMs = 70;
// However small, a change waits no longer than this, or this many times as long if it is not
// wanted.
constexpr float kLongestWaitMs = 3000;
constexpr float kUnwantedWaitFactor = 4;
// Missing bricks behind a view, and beyond this remoteness, wait this long while their parents
// stand in.
constexpr float kFinestRemoteness = 0.5f;
constexpr float kWaitBehindMs = 800;
// A brick went stale on average half a message interval before it was found so.
constexpr float kUnseenAgeMs = 15;
// The relative change that is assumed of a brick whose old cells the server does not know.
constexpr double kUnknownChange = 0.25;

// Any other missing brick is due at once, with one of these priorities over its remoteness. Lower,
// changes to bricks that the client has push ahead of holes; higher, a walker's changes starve.
constexpr float kMissPriorityAhead = 50;
constexpr float kMissPriorityBehind = 15;
// Added to the remoteness. Smaller, the nearest bricks outrank all else; larger, order is lost.
constexpr float kMissRemotenessBias = 0.1f;
// A miss gains its first priority again in this time. Longer, far bricks starve on a slow link;
// shorter, misses go by age and not by distance.
constexpr float kMissAgingMs = 200;

// How much of the picture a brick is likely to be, against one in plain view. Larger weights spend
// bytes on what nobody sees; smaller ones leave old light for when the player turns.
constexpr float kUnwantedWeight = 0.01f;
constexpr float kBehindWeight = 0.1f;
// Within this remoteness the next finer level is read instead, if there is one.
constexpr float kCoveredRemoteness = 0.25f;
constexpr float kCoveredWeight = 0.4f;

// In a full table, a held brick's remoteness is scaled by this. Nearer to 1, two bricks keep taking
// each other's place; lower, far bricks keep out near ones.
constexpr float kHysteresis = 0.9f;

float ScreenWeight(BrickId id, float remoteness, const Demand& demand) {
  if (remoteness > 1) return kUnwantedWeight;
  const bool covered = remoteness < kCoveredRemoteness && BrickLevel(id) > 0;
  return (demand.IsAhead(id) ? 1.0f : kBehindWeight) * (covered ? kCoveredWeight : 1.0f);
}

float Priority(const StaleBrick& brick, float remoteness, const Demand& demand) {
  const BrickVersion& present = **brick.present;
  const auto age_ms = static_cast<float>(brick.age_ms);
  if (brick.held == nullptr) {
    const bool is_ahead = demand.IsAhead(present.brick().id);
    if (!is_ahead && remoteness > kFinestRemoteness) return age_ms / kWaitBehindMs;
    // A miss is worse than any error. The near and the coarse, which others fall back on, go first.
    const float priority = is_ahead ? kMissPriorityAhead : kMissPriorityBehind;
    return (1 + priority / (kMissRemotenessBias + remoteness)) * (1 + age_ms / kMissAgingMs);
  }
  const auto change = static_cast<float>(
      brick.held->known()
          ? std::min(std::abs(present.total_change() - brick.held->total_change()), 1.0)
          : kUnknownChange);
  // The squared error on the screen, in units of that of a 10% change in plain view.
  const float error = 100 * change * change * ScreenWeight(present.brick().id, remoteness, demand);
  const float longest_wait_ms = kLongestWaitMs * (brick.wanted ? 1 : kUnwantedWaitFactor);
  return (age_ms + kUnseenAgeMs) * (error / kWaitForTenPerCentMs + 1 / longest_wait_ms);
}

}  // namespace

void Inventory::AddHeld(const BrickStore& store, std::span<const ListedBrick> held) {
  for (const auto& [id, hash, cells] : held) {
    const BrickVersionPtr* present = store.Find(id);
    const bool equal = present != nullptr && (*present)->hash() == hash;
    entries_[id] = {equal ? *present : std::make_shared<const BrickVersion>(id, hash, cells),
                    std::numeric_limits<float>::infinity()};
  }
}

void Inventory::Offer(const BrickStore& store, std::span<const ListedBrick> offers) {
  for (const ListedBrick& offer : offers) {
    const BrickVersionPtr* present = store.Find(offer.id);
    if (present == nullptr || (*present)->hash() != offer.hash) continue;
    if (offers_.size() >= kMaxListedBricks) offers_.clear();
    offers_[offer.id] = offer.hash;
  }
}

bool Inventory::TakeOffer(const BrickVersion& version) {
  const auto offer = offers_.extract(version.brick().id);
  return !offer.empty() && offer.mapped() == version.hash();
}

void Inventory::Search(const BrickStore& store, const Demand& demand) {
  for (auto& [id, entry] : entries_) entry.remoteness = demand.Remoteness(id);
  absl::erase_if(entries_, [](const auto& e) { return !e.second.held && e.second.remoteness > 1; });
  for (const RegionId region : demand.Regions(1)) Consider(store.InRegion(region), demand);
}

void Inventory::Consider(std::span<const BrickId> ids, const Demand& demand) {
  for (const BrickId id : ids) {
    if (entries_.contains(id)) continue;
    const float remoteness = demand.Remoteness(id);
    if (remoteness <= 1) entries_[id].remoteness = remoteness;
  }
}

InventoryDiff Inventory::Compare(const BrickStore& store, const Demand& demand,
                                 const CompareOptions& options) {
  InventoryDiff diff;
  uint64_t table_cost = 0;
  size_t old_cells = 0;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto place = next++;
    auto& [id, entry] = *place;
    const BrickVersionPtr* present = store.Find(id);
    if (present == nullptr) {
      if (entry.held && !entry.held->known() && options.keep_unknown) {
        diff.kept_unknown = true;
        table_cost += TableCost(entry.held->cells());
        continue;
      }
      if (entry.held) diff.withdrawn.push_back(id);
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
    StaleBrick& brick = diff.stale.emplace_back();
    brick = {present, entry.held.get(), 0, (options.now_ms | 1) - entry.stale_since_ms,
             entry.remoteness <= 1};
    brick.priority = Priority(brick, entry.remoteness, demand);
  }
  if (table_cost > options.table_cells) FitTable(store, options.table_cells, diff);
  if (old_cells > options.old_version_cells) {
    DropBases(store, options.old_version_cells);
    for (StaleBrick& brick : diff.stale) {
      brick.held = entries_.at((*brick.present)->brick().id).held.get();
    }
  }
  return diff;
}

void Inventory::FitTable(const BrickStore& store, uint32_t table_cells, InventoryDiff& diff) {
  std::vector<RankedBrick> ranking;
  ranking.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) {
    const BrickVersionPtr* present = store.Find(id);
    const uint32_t cells = std::max(present != nullptr ? (*present)->cells() : 0,
                                    entry.held ? entry.held->cells() : 0);
    const bool resident = entry.held && entry.remoteness <= 1;
    ranking.push_back({id, entry.remoteness * (resident ? kHysteresis : 1), cells});
  }
  absl::flat_hash_set<BrickId> left_out;
  for (size_t i = RankForTable(ranking, table_cells); i < ranking.size(); ++i) {
    const BrickId id = ranking[i].id;
    left_out.insert(id);
    Entry& entry = entries_.at(id);
    if (entry.held) diff.withdrawn.push_back(id);
    // A wanted one stays on the record, for when there is room.
    entry = {nullptr, entry.remoteness};
    if (entry.remoteness > 1) entries_.erase(id);
  }
  std::erase_if(diff.stale, [&](const StaleBrick& brick) {
    return left_out.contains((*brick.present)->brick().id);
  });
}

void Inventory::DropBases(const BrickStore& store, size_t old_version_cells) {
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

void Inventory::Sent(const BrickVersionPtr& version) {
  Entry& entry = entries_.at(version->brick().id);
  entry.held = version;
  entry.stale_since_ms = 0;
}

}  // namespace remora
