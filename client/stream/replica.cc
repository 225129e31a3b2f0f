#include "client/stream/replica.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/codec/wire.h"
#include "shaders/filter.h"

namespace remora {
namespace {

// The queue of changes starts afresh once it exceeds the table by one part in this many. A smaller
// divisor lets a stalled mirror cost more memory; a larger one has a slow mirror start over often.
constexpr uint32_t kBacklogDivisor = 4;

absl::StatusOr<std::vector<Brick>> ReadOffered(std::span<const BrickId> ids,
                                               const BakedFile* file) {
  std::vector<Brick> bricks;
  size_t cells = 0;
  while (bricks.size() < ids.size()) {
    const size_t before = bricks.size();
    absl::StatusOr<std::vector<Brick>> page = std::vector<Brick>();
    if (file != nullptr) page = file->read(RegionOf(ids[before]));
    if (!page.ok()) return page.status();
    for (Brick& brick : *page) {
      if (bricks.size() == ids.size() || brick.id != ids[bricks.size()]) continue;
      cells += brick.cells.size();
      bricks.push_back(std::move(brick));
    }
    if (bricks.size() == before || cells > kMaxMessageCells) {
      return absl::DataLossError("the server named bricks that were not offered, or too many");
    }
  }
  return bricks;
}

}  // namespace

const Brick* Replica::Find(BrickId id) const {
  const auto place = bricks_.find(id);
  return place == bricks_.end() ? nullptr : &place->second;
}

void Replica::SetLattice(const Lattice& lattice) {
  if (lattice_ == lattice) return;
  Clear();
  {
    const std::lock_guard lock(mutex_);
    lattice_ = lattice;
  }
  if (mirrored_) RedeliverAll();
}

void Replica::Clear() {
  decltype(bricks_) forgotten;  // Freed after the lock is.
  cell_count_ = 0;
  const std::lock_guard lock(mutex_);
  forgotten.swap(bricks_);
}

void Replica::Put(Brick brick) {
  std::span<const QuantizedCell> before;
  if (const Brick* old = Find(brick.id)) before = old->cells;
  totals_.cells_received += QueueDifference(brick.id, before, brick.cells);
  cell_count_ += brick.cells.size() - before.size();
  const std::lock_guard lock(mutex_);
  std::swap(bricks_[brick.id], brick);
}

void Replica::Remove(BrickId id) {
  const Brick* old = Find(id);
  if (old == nullptr) return;
  QueueDifference(id, old->cells, {});
  cell_count_ -= old->cells.size();
  {
    const std::lock_guard lock(mutex_);
    bricks_.erase(id);
  }
  // Withdrawals would pile up for a mirror that has stopped taking them.
  if (mirrored_ && changes_.size() > table_cells_ + table_cells_ / kBacklogDivisor) RedeliverAll();
}

size_t Replica::QueueDifference(BrickId id, std::span<const QuantizedCell> before,
                                std::span<const QuantizedCell> after) {
  std::vector<KeyedCell> changes;
  size_t count = 0;
  auto old = before.begin();
  const auto withdraw_until = [&](int slot) {
    for (; old != before.end() && old->slot < slot; ++old, ++count) {
      if (mirrored_) changes.push_back({KeyOf(id, old->slot), RemoraNoCell()});
    }
  };
  for (const QuantizedCell& cell : after) {
    withdraw_until(cell.slot);
    if (old != before.end() && old->slot == cell.slot && *old++ == cell) continue;
    ++count;
    if (mirrored_) changes.push_back(Dequantize(id, cell));
  }
  withdraw_until(kBrickSlots);
  changes_.Push(id, std::move(changes));
  return count;
}

void Replica::Describe(v1::Hello& hello) {
  hello.set_brick_format(static_cast<uint32_t>(newest_format_));
  if (!lattice_) return;
  WriteLattice(*lattice_, hello.mutable_lattice());
  v1::BrickHashes& held = *hello.mutable_held();
  std::vector<BrickId> unlisted;
  const auto list = [&](const Brick& brick) {
    held.add_ids(ListedId(brick.id));
    held.add_hashes(brick.Hash());
    held.add_cells(brick.cells.size());
  };
  for (const auto& [id, brick] : bricks_) {
    if (IsTintBrick(id)) {
      if (Find(id - 1) == nullptr) unlisted.push_back(id);
      continue;
    }
    const Brick* tints = IsTintBrick(id + 1) ? Find(id + 1) : nullptr;
    if (static_cast<size_t>(held.ids_size()) + (tints != nullptr ? 1 : 0) >= kMaxListedBricks) {
      unlisted.push_back(id);
      if (tints != nullptr) unlisted.push_back(tints->id);
      continue;
    }
    if (tints != nullptr) list(*tints);
    list(brick);
  }
  for (const BrickId id : unlisted) Remove(id);
}

absl::Status Replica::Apply(const v1::ServerMessage& message, const BakedFile* file) {
  if (message.has_welcome()) {
    const uint32_t format = message.welcome().brick_format();
    if (format == 0 || format > static_cast<uint32_t>(newest_format_)) {
      return absl::UnimplementedError(absl::StrCat("the server sends brick format ", format,
                                                   ", and this client reads 1 to ",
                                                   static_cast<uint32_t>(newest_format_)));
    }
    format_ = static_cast<BrickFormat>(format);
    const absl::StatusOr<Lattice> lattice = ReadLattice(message.welcome().lattice());
    if (!lattice.ok()) return lattice.status();
    SetLattice(*lattice);
    RemoveUncarried();
  }
  const absl::StatusOr<std::vector<BrickId>> withdrawn = ReadBrickIds(message.withdrawn());
  if (!withdrawn.ok()) return withdrawn.status();
  for (const BrickId id : *withdrawn) Remove(id);

  absl::Status status = ApplyBricks(message, file);
  if (cell_count_ > table_cells_) {
    Clear();
    if (mirrored_) RedeliverAll();
    return absl::DataLossError("the server sent more cells than the table holds");
  }
  return status;
}

void Replica::RemoveUncarried() {
  std::vector<BrickId> ids;
  for (const auto& [id, brick] : bricks_) {
    if (!Carries(format_, id)) ids.push_back(id);
  }
  for (const BrickId id : ids) Remove(id);
}

absl::Status Replica::ApplyBricks(const v1::ServerMessage& message, const BakedFile* file) {
  const absl::StatusOr<std::vector<BrickId>> ids = ReadBrickIds(message.from_file());
  if (!ids.ok()) return ids.status();
  absl::StatusOr<std::vector<Brick>> offered = ReadOffered(*ids, file);
  if (!offered.ok()) return offered.status();
  absl::StatusOr<std::vector<Brick>> sent = std::vector<Brick>();
  if (!message.bricks().empty()) {
    sent = DecodeBatch(format_, message.bricks(), kMaxMessageCells,
                       [&](BrickId id) { return Find(id); });
  }
  if (!sent.ok()) return sent.status();

  uint64_t checksum = 0;
  for (const std::vector<Brick>* bricks : {&*offered, &*sent}) {
    for (const Brick& brick : *bricks) checksum += brick.Hash();
  }
  totals_.bricks_checked += offered->size() + sent->size();
  if (checksum != message.checksum()) {
    totals_.mismatches += offered->size() + sent->size();
    return absl::DataLossError("the bricks' checksum differs from the server's");
  }
  // Coarse bricks have the larger ids. They go first, as the others fall back on them.
  for (std::vector<Brick>* bricks : {&*offered, &*sent}) {
    std::for_each(bricks->rbegin(), bricks->rend(), [&](Brick& brick) { Put(std::move(brick)); });
  }
  return absl::OkStatus();
}

void Replica::RedeliverAll() {
  mirrored_ = true;
  if (!lattice_) return;
  changes_.Restart(*lattice_);
  QueueLeastRemoteFirst(Demand(), std::numeric_limits<float>::infinity());
}

void Replica::RedeliverWanted(const Demand& demand) { QueueLeastRemoteFirst(demand, 1); }

void Replica::QueueLeastRemoteFirst(const Demand& demand, float max_remoteness) {
  std::vector<RankedBrick> ranking;
  for (const auto& [id, brick] : bricks_) {
    const float remoteness = demand.Remoteness(id);
    if (remoteness <= max_remoteness) ranking.push_back({id, remoteness, 0});
  }
  std::ranges::sort(ranking, IsKeptBefore);
  for (const RankedBrick& brick : ranking)
    QueueDifference(brick.id, {}, bricks_.at(brick.id).cells);
}

void Replica::Redeliver(std::span<const Key> keys) {
  for (const Key key : keys) {
    const Brick* brick = Find(BrickOf(key));
    const QuantizedCell* cell = brick != nullptr ? brick->Find(SlotOf(key)) : nullptr;
    if (cell != nullptr) QueueDifference(brick->id, {}, {cell, 1});
  }
}

CachedLight Replica::Sample(dvec3 position_m, vec3 geometric_normal, vec3 shading_normal,
                            float footprint_m) const {
  const std::lock_guard lock(mutex_);
  if (!lattice_ || !IsFiniteVector(position_m) || std::isnan(footprint_m)) return {};
  Filter filter(*lattice_, [&](Key key) {
    const Brick* brick = key != 0 ? Find(BrickOf(key)) : nullptr;
    const QuantizedCell* cell = brick != nullptr ? brick->Find(SlotOf(key)) : nullptr;
    return cell != nullptr ? Dequantize(brick->id, *cell).cell : RemoraNoCell();
  });
  const auto light = filter.Sample(position_m, UnitOrZero(geometric_normal),
                                   UnitOrZero(shading_normal), footprint_m);
  return {light.irradiance, light.level, light.confidence, light.found};
}

}  // namespace remora
