// The stages that give requested keys a place in the table.
#pragma once

#include "kernels/stages/frame.h"

namespace remora {

REMORA_FN void StartRecord(const Frame& frame, uint32_t record, const Request& request) {
  const CacheView& cache = frame.cache;
  CellState state{};
  state.key = request.key;
  state.sweep = frame.sweep;
  state.rank = request.rank;
  state.variance = kUnknownVariance;
  cache.state[record] = state;
  cache.bounce[record] = {};
  cache.fresh[record] = {};
  for (uint32_t i = 0; i < kPointsPerCell; ++i)
    cache.light_at_points[record * kPointsPerCell + i] = 0;
  cache.history[record] = {};
  cache.row[record] = cache.shown[record] = cache.prior[record] = {};
  cache.published[record] = {};
  if (cache.submitted != nullptr) cache.submitted[record] = {};
}

// Tells clients that a cell is gone. False if this tick has no room left to say so.
REMORA_FN bool Withdraw(const Frame& frame, CellState& state) {
  if (!state.Is(CellState::kPublished)) return true;
  if (frame.changes.Push({state.key, RemoraNoCell()}) == kNone) return false;
  state.flags &= ~(CellState::kPublished | CellState::kStale);
  return true;
}

// A key that finds its bucket full joins that bucket's list of eviction requests.
struct InsertRequests {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.cache.requests.size(); }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const CacheView& cache = frame.cache;
    Request& request = cache.requests.items[index];
    const auto [slot, is_new] = cache.table.Insert(request.key);
    if (is_new) {
      cache.record_of_slot[slot] = AtomicAdd(*cache.records, 1u);
      StartRecord(frame, cache.record_of_slot[slot], request);
    } else if (slot == kNone) {
      const uint32_t bucket = cache.table.Bucket(request.key);
      request.next = AtomicExchange(frame.first_request_of_bucket[bucket], index + 1);
      if (request.next == 0) frame.full_buckets.Push(bucket);
    }
  }
};

// One thread owns a full bucket, and lets each of its requests replace the least useful of the 32.
struct Evict {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.full_buckets.size(); }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const uint32_t bucket = frame.full_buckets.items[index];
    uint32_t next = AtomicExchange(frame.first_request_of_bucket[bucket], 0);
    for (uint32_t served = 0; next != 0 && served < 4 * kRemoraBucketSize; ++served) {
      const Request& request = frame.cache.requests.items[next - 1];
      Serve(frame, bucket, request);
      next = request.next;
    }
  }

 private:
  // Two cells that are about as useful would otherwise evict each other for ever.
  static constexpr int kMargin = 12;

  // Wanted cells by nearness, then those that paths read, then the rest by age.
  REMORA_FN static int Usefulness(Rank rank, uint32_t age, bool is_read) {
    if (rank.importance > 0 && age <= kWantedSweeps)
      return 1024 + rank.nearness - 16 * static_cast<int>(age);
    if (is_read) return 512;
    return rank.importance == 0 ? 0 : 256 - 8 * HighestBit(age);
  }

  REMORA_FN static void Serve(const Frame& frame, uint32_t bucket, const Request& request) {
    const CacheView& cache = frame.cache;
    if (cache.table.Find(request.key) != kNone) return;
    uint32_t victim = kNone;
    int least = Usefulness(UnpackRank(request.rank), 0, true) - kMargin;
    for (uint32_t i = 0; i < kRemoraBucketSize; ++i) {
      const uint32_t slot = bucket * kRemoraBucketSize + i;
      const CellState& state = cache.state[cache.record_of_slot[slot]];
      const int usefulness =
          Usefulness(UnpackRank(state.rank), frame.sweep - state.sweep, state.reads > 0);
      if (usefulness < least) {
        least = usefulness;
        victim = slot;
      }
    }
    if (victim == kNone) return;
    const uint32_t record = cache.record_of_slot[victim];
    if (!Withdraw(frame, cache.state[record])) return;
    cache.table.keys[victim] = request.key;
    StartRecord(frame, record, request);
    AtomicAdd(frame.counters->tick.evictions, 1u);
  }
};

// Saved cells take free slots and evict nothing. One that finds none is withdrawn.
struct RestoreCells {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.saved_cells.size; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const CacheView& cache = frame.cache;
    const auto [key, cell] = frame.saved_cells[index];
    const uint32_t flags = RemoraFlags(cell);
    if (key == 0 || (flags & kRemoraPresent) == 0) return;
    const auto [slot, is_new] = cache.table.Insert(key);
    if (slot == kNone) frame.changes.Push({key, RemoraNoCell()});
    if (!is_new) return;

    const uint32_t record = cache.record_of_slot[slot] = AtomicAdd(*cache.records, 1u);
    StartRecord(frame, record, {key, PackRank({1, 0, false}), 0});
    const uint32_t confidence = flags & kRemoraConfidenceMask;
    CellState& state = cache.state[record];
    state.sweep = frame.sweep - 2 * kWantedSweeps;
    state.flags = CellState::kPublished | CellState::kRestored;
    state.variance = confidence == kRemoraSettled ? 0.9f * frame.settled_variance
                                                  : 0.5f / static_cast<float>(1 << 2 * confidence);
    const vec3 color = RemoraLightColor(cell.light);
    cache.prior[record] = {color, state.variance * Square(RemoraLuminance(color)),
                           RemoraLightSlope(cell.light), 1 / state.variance};
    cache.shown[record] = cache.prior[record];
    cache.published[record] = cell;
    const bool has_next =
        (flags & kRemoraNextPart) != 0 && RemoraKeyPart(SplitKey(key)) + 1 < kRemoraParts;
    cache.bounce[record] = {
        cell.walls & kRemoraWallMask,
        CellBounce::kHasWalls | CellBounce::kLit | (has_next ? CellBounce::kNextPart : 0u),
        color,
        {}};
  }
};

}  // namespace remora
