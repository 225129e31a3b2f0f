#include "server/stream/inventory.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace remora {
namespace {

// The relative change that is assumed of a brick whose old cells the server does not know. Larger
// puts a returning client's bricks ahead of those that it lacks; smaller leaves them wrong longer.
constexpr float kUnknownChange = 0.25f;

// In a full table, a held brick's remoteness is scaled by this. Nearer to 1, two bricks keep taking
// each other's place; lower, far bricks keep out near ones.
constexpr float kHysteresis = 0.9f;

}  // namespace

void Inventory::AddHeld(const BrickStore& store, std::span<const ListedBrick> held) {
  for (const auto& [id, hash, cells] : held) {
    if (!Carries(format_, id)) continue;
    const BrickVersionPtr* present = store.Find(id);
    const bool equal = present != nullptr && (*present)->hash(format_) == hash;
    entries_[id] = {equal ? *present : std::make_shared<const BrickVersion>(id, hash, cells),
                    {.remoteness = std::numeric_limits<float>::infinity()}};
  }
}

void Inventory::Offer(const BrickStore& store, std::span<const ListedBrick> offers) {
  for (const ListedBrick& offer : offers) {
    const BrickVersionPtr* present = store.Find(offer.id);
    if (present == nullptr || (*present)->hash(format_) != offer.hash) continue;
    if (offers_.size() >= kMaxListedBricks) offers_.clear();
    offers_[offer.id] = offer.hash;
  }
}

bool Inventory::TakeOffer(const BrickVersion& version) {
  const auto offer = offers_.extract(version.brick().id);
  return !offer.empty() && offer.mapped() == version.hash(format_);
}

bool Inventory::WantsDetail(const Demand& demand) const {
  return format_ != BrickFormat::kPlanes && demand.WantsDetail();
}

size_t Inventory::Search(const BrickStore& store, const Demand& demand) {
  for (auto& [id, entry] : entries_) entry.need = NeedOf(id, demand.Remoteness(id), demand);
  // Many views of a high resolution reach millions of regions, nearly all of them empty.
  const bool reaches_far = demand.RegionsToSearch() > static_cast<double>(store.brick_count());
  size_t bricks = entries_.size();
  for (const RegionId region : reaches_far ? store.Regions() : demand.Regions(1)) {
    const std::span<const BrickId> ids = store.InRegion(region);
    for (const BrickId id : ids) AddIfNear(id, demand);
    bricks += ids.size();
  }
  const size_t distances = bricks * demand.eyes();
  if (!WantsDetail(demand)) return distances;
  std::vector<BrickId> parents;
  for (const auto& [id, entry] : entries_) {
    const BrickVersionPtr* present = entry.wanted() ? store.Find(id) : nullptr;
    if (present != nullptr && (*present)->finer_octants() != 0) parents.push_back(id);
  }
  for (const BrickId id : parents) FollowFiner(store, id, demand);
  return distances;
}

void Inventory::Reconsider(const BrickStore& store, std::vector<BrickId> ids,
                           const Demand& demand) {
  std::erase_if(ids, [&](BrickId id) {
    const auto known = entries_.find(id);
    if (known == entries_.end()) return store.Find(id) == nullptr;
    known->second.need = NeedOf(id, demand.Remoteness(id), demand);
    return false;
  });
  Consider(store, ids, demand);
}

void Inventory::Consider(const BrickStore& store, std::span<const BrickId> ids,
                         const Demand& demand) {
  const bool wants_detail = WantsDetail(demand);
  for (const BrickId id : ids) {
    AddIfNear(id, demand);
    if (!wants_detail || !(entries_.contains(id) || demand.ReadsDetail(id))) continue;
    if (const std::optional<BrickId> parent = ParentBrick(id)) FollowFiner(store, *parent, demand);
    FollowFiner(store, id, demand);
  }
}

void Inventory::AddIfNear(BrickId id, const Demand& demand) {
  if (entries_.contains(id) || !Carries(format_, id)) return;
  const float remoteness = demand.Remoteness(id);
  if (remoteness <= 1) entries_[id].need = NeedOf(id, remoteness, demand);
}

void Inventory::FollowFiner(const BrickStore& store, BrickId id, const Demand& demand) {
  const auto parent = entries_.find(id);
  const BrickVersionPtr* present =
      parent != entries_.end() && parent->second.wanted() ? store.Find(id) : nullptr;
  const uint32_t octants = present != nullptr ? (*present)->finer_octants() : 0;
  for (int octant = 0; octant < 8; ++octant) {
    const std::optional<BrickId> child = ChildBrick(id, octant);
    if (!child) continue;
    const bool is_detail = (octants >> octant & 1) != 0 && store.Find(*child) != nullptr &&
                           demand.Remoteness(*child) > 1 && demand.ReadsDetail(*child);
    const auto known = entries_.find(*child);
    if (is_detail == (known != entries_.end() && known->second.need.is_detail)) continue;
    entries_[*child].need = NeedOf(*child, demand.Remoteness(*child), demand, is_detail);
    FollowFiner(store, *child, demand);
  }
}

