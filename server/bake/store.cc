#include "server/bake/store.h"

#include <algorithm>
#include <cmath>

namespace remora {

uint32_t SettledConfidence(float target_error) {
  if (target_error <= WorldOptions().settled_error) return kRemoraSettled;
  return static_cast<uint32_t>(std::max(-std::log2(target_error), 0.f));
}

void BakeStore::AddSaved(Brick brick) {
  const BrickId id = brick.id;
  bricks_[id] = std::move(brick);
}

std::vector<KeyedCell> BakeStore::BeginPart(BrickRange own, size_t coarse_quota) {
  Bricks();
  part_.clear();
  part_tints_.clear();
  part_work_ = 0;
  own_ = own;

  std::vector<KeyedCell> cells;
  const auto add = [&](const Brick& brick) {
    for (const QuantizedCell& cell : brick.cells) {
      // Black may stand for "darker than an earlier run's threshold", and is quick to find again.
      if (cell.light[0] != 0 || IsTintBrick(brick.id)) cells.push_back(Dequantize(brick.id, cell));
    }
  };
  const auto end = bricks_.upper_bound(own.last);
  for (auto at = bricks_.lower_bound(own.first); at != end; ++at) add(at->second);
  Apply(cells);
  const size_t most = cells.size() + coarse_quota;
  for (auto at = bricks_.rbegin(); at != bricks_.rend() && at->first > own.last; ++at) {
    if (cells.size() + at->second.cells.size() > most) break;
    add(at->second);
  }
  return cells;
}

void BakeStore::Apply(std::span<const KeyedCell> changes) {
  for (const auto& [key, cell] : changes) {
    if ((RemoraFlags(cell) & kRemoraPresent) == 0) continue;
    if (IsTintKey(key)) {
      part_tints_[key] = cell;
      continue;
    }
    const auto [entry, is_new] = part_.try_emplace(key, cell);
    part_work_ += WorkIn(cell) - (is_new ? 0 : WorkIn(entry->second));
    entry->second = cell;
  }
}

// Halving the error takes four times the paths.
double BakeStore::WorkIn(const RemoraCell& cell) const {
  const uint32_t confidence = RemoraFlags(cell) & kRemoraConfidenceMask;
  if (confidence == kRemoraSettled) return 1;
  // A cell is taken to be halfway to its next confidence, and never to be done before it settles.
  constexpr double kHalfway = 2;
  constexpr double kMostUnsettledWork = 0.9;
  return std::min(kHalfway * (1 << 2 * confidence) * target_error_ * target_error_,
                  kMostUnsettledWork);
}

double BakeStore::PartProgress(size_t sites) const {
  return part_work_ / static_cast<double>(std::max(part_.size(), sites / 2 + 1));
}

size_t BakeStore::CountUsable(BrickRange range) const {
  // An error of about 6%. Lower skips noisy parts when a bake goes on; higher repeats good ones.
  constexpr uint32_t kUsableConfidence = 4;
  size_t count = 0;
  const auto end = bricks_.upper_bound(range.last);
  for (auto at = bricks_.lower_bound(range.first); at != end; ++at) {
    if (IsTintBrick(at->first)) continue;
    count += std::ranges::count_if(at->second.cells, [](const QuantizedCell& cell) {
      return (cell.flags & kRemoraConfidenceMask) >= kUsableConfidence;
    });
  }
  return count;
}

RemoraCell BakeStore::Find(Key key) const {
  const auto brick = key == 0 ? bricks_.end() : bricks_.find(BrickOf(key));
  const QuantizedCell* cell = brick == bricks_.end() ? nullptr : brick->second.Find(SlotOf(key));
  return cell == nullptr ? RemoraNoCell() : Dequantize(brick->first, *cell).cell;
}

const BakedBricks& BakeStore::Bricks() {
  const uint32_t settled = SettledConfidence(target_error_);
  std::vector<std::pair<uint64_t, const RemoraCell*>> sorted;  // By brick, then slot.
  sorted.reserve(part_.size());
  for (const auto& [key, cell] : part_)
    sorted.emplace_back(BrickOf(key) * kBrickSlots + SlotOf(key), &cell);
  std::ranges::sort(sorted);

  Brick* brick = nullptr;
  for (const auto& [place, cell] : sorted) {
    const BrickId id = place / kBrickSlots;
    const uint16_t slot = place % kBrickSlots;
    if (brick == nullptr || brick->id != id)
      brick = &bricks_.try_emplace(id, Brick{id, {}}).first->second;
    const uint32_t flags = RemoraFlags(*cell);
    const uint32_t confidence = std::min(flags & kRemoraConfidenceMask, settled);
    // The world may have started a cell afresh, and then know it less well than we do. A small fall
    // in one of the part's own is taken, though: it found light that earlier paths had missed.
    const QuantizedCell* known = brick->Find(slot);
    const uint32_t slack = own_.Contains(id) ? 1 : 0;
    if (known != nullptr && (known->flags & kRemoraConfidenceMask) > confidence + slack) continue;
    brick->Put(
        Quantize({KeyOf(id, slot), RemoraMakeCell(cell->light, cell->walls,
                                                  (flags & ~kRemoraConfidenceMask) | confidence)}));
    if (BrickFacing(id) != kRemoraAir) continue;
    if (const auto tint = part_tints_.find(KeyOf(id + 1, slot)); tint != part_tints_.end()) {
      bricks_.try_emplace(id + 1, Brick{id + 1, {}})
          .first->second.Apply({tint->first, tint->second});
    }
  }
  return bricks_;
}

}  // namespace remora
