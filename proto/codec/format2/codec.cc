// Format 2's walk through a brick: which slots have cells, and each cell's flags. It is written
// once, for the encoder and the decoder.
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "proto/codec/format2/light_model.h"
#include "proto/codec/format2/wall_model.h"
#include "proto/codec/formats.h"

namespace remora::format2 {
namespace {

// The most unchanged cells in a row that count as a clue. It is part of the format.
constexpr int kLongRun = 4;

constexpr int kPartSlots = kBrickSlots / kRemoraParts;

// The slots of one part: for each w, bit 8 v + u.
using Layers = std::array<uint64_t, kBrickWidth>;
using Parts = std::array<Layers, kRemoraParts>;

template <typename Numbers>
bool IsZero(const Numbers& numbers) {
  return std::reduce(numbers.begin(), numbers.end(), typename Numbers::value_type{},
                     std::bit_or()) == 0;
}

bool Has(uint64_t mask, int bit) { return bit >= 0 && (mask >> bit & 1) != 0; }
uint32_t Row(uint64_t layer, int v) { return v >= 0 ? layer >> (8 * v) & 255 : 0; }

Parts SlotsOf(std::span<const QuantizedCell> cells) {
  Parts parts{};
  for (const QuantizedCell& cell : cells) {
    parts[cell.slot >> 9][cell.slot >> 6 & 7] |= uint64_t{1} << (cell.slot & 63);
  }
  return parts;
}

// A bit for each of eight things for which `test` holds.
template <typename Test>
uint32_t MaskOf(Test test) {
  uint32_t mask = 0;
  for (int i = 0; i < 8; ++i) mask |= (test(i) ? 1u : 0u) << i;
  return mask;
}

// Codes a choice of one or more of the bits of `open`. `ask` codes a bit, given those before it.
template <typename Ask>
uint32_t CodeSome(uint32_t open, Ask ask) {
  uint32_t chosen = 0;
  while (open != 0) {
    const int bit = std::countr_zero(open);
    open &= open - 1;
    if ((open | chosen) == 0 || ask(bit, chosen)) chosen |= 1u << bit;
  }
  return chosen;
}

uint32_t ConfidenceOf(const QuantizedCell& cell) { return cell.flags & kRemoraConfidenceMask; }

int WallCount(const QuantizedCell& cell) {
  return (cell.walls[0] != 0 ? 1 : 0) + (cell.walls[1] != 0 ? 1 : 0) + (cell.walls[2] != 0 ? 1 : 0);
}

// Several times as quick as comparing the members.
bool IsSame(const QuantizedCell& a, const QuantizedCell& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

bool IsBlack(const QuantizedCell& cell) { return IsZero(cell.light); }

// A cell of the new brick, and what it tells the cells after it. Most cells of a difference are
// unchanged and have no changed neighbour, so they do no more than they must.
struct Visited {
  QuantizedCell cell;
  bool black;
  bool has_trace;
  bool is_in_history;  // Its walls are.
  LightTrace trace;
};

// It is kept from brick to brick and never cleared: only what a brick has written is read.
struct Workspace {
  Workspace() { cells.reserve(kBrickSlots); }

  std::vector<Visited> cells;                 // They never move.
  std::array<uint16_t, kPartSlots> places{};  // In `cells`, by the slot within the present part.
};

Workspace& ThreadWorkspace() {
  thread_local Workspace workspace;
  return workspace;
}

template <typename Coder>
class BrickModel {
 public:
  // A decoder has no `cells`.
  BrickModel(Coder& coder, BrickId id, std::span<const QuantizedCell> cells,
             std::span<const QuantizedCell> base)
      : coder_(coder),
        given_(cells),
        base_(base),
        has_base_(!base.empty()),
        walls_(BrickFacing(id)),
        light_(BrickFacing(id)) {}

  void Code() {
    const Parts given = SlotsOf(given_);
    const Parts held = SlotsOf(base_);
    for (int part = 0; part < kRemoraParts; ++part) {
      Layers expected = std::exchange(announced_, {});
      for (int w = 0; w < kBrickWidth; ++w) expected[w] |= held[part][w];
      const Layers fresh = CodeNewSlots(part, given[part], expected);
      present_ = changed_ = {};
      for (int w = 0; w < kBrickWidth; ++w) {
        for (uint64_t left = expected[w] | fresh[w]; left != 0; left &= left - 1) {
          const int bit = std::countr_zero(left);
          CodeSlot(part << 9 | w << 6 | bit, Has(fresh[w], bit));
        }
      }
    }
  }

  [[nodiscard]] std::span<const Visited> cells() const { return {work_.cells.data(), count_}; }
  [[nodiscard]] uint32_t changed_cells() const { return changed_cells_; }

 private:
  // Up to two cells beside a slot, and the one that makes a square with them.
  struct Neighbors {
    // How many of the two `test` holds for. One that is alone counts twice.
    template <typename Test>
    [[nodiscard]] int Count(Test test) const {
      if (first == nullptr) return 0;
      return static_cast<int>(test(*first)) + static_cast<int>(test(second ? *second : *first));
    }

    Visited* first = nullptr;
    Visited* second = nullptr;
    Visited* corner = nullptr;
  };

  // The slots that have a cell which neither the base nor the part before leads one to expect.
  Layers CodeNewSlots(int part, Layers given, const Layers& expected) {
    for (int w = 0; w < kBrickWidth; ++w) given[w] &= ~expected[w];
    Layers fresh{};
    if (!coder_.Answer(kPartHasNew, !IsZero(given), has_base_, part > 0, has_base_ && part > 0)) {
      return fresh;
    }
    const uint32_t layers =
        CodeSome(MaskOf([&](int w) { return ~expected[w] != 0; }), [&](int w, uint32_t chosen) {
          return coder_.Answer(kLayerHasNew, given[w] != 0, Has(chosen, w - 1), chosen != 0,
                               expected[w] != 0, has_base_);
        });
    for (int w = 0; w < kBrickWidth; ++w) {
      if (!Has(layers, w)) continue;
      fresh[w] = CodeLayer(given[w], expected[w], w > 0 ? expected[w - 1] | fresh[w - 1] : 0);
    }
    return fresh;
  }

  // `behind` has the slots of the layer before.
  uint64_t CodeLayer(uint64_t given, uint64_t expected, uint64_t behind) {
    const uint32_t rows = CodeSome(
        MaskOf([&](int v) { return Row(expected, v) != 255; }), [&](int v, uint32_t chosen) {
          return coder_.Answer(kRowHasNew, Row(given, v) != 0, Has(chosen, v - 1), chosen != 0,
                               Row(behind, v) != 0, Row(expected, v) != 0, has_base_, v == 0);
        });
    uint64_t fresh = 0;
    for (int v = 0; v < kBrickWidth; ++v) {
      if (!Has(rows, v)) continue;
      const uint32_t below = Row(expected | fresh, v - 1);
      const uint32_t known = Row(expected, v);
      const uint64_t row = CodeSome(~known & 255, [&](int u, uint32_t chosen) {
        const bool has_left = Has(chosen | known, u - 1);
        // Where the row below is empty, the left cell counts twice.
        return coder_.Answer(
            kSlotIsNew, Has(Row(given, v), u), has_left, below != 0 ? Has(below, u) : has_left,
            u > 0 ? Has(below, u - 1) : false, Has(below, u + 1), u == 0, has_base_);
      });
      fresh |= row << (8 * v);
    }
    return fresh;
  }

  // The nearest cells at lower slots of the same part.
  [[nodiscard]] Neighbors NeighborsOf(int slot) const {
    const int u = slot & 7;
    const int w = slot >> 6 & 7;
    const int bit = slot & 63;
    const uint64_t layer = present_[w];
    const auto at = [&](int back) { return &work_.cells[work_.places[slot % kPartSlots - back]]; };
    const bool left = u > 0 && Has(layer, bit - 1);
    const bool below = Has(layer, bit - 8);
    if (left && below) return {at(1), at(8), Has(layer, bit - 9) ? at(9) : nullptr};

    Neighbors found;
    const auto offer = [&](bool is_there, int back) {
      if (is_there && found.second == nullptr)
        (found.first ? found.second : found.first) = at(back);
    };
    offer(left, 1);
    offer(below, 8);
    offer(u < 7 && Has(layer, bit - 7), 7);
    if (const uint64_t behind = w > 0 ? present_[w - 1] : 0; behind != 0) {
      offer(Has(behind, bit), 64);
      offer(u > 0 && Has(behind, bit - 1), 65);
      offer(u < 7 && Has(behind, bit + 1), 63);
      offer(Has(behind, bit - 8), 72);
      offer(bit < 56 && Has(behind, bit + 8), 56);
    }
    offer(u > 0 && Has(layer, bit - 9), 9);
    return found;
  }

  // Takes the first of `cells` if it is in that slot.
  static const QuantizedCell* Take(std::span<const QuantizedCell>& cells, int slot) {
    if (cells.empty() || cells.front().slot != slot) return nullptr;
    return std::exchange(cells, cells.subspan(1)).data();
  }

  void CodeSlot(int slot, bool is_fresh) {
    const QuantizedCell* given = Take(given_, slot);
    const QuantizedCell* old = Take(base_, slot);
    const int w = slot >> 6 & 7;
    const int bit = slot & 63;
    if (count_ == work_.cells.size()) work_.cells.emplace_back();
    Visited& visited = work_.cells[count_];
    if (old != nullptr &&
        !coder_.Answer(kCellChanged, Coder::kEncodes && (given == nullptr || !IsSame(*given, *old)),
                       Has(changed_[w], bit - 1), Has(changed_[w], bit - 8),
                       ConfidenceOf(*old) == kRemoraSettled, ConfidenceOf(*old) < last_confidence_,
                       std::min(unchanged_run_, kLongRun))) {
      visited.cell = *old;
      visited.has_trace = visited.is_in_history = false;
      ++unchanged_run_;
    } else {
      if (old == nullptr && !is_fresh &&
          !coder_.Answer(kAnnouncedIsThere, given != nullptr, has_base_)) {
        return;
      }
      ++changed_cells_;
      unchanged_run_ = 0;
      changed_[w] |= uint64_t{1} << bit;
      if (old != nullptr) {
        was_removed_ = coder_.Answer(kCellRemoved, given == nullptr, was_removed_);
        if (was_removed_) return;
      }
      visited.cell = {.slot = static_cast<uint16_t>(slot)};
      CodeCell(given != nullptr ? *given : QuantizedCell(), old, NeighborsOf(slot), visited);
      last_confidence_ = ConfidenceOf(visited.cell);
    }

    present_[w] |= uint64_t{1} << bit;
    announced_[w] |= uint64_t{(visited.cell.flags & kRemoraNextPart) != 0} << bit;
    visited.black = IsBlack(visited.cell);
    if (!visited.black) last_lit_ = &visited;
    work_.places[slot % kPartSlots] = count_++;
  }

  void CodeCell(const QuantizedCell& given, const QuantizedCell* old, const Neighbors& neighbors,
                Visited& visited) {
    QuantizedCell& cell = visited.cell;
    visited.has_trace = visited.is_in_history = true;
    if (old != nullptr && coder_.Answer(kWallsKept, std::memcmp(&given.walls, &old->walls,
                                                                sizeof given.walls) == 0)) {
      cell.walls = old->walls;
      visited.is_in_history = false;
    } else {
      CodeWalls(given, neighbors, cell);
    }

    const bool black = coder_.Answer(kIsBlack, IsBlack(given),
                                     neighbors.Count([](const Visited& n) { return n.black; }),
                                     old != nullptr && IsBlack(*old));
    const uint32_t confidence = ConfidenceOf(given);
    if (black) {
      black_confidence_ = coder_.Answer(kIsAsSure, confidence == black_confidence_)
                              ? black_confidence_
                              : coder_.Uniform(kRemoraSettled + 1, confidence);
      cell.flags = black_confidence_;
    } else {
      light_.Code(coder_, given, old != nullptr && !IsBlack(*old) ? old : nullptr, LitOf(neighbors),
                  cell, visited.trace);
    }

    const auto code_flag = [&](Question question, uint32_t flag, auto... clues) {
      const auto has_flag = [&](const Visited& n) { return (n.cell.flags & flag) != 0; };
      const bool had_flag = old != nullptr && (old->flags & flag) != 0;
      if (coder_.Answer(question, (given.flags & flag) != 0, neighbors.Count(has_flag), had_flag,
                        old != nullptr, clues...)) {
        cell.flags |= flag;
      }
    };
    code_flag(kHasNextPart, kRemoraNextPart, cell.walls[0] != 0, WallCount(cell));
    code_flag(kHasFiner, kRemoraFiner);
  }

  void CodeWalls(const QuantizedCell& given, const Neighbors& neighbors, QuantizedCell& cell) {
    for (int i = 0; i < 3; ++i) {
      if (!coder_.Answer(kHasAnotherWall, given.walls[i] != 0,
                         neighbors.Count([&](const Visited& n) { return n.cell.walls[i] != 0; }),
                         i > 0, i == 0 && cell.slot >= kPartSlots, neighbors.first == nullptr,
                         neighbors.corner != nullptr)) {
        break;
      }
      for (Visited* neighbor : {neighbors.first, neighbors.second}) {
        if (neighbor == nullptr || std::exchange(neighbor->is_in_history, true)) continue;
        const QuantizedCell& earlier = neighbor->cell;
        for (int k = 0; k < WallCount(earlier); ++k) walls_.Add(earlier.walls[k], earlier.slot);
      }
      cell.walls[i] = walls_.Code(coder_, given.walls[i], cell.slot);
      coder_.Require(cell.walls[i] != 0);
      walls_.Add(cell.walls[i], cell.slot);
    }
  }

  // Null for a cell that is missing or black.
  const LightTrace* TraceOf(Visited* visited) const {
    if (visited == nullptr || visited->black) return nullptr;
    if (!std::exchange(visited->has_trace, true)) {
      visited->trace.values = light_.NumbersOf(visited->cell);
      visited->trace.changes = visited->trace.surprises = {};
    }
    return &visited->trace;
  }

  [[nodiscard]] LightNeighbors LitOf(const Neighbors& neighbors) const {
    const LightTrace* first = TraceOf(neighbors.first);
    const LightTrace* second = TraceOf(neighbors.second);
    if (first != nullptr && second != nullptr) return {first, second, TraceOf(neighbors.corner)};
    if (first != nullptr || second != nullptr) return {first != nullptr ? first : second};
    return {.last = TraceOf(last_lit_)};
  }

  Coder& coder_;
  std::span<const QuantizedCell> given_;  // Those that the walk has not reached,
  std::span<const QuantizedCell> base_;   // and likewise.
  const bool has_base_;
  WallModel walls_;
  LightModel light_;

  Workspace& work_ = ThreadWorkspace();
  size_t count_ = 0;
  uint32_t changed_cells_ = 0;
  Layers present_{};    // So far, in this part.
  Layers changed_{};    // Likewise.
  Layers announced_{};  // For the next part.
  Visited* last_lit_ = nullptr;
  int unchanged_run_ = 0;
  uint32_t last_confidence_ = 0;  // Of the last cell that was coded.
  bool was_removed_ = false;
  uint32_t black_confidence_ = kRemoraSettled;
};

}  // namespace

[[gnu::flatten]] EncodedBrick Encode(const Brick& brick, const Brick* base) {
  ModelCoder<RangeEncoder> coder;
  std::span<const QuantizedCell> base_cells;
  if (coder.Answer(kHasBase, base != nullptr)) base_cells = base->cells;
  BrickModel model(coder, brick.id, brick.cells, base_cells);
  model.Code();
  return {brick.id, model.changed_cells(), std::move(coder).Finish()};
}

std::string Join(std::span<const EncodedBrick* const> bricks) {
  std::string batch;
  BrickId last = 0;
  for (const EncodedBrick* brick : bricks) {
    PutNumber(batch, brick->id - std::exchange(last, brick->id));
    batch += brick->bytes;
  }
  return batch;
}

[[gnu::flatten]] absl::Status Decode(std::string_view batch, BatchReader& reader) {
  while (!batch.empty()) {
    const absl::StatusOr<BrickId> id = reader.TakeId(batch);
    if (!id.ok()) return id.status();
    ModelCoder<RangeDecoder> coder(batch);
    absl::StatusOr<std::span<const QuantizedCell>> base = std::span<const QuantizedCell>();
    if (coder.Answer(kHasBase, false)) base = reader.Base(*id);
    if (!base.ok()) return base.status();
    BrickModel model(coder, *id, {}, *base);
    model.Code();
    if (coder.damaged()) return BatchReader::Damaged();
    batch.remove_prefix(coder.size());

    Brick brick{*id, {}};
    brick.cells.reserve(model.cells().size());
    for (const Visited& visited : model.cells()) brick.cells.push_back(visited.cell);
    if (absl::Status status = reader.Add(std::move(brick)); !status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace remora::format2
