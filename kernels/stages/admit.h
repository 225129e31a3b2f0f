// The stages that give requested keys a place in the table.
#pragma once

#include "kernels/cache/cache.h"

namespace remora {

REMORA_FN void StartRecord(const CellTable& cells, const CellLight& light, uint32_t record,
                           const Request& request, uint32_t sweep) {
  CellState state{};
  state.key = request.key;
  state.sweep = sweep;
  state.rank = request.rank;
  state.variance = kUnknownVariance;
  cells.state[record] = state;
  cells.bounce[record] = {};
  light.fresh[record] = {};
  for (uint32_t i = 0; i < kPointsPerCell; ++i) light.at_points[record * kPointsPerCell + i] = 0;
  light.history[record] = {};
  light.row[record] = light.shown[record] = light.prior[record] = {};
  light.counts[record] = {};
  light.published[record] = {};
  if (IsAirKey(request.key)) light.tints[record] = {};
  light.foci_tried[record] = 0;
  if (light.past != nullptr) light.past[record] = {};
  if (light.checks != nullptr) light.checks[record] = {};
  if (light.submitted != nullptr) light.submitted[record] = {};
}

// Tells clients that a cell is gone. False if this tick has no room left to say so.
REMORA_FN bool Withdraw(CellState& state, const Stream<KeyedCell>& changes) {
  if (!state.Is(CellState::kPublished)) return true;
  if (state.Is(CellState::kTinted)) {
    if (changes.Push({TintKeyOf(state.key), RemoraNoCell()}) == kNone) return false;
    state.Clear(CellState::kTinted);
  }
  if (changes.Push({state.key, RemoraNoCell()}) == kNone) return false;
  state.Clear(CellState::kPublished | CellState::kStale);
  return true;
}

// For each bucket that is full, a list of the requests that found it so.
struct EvictionRequests {
  Stream<uint32_t> buckets;
  uint32_t* first_of_bucket = nullptr;  // An index into the requests plus one, so that 0 is none.
};

// A key that finds its bucket full joins that bucket's list of eviction requests.
struct InsertRequests {
  uint32_t sweep;
  // Writes:
  Stream<Request> requests;  // Their links.
  EvictionRequests full;
  CellTable cells;
  CellLight light;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return requests.size(); }

  REMORA_FN void Run(uint32_t index) const {
    Request& request = requests.items[index];
    const auto [slot, is_new] = cells.table.Insert(request.key);
    if (is_new) {
      cells.record_of_slot[slot] = AtomicAdd(*cells.records, 1u);
      StartRecord(cells, light, cells.record_of_slot[slot], request, sweep);
    } else if (slot == kNone) {
      const uint32_t bucket = cells.table.Bucket(request.key);
      request.next = AtomicExchange(full.first_of_bucket[bucket], index + 1);
      if (request.next == 0) full.buckets.Push(bucket);
    }
  }
};

// One thread owns a full bucket, and lets each of its requests replace the least useful of the 32.
struct Evict {
  uint32_t sweep;
  bool is_shared;  // Otherwise the whole table is one client's share.
  const Request* requests;
  // Writes:
  EvictionRequests full;  // It empties the lists.
  CellTable cells;
  CellLight light;
  Stream<KeyedCell> changes;
  uint32_t* evictions;
  uint32_t* is_overfull;  // Not zero once a cell that is wanted has been evicted.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return full.buckets.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const uint32_t bucket = full.buckets.items[index];
    uint32_t next = AtomicExchange(full.first_of_bucket[bucket], 0);
    for (uint32_t served = 0; next != 0 && served < kMostRequestsPerBucket; ++served) {
      const Request& request = requests[next - 1];
      Serve(bucket, request);
      next = request.next;
    }
  }

 private:
  // In one tick. Fewer make new cells wait; more let one thread hold up the tick.
  static constexpr uint32_t kMostRequestsPerBucket = 4 * kRemoraBucketSize;
  // How much more useful a request must be than the cell that it replaces, in units of nearness.
  // Smaller, two cells evict each other for ever; larger, near cells are kept out by far ones.
  static constexpr int kMargin = 12;
  // What a wanted cell loses for each sweep that has missed it, in the same units. Smaller, the
  // place that a viewer left holds on to the table; larger, small cells go between two hits.
  static constexpr int kLossPerSweep = 16;

  // First the wanted cells of tier 0 by nearness, then those that paths read, then each further
  // tier by nearness, and then the rest by the log of their age.
  [[nodiscard]] REMORA_FN int Usefulness(Rank rank, uint32_t age, bool is_read) const {
    // More than nearness and age can span, with the margin.
    constexpr int kBand = 1024;
    constexpr int kOnceWanted = 256;
    constexpr int kRead = kTiers * kBand;
    const int by_paths = is_read ? kRead : 0;
    if (rank.importance == 0) return by_paths;
    if (age > kWantedSweeps) return max(by_paths, kOnceWanted - kOnceWanted / 32 * HighestBit(age));
    const int tier = is_shared || TierOf(rank) == kTiers - 1 ? TierOf(rank) : 0;
    const int band = tier == 0 ? kRead + kBand : kRead - tier * kBand;
    return max(by_paths, band + rank.nearness - kLossPerSweep * static_cast<int>(age));
  }

  REMORA_FN void Serve(uint32_t bucket, const Request& request) const {
    if (cells.table.Find(request.key) != kNone) return;
    uint32_t victim = kNone;
    const Rank rank = UnpackRank(request.rank);
    int least = Usefulness(rank, 0, rank.importance == 0) - kMargin;
    for (uint32_t i = 0; i < kRemoraBucketSize; ++i) {
      const uint32_t slot = bucket * kRemoraBucketSize + i;
      const CellState& state = cells.state[cells.record_of_slot[slot]];
      const int usefulness =
          Usefulness(UnpackRank(state.rank), sweep - state.sweep, state.reads > 0);
      if (usefulness < least) {
        least = usefulness;
        victim = slot;
      }
    }
    if (victim == kNone) return;
    const uint32_t record = cells.record_of_slot[victim];
    if (!Withdraw(cells.state[record], changes)) return;
    if (cells.state[record].IsWantedIn(sweep)) AtomicStore(*is_overfull, 1u);
    cells.table.keys[victim] = request.key;
    StartRecord(cells, light, record, request, sweep);
    AtomicAdd(*evictions, 1u);
  }
};