InventoryDiff Inventory::Compare(const BrickStore& store, const CompareOptions& options) {
  InventoryDiff diff;
  const uint64_t table_cost = RefreshAll(store, options, diff);
  if (table_cost > options.table_cells) FitTable(options.table_cells, diff);
  for (const auto& [id, entry] : entries_) {
    if (entry.stale_since_ms == 0 || entry.is_left_out) continue;
    const uint32_t age_ms = (options.now_ms | 1) - entry.stale_since_ms;
    diff.stale.push_back({id,
                          entry.held
                              ? PriorityOfChange(entry.need, entry.staleness, age_ms, options.pace)
                              : PriorityOfMiss(entry.need, age_ms),
                          age_ms, entry.wanted(), entry.need.is_detail && !entry.held});
  }
  return diff;
}

uint64_t Inventory::RefreshAll(const BrickStore& store, const CompareOptions& options,
                               InventoryDiff& diff) {
  uint64_t table_cost = 0;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto place = next++;
    auto& [id, entry] = *place;
    if (!entry.held && !entry.wanted()) {
      entries_.erase(place);
      continue;
    }
    if (const uint32_t stamp = store.Stamp(id); stamp != entry.stamp) {
      if (const BrickVersionPtr* present = store.Find(id)) {
        Refresh(entry, *present, options.now_ms);
        entry.stamp = stamp;
      } else if (entry.held && !entry.held->known() && options.keep_unknown) {
        diff.kept_unknown = true;
        entry.table_cost = TableCost(entry.held->cells());
        entry.stale_since_ms = 0;
      } else {
        if (entry.held) diff.withdrawn.push_back(id);
        entries_.erase(place);
        continue;
      }
    }
    table_cost += entry.table_cost;
    // One that the table had no room for waits only from now on.
    if (std::exchange(entry.is_left_out, false) && entry.stale_since_ms != 0) {
      entry.stale_since_ms = options.now_ms | 1;
    }
  }
  return table_cost;
}

void Inventory::Refresh(Entry& entry, const BrickVersionPtr& present, uint32_t now_ms) const {
  const BrickVersion* held = entry.held.get();
  entry.table_cost = TableCost(std::max(present->cells(), held != nullptr ? held->cells() : 0));
  if (held != nullptr && held->hash(format_) == present->hash(format_)) {
    entry.held = present;
    entry.stale_since_ms = 0;
    return;
  }
  if (entry.stale_since_ms == 0) entry.stale_since_ms = now_ms | 1;
  entry.staleness = {kUnknownChange};
  if (held == nullptr || !held->known()) return;
  const BrickChange& from = held->total_change();
  const BrickChange& to = present->total_change();
  const double flags = format_ == BrickFormat::kPlanes ? 0 : std::abs(to.flags - from.flags);
  entry.staleness = {static_cast<float>(std::abs(to.news - from.news)),
                     static_cast<float>(std::abs(to.refinement - from.refinement) + flags)};
}

void Inventory::FitTable(uint32_t table_cells, InventoryDiff& diff) {
  const auto rank = [](BrickId id, const Entry& entry) {
    const float scale = entry.held && entry.wanted() ? kHysteresis : 1;
    // Detail stays beyond 1, and so behind all that is wanted otherwise.
    const float remoteness =
        entry.need.is_detail ? 1 + entry.need.remoteness * scale : entry.need.remoteness * scale;
    return RankedBrick{id, remoteness, entry.table_cost, entry.need.is_detail};
  };
  std::vector<RankedBrick> ranking;
  ranking.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) ranking.push_back(rank(id, entry));
  const size_t kept = SelectForTable(ranking, table_cells);
  if (kept == ranking.size()) return;
  for (auto& [id, entry] : entries_) {
    if (IsKeptBefore(rank(id, entry), ranking[kept])) continue;
    if (entry.held) {
      diff.withdrawn.push_back(id);
      entry = {nullptr, entry.need};
    }
    // A wanted one stays on the record, for when there is room.
    entry.is_left_out = true;
  }
}

void Inventory::DropBases(const BrickStore& store, size_t old_version_cells) {
  size_t old_cells = 0;
  for (const bool wanted : {true, false}) {
    for (auto& [id, entry] : entries_) {
      if (!entry.held || entry.wanted() != wanted) continue;
      const bool is_old = entry.stale_since_ms != 0 || entry.stamp != store.Stamp(id);
      if (!is_old || !entry.held->known()) continue;
      const BrickVersionPtr* present = store.Find(id);
      if (present != nullptr && *present == entry.held) continue;
      // Clients that hold the same version share its cost.
      old_cells += entry.held->cells() / entry.held.use_count();
      if (old_cells <= old_version_cells) continue;
      entry.held =
          std::make_shared<const BrickVersion>(id, entry.held->hash(format_), entry.held->cells());
    }
  }
}

BrickVersionPtr Inventory::Send(const BrickVersionPtr& version) {
  Entry& entry = entries_.at(version->brick().id);
  entry.stale_since_ms = 0;
  entry.table_cost = TableCost(version->cells());
  return std::exchange(entry.held, version);
}

}  // namespace remora
