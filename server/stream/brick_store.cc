#include "server/stream/brick_store.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdlib>

namespace remora {
namespace {

// A version keeps its encodings from this many bases. More cost memory; with fewer, clients that
// lag by different amounts stop sharing the work.
constexpr size_t kMaxEncodings = 6;

// The relative change of one step of quantised luminance. A step of chroma counts as half.
constexpr double kChangePerStep = 0.011;
// In motion, a change that brings no more confidence counts this many times. Waiting would save few
// of its bytes, as the world has already held it back until it showed. Smaller, light trails what
// moves; larger, such changes push ahead of missing bricks.
constexpr double kWeightOfMotion = 6;

// While nothing moves, a new cell changes the light by about this much, as its neighbours or its
// parent stood in for it. Larger sends a brick again for each few cells that it gains; smaller
// leaves edges blurred for longer.
constexpr double kChangeOfNewCell = 0.3;
// The same for a cell whose flag kRemoraFiner changes. Larger sends a brick again for each few
// flags; smaller leaves the detail that a client holds unread.
constexpr double kChangeOfFlag = 0.05;

// A tint's numbers count as steps of luminance, and one that is missing is all zero.
BrickChange AddTintChange(BrickChange total, const Brick& before, const Brick& after,
                          bool in_motion) {
  for (const QuantizedCell& cell : after.cells) {
    const QuantizedCell* old = before.Find(cell.slot);
    int steps = 0;
    for (size_t i = 0; i < cell.light.size(); ++i) {
      steps = std::max(steps, std::abs(cell.light[i] - (old != nullptr ? old->light[i] : 0)));
    }
    (in_motion ? total.news : total.refinement) +=
        steps * kChangePerStep / static_cast<double>(after.cells.size());
  }
  return total;
}

// Any other cell that came, went or has other walls counts as wholly changed.
BrickChange AddChange(BrickChange total, const Brick& before, const Brick& after, bool in_motion) {
  if (IsTintBrick(after.id)) return AddTintChange(total, before, after, in_motion);
  const auto cells = static_cast<double>(std::max(before.cells.size(), after.cells.size()));
  size_t kept = 0;
  auto old = before.cells.begin();
  for (const QuantizedCell& cell : after.cells) {
    while (old != before.cells.end() && old->slot < cell.slot) ++old;
    if (old == before.cells.end() || old->slot != cell.slot) {
      if (in_motion) {
        total.news += 1 / cells;
      } else {
        total.refinement += kChangeOfNewCell / cells;
      }
      continue;
    }
    ++kept;
    if (((cell.flags ^ old->flags) & kRemoraFiner) != 0) total.flags += kChangeOfFlag / cells;
    const auto steps = [&](int i) { return std::abs(cell.light[i] - old->light[i]); };
    const double change = std::max({steps(0), steps(4) / 2, steps(5) / 2}) * kChangePerStep;
    if (old->walls != cell.walls) {
      total.news += 1 / cells;
    } else if ((cell.flags & kRemoraConfidenceMask) > (old->flags & kRemoraConfidenceMask)) {
      total.refinement += std::min(change, 1.0) / cells;
    } else {
      total.news += std::min(change * (in_motion ? kWeightOfMotion : 1), 1.0) / cells;
    }
  }
  total.news += static_cast<double>(before.cells.size() - kept) / cells;
  return total;
}

}  // namespace

BrickVersion::BrickVersion(Brick brick, BrickChange total_change, uint64_t tick_time_us)
    : brick_(std::move(brick)),
      finer_octants_(brick_.FinerOctants()),
      hash_(brick_.Hash()),
      hash_without_finer_(finer_octants_ != 0 ? brick_.WithoutFiner().Hash() : hash_),
      cells_(brick_.cells.size()),
      total_change_(total_change),
      tick_time_us_(tick_time_us) {}

BrickVersion::BrickVersion(BrickId id, uint64_t hash, uint32_t cells)
    : brick_{id, {}}, hash_(hash), hash_without_finer_(hash), cells_(cells) {}

BrickVersion::Encoded BrickVersion::EncodeFrom(const BrickVersion* base, BrickFormat format) const {
  const bool whole = base == nullptr || !base->known();
  const uint64_t base_hash = whole ? 0 : base->hash(format);
  const std::lock_guard lock(mutex_);
  for (const Encoding& encoding : encodings_) {
    if (encoding.base_hash == base_hash && encoding.format == format) return {encoding.brick};
  }
  if (encodings_.size() == kMaxEncodings) encodings_.erase(encodings_.begin());
  encodings_.push_back({base_hash, format,
                        std::make_shared<const EncodedBrick>(
                            EncodeBrick(format, brick_, whole ? nullptr : &base->brick_))});
  return {encodings_.back().brick, true};
}

void BrickVersion::FreeEncodings() const {
  const std::lock_guard lock(mutex_);
  encodings_.clear();
  encodings_.shrink_to_fit();
}

bool BrickStore::Shard::Put(Brick brick, uint64_t tick_time_us, bool in_motion) {
  const BrickId id = brick.id;
  const auto place = bricks.find(id);
  const BrickVersionPtr old = place == bricks.end() ? nullptr : place->second;
  if (old ? old->brick() == brick : brick.cells.empty()) return false;

  ++generation;
  stamps[StampOf(id)] += 2;
  const bool is_listed = !old || old->finer_octants() != brick.FinerOctants();
  cell_count += brick.cells.size() - (old ? old->cells() : 0);
  if (old) old->FreeEncodings();
  if (brick.cells.empty()) {
    bricks.erase(id);
    std::erase(regions[RegionOf(id)], id);
    if (regions[RegionOf(id)].empty()) regions.erase(RegionOf(id));
  } else {
    const BrickChange total_change =
        old ? AddChange(old->total_change(), old->brick(), brick, in_motion) : BrickChange();
    brick.cells.shrink_to_fit();
    bricks[id] = std::make_shared<const BrickVersion>(std::move(brick), total_change, tick_time_us);
    if (!old) regions[RegionOf(id)].push_back(id);
  }
  brick_count = bricks.size();
  return is_listed;
}

std::vector<BrickId> BrickStore::Apply(std::span<const std::vector<KeyedCell>> lists,
                                       uint64_t tick_time_us, bool in_motion) {
  std::array<std::vector<std::pair<BrickId, const KeyedCell*>>, kShards> changes;
  for (const std::vector<KeyedCell>& list : lists) {
    for (const KeyedCell& change : list) {
      const BrickId id = BrickOf(change.key);
      changes[ShardOf(RegionOf(id))].emplace_back(id, &change);
    }
  }

  std::array<std::vector<BrickId>, kShards> created;
  tbb::parallel_for(size_t{0}, kShards, [&](size_t shard) {
    absl::flat_hash_map<BrickId, Brick> edited;
    for (const auto& [id, change] : changes[shard]) {
      const auto [brick, is_new] = edited.try_emplace(id);
      if (is_new) {
        const BrickVersionPtr* old = Find(id);
        brick->second = old != nullptr ? (*old)->brick() : Brick{id, {}};
      }
      brick->second.Apply(*change);
    }
    for (auto& [id, brick] : edited) {
      if (shards_[shard].Put(std::move(brick), tick_time_us, in_motion))
        created[shard].push_back(id);
    }
  });

  std::vector<BrickId> all;
  for (const std::vector<BrickId>& ids : created) all.insert(all.end(), ids.begin(), ids.end());
  return all;
}

void BrickStore::Put(Brick brick) {
  Shard& shard = shards_[ShardOf(RegionOf(brick.id))];
  shard.Put(std::move(brick));
}

std::span<const BrickId> BrickStore::InRegion(RegionId region) const {
  const Shard& shard = shards_[ShardOf(region)];
  const auto place = shard.regions.find(region);
  if (place == shard.regions.end()) return {};
  return place->second;
}

std::vector<RegionId> BrickStore::Regions() const {
  std::vector<RegionId> regions;
  for (const Shard& shard : shards_) {
    for (const auto& [region, bricks] : shard.regions) regions.push_back(region);
  }
  return regions;
}

std::vector<BrickVersionPtr> BrickStore::Snapshot() const {
  std::vector<BrickVersionPtr> versions;
  versions.reserve(brick_count());
  for (const Shard& shard : shards_) {
    for (const auto& [id, version] : shard.bricks) versions.push_back(version);
  }
  return versions;
}

uint64_t BrickStore::Sum(uint64_t Shard::*count) const {
  uint64_t sum = 0;
  for (const Shard& shard : shards_) sum += shard.*count;
  return sum;
}

}  // namespace remora