// Saved cells take free slots and evict nothing. One that finds none is withdrawn. Tints come in a
// later launch than their air cells.
struct RestoreCells {
  Array<const KeyedCell> saved;
  float settled_variance;
  uint32_t sweep;
  // Writes:
  CellTable cells;
  CellLight light;
  Stream<KeyedCell> changes;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return saved.size; }

  REMORA_FN void Run(uint32_t index) const {
    const auto [key, cell] = saved[index];
    const uint32_t flags = RemoraFlags(cell);
    if (key == 0 || (flags & kRemoraPresent) == 0) return;
    if (IsTintKey(key)) return RestoreTint(key, cell);
    const auto [slot, is_new] = cells.table.Insert(key);
    if (slot == kNone) changes.Push({key, RemoraNoCell()});
    if (!is_new) return;

    const uint32_t record = cells.record_of_slot[slot] = AtomicAdd(*cells.records, 1u);
    StartRecord(cells, light, record, {key, PackRank({1, 0, false}), 0}, sweep - 2 * kWantedSweeps);
    CellState& state = cells.state[record];
    state.flags = CellState::kPublished | CellState::kRestored;
    state.SetIf(CellState::kFiner, (flags & kRemoraFiner) != 0);
    state.variance = VarianceOf(flags & kRemoraConfidenceMask);
    const vec3 color = RemoraLightColor(cell.light);
    light.prior[record] = {color, state.variance * Square(RemoraLuminance(color)),
                           RemoraLightSlope(cell.light), 1 / state.variance};
    light.shown[record] = light.prior[record];
    light.counts[record] = {1 / state.variance, 1 / state.variance, 0, 0};
    light.published[record] = cell;
    CellBounce& bounce = cells.bounce[record];
    bounce.walls = cell.walls & kRemoraWallMask;
    bounce.has_walls = bounce.is_lit = true;
    bounce.has_next_part =
        (flags & kRemoraNextPart) != 0 && RemoraKeyPart(SplitKey(key)) + 1 < kRemoraParts;
    bounce.irradiance = color;
  }

 private:
  // A restored cell's variance, as a share of the most that its confidence allows. At 1, rounding
  // would cost it a step of confidence; much lower, it would gain one that it has not earned.
  static constexpr float kSettledShare = 0.9f;
  static constexpr float kUnsettledShare = 0.5f;

  REMORA_FN void RestoreTint(Key key, const RemoraCell& cell) const {
    const uint32_t record = cells.Find(AirKeyOf(key));
    if (record == kNone) {
      changes.Push({key, RemoraNoCell()});
    } else if (cells.state[record].Is(CellState::kRestored)) {
      light.tints[record].Restore(cell);
      cells.state[record].Set(CellState::kTinted);
    }
  }

  [[nodiscard]] REMORA_FN float VarianceOf(uint32_t confidence) const {
    if (confidence == kRemoraSettled) return kSettledShare * settled_variance;
    return kUnsettledShare / static_cast<float>(1 << 2 * confidence);
  }
};

}  // namespace remora
