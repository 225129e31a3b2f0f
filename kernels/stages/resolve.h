// The stages that turn samples into light, and light into changes for clients.
#pragma once

#include "kernels/cache/estimate.h"
#include "kernels/stages/discover.h"
#include "kernels/stages/schedule.h"
#include "kernels/stages/smooth.h"

namespace remora {

// A submitted sample counts for the cell of its footprint and the cells above.
inline constexpr uint32_t kLevelsPerSample = 4;

REMORA_FN Key KeyOfSample(const Frame& frame, uint32_t index) {
  const SampleView& sample = frame.samples[index / kLevelsPerSample];
  const int level = static_cast<int>(RemoraLod(sample.footprint_m, frame.cache.cells_per_m())) +
                    static_cast<int>(index % kLevelsPerSample);
  if (level >= kRemoraLevels) return 0;
  return KeyAt(frame.cache, sample.position, level, RemoraFacing(sample.normal));
}

struct WantSampledCells {
  REMORA_FN static uint32_t Count(const Frame& frame) {
    return frame.samples.size * kLevelsPerSample;
  }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const SampleView& sample = frame.samples[index / kLevelsPerSample];
    Want(frame, KeyOfSample(frame, index), {sample.position, sample.normal},
         MakeRank(kTopImportance - 10, 128, false));
  }
};

struct DepositSamples {
  REMORA_FN static uint32_t Count(const Frame& frame) { return WantSampledCells::Count(frame); }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const CacheView& cache = frame.cache;
    const SampleView& sample = frame.samples[index / kLevelsPerSample];
    const uint32_t record =
        FindPart(cache, KeyOfSample(frame, index), sample.position, sample.normal, [](uint32_t) {
        }).record;
    if (record == kNone || cache.state[record].points == 0) return;
    // Bounded by the cell's light so far, so that wild values can't spoil group after group.
    const float known = MaxComponent(RemoraLightColor(cache.published[record].light));
    const vec3 irradiance = min(sample.irradiance, known > 0 ? 256 * known : 1e9f);
    AtomicAdd(cache.submitted[record].groups[Hash(index, frame.tick) % 3],
              vec4(irradiance, 1) * sample.weight);
    AtomicStore(cache.state[record].touched, uint16_t{1});
  }
};

struct Resolve {
  REMORA_FN static uint32_t Count(const Frame& frame) { return *frame.cache.records; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t record) {
    const CacheView& cache = frame.cache;
    CellState& state = cache.state[record];
    if (state.touched == 0) return;
    state.touched = 0;

    cache.history[record].Add(cache.fresh[record]);
    cache.fresh[record] = {};
    if (cache.history[record].count() > 0) TakeInPaths(frame, record);
    Estimate shown = cache.shown[record];
    if (cache.submitted != nullptr) {
      const Estimate submitted = Mean(cache.submitted[record]);
      shown = frame.trace ? AddSubmitted(shown, submitted) : submitted;
    }
    if (shown.paths == 0 || !state.is_for_clients()) return;
    if (!Publish(frame, record, shown)) {
      state.touched = 1;
    } else if (HasCaughtUp(frame, state)) {
      state.flags &= ~CellState::kStale;
    }
  }

 private:
  REMORA_FN static void TakeInPaths(const Frame& frame, uint32_t record) {
    const CacheView& cache = frame.cache;
    CellState& state = cache.state[record];
    const Estimate own = Mean(cache.history[record]);
    const Estimate shared =
        Smooth(frame, record, 2, [&](uint32_t other) { return cache.row[other]; });
    const Estimate shown = cache.shown[record] = Reconcile(cache.prior[record], shared);
    state.flags &= ~CellState::kAgreesWithPrior;
    if (shown.paths > 1.01f * shared.paths) state.flags |= CellState::kAgreesWithPrior;

    // Sharing hides detail within a cell's own noise, so that too must fall before it sleeps.
    const bool is_restored = state.Is(CellState::kRestored);
    state.variance = is_restored ? RelativeVariance(shown)
                                 : fmaxf(RelativeVariance(shared), RelativeVariance(own) / 2);
    CellBounce& bounce = cache.bounce[record];
    bounce.irradiance = min(is_restored ? shown.color : own.color, kRemoraMaxLux);
    bounce.flags = (bounce.flags & ~CellBounce::kUneven) | CellBounce::kLit |
                   (IsUneven(cache, record, own) ? CellBounce::kUneven : 0u);
  }

  // Whether the cell's points differ by more than their noise explains.
  REMORA_FN static bool IsUneven(const CacheView& cache, uint32_t record, const Estimate& light) {
    const CellState& state = cache.state[record];
    if (RemoraKeyLevel(SplitKey(state.key)) < kBounceLevel) return false;
    const float points = state.points;
    const float mean = RemoraLuminance(light.color);
    float spread = 0;
    for (uint32_t i = 0; i < state.points; ++i) {
      const float sum = cache.light_at_points[record * kPointsPerCell + i];
      spread += Square(sum * points / light.paths - mean) / points;
    }
    return spread > 2 * points * light.variance + Square(0.4f * mean);
  }

  REMORA_FN static bool HasCaughtUp(const Frame& frame, const CellState& state) {
    return !frame.trace || state.paths >= 2048 ||
           state.variance <= fmaxf(Square(0.06f), frame.settled_variance);
  }

  REMORA_FN static uint32_t Confidence(const Frame& frame, const CellState& state, float variance) {
    if (variance <= frame.settled_variance || IsExhausted(frame, state)) return kRemoraSettled;
    return static_cast<uint32_t>(clamp(-0.5f * log2f(variance), 0.0f, kRemoraSettled - 1.0f));
  }

  REMORA_FN static vec3 MeanNormal(const CacheView& cache, uint32_t record) {
    const CellState& state = cache.state[record];
    vec3 sum(0);
    if (RemoraKeyFacing(SplitKey(state.key)) == kRemoraAir) return sum;
    for (uint32_t i = 0; i < state.points; ++i)
      sum += cache.points[record * kPointsPerCell + i].normal();
    return sum / fmaxf(state.points, 1);
  }

  // The slope is rounded as the stream would, and L0 then gives the cell's own normal the
  // irradiance that was measured.
  REMORA_FN static uvec3 Fit(const Estimate& light, vec3 normal, int facing) {
    const float luminance = fmaxf(RemoraLuminance(light.color), 1e-20f);
    const float base = luminance - clamp(dot(light.slope, normal), -luminance / 2, luminance / 2);
    const vec3 slope = glm::round(light.slope / base * SlopeSteps(facing)) / SlopeSteps(facing);
    const vec3 color = light.color / clamp(1 + dot(slope, normal), 0.5f, 2.5f);
    return RemoraPackLight(color, slope * RemoraLuminance(color));
  }

  // Tells clients of the cell, unless what they hold is within its noise. False if there is no
  // room.
  REMORA_FN static bool Publish(const Frame& frame, uint32_t record, const Estimate& light) {
    const CacheView& cache = frame.cache;
    CellState& state = cache.state[record];
    const float variance = RelativeVariance(light);
    const uint32_t confidence = Confidence(frame, state, variance);

    const vec3 normal = MeanNormal(cache, record);
    const CellBounce& bounce = cache.bounce[record];
    const bool has_next = (bounce.flags & CellBounce::kNextPart) != 0;
    const RemoraCell cell =
        RemoraMakeCell(Fit(light, normal, RemoraKeyFacing(SplitKey(state.key))), bounce.walls,
                       kRemoraPresent | confidence | (has_next ? kRemoraNextPart : 0));

    if (state.Is(CellState::kPublished)) {
      const RemoraCell& held = cache.published[record];
      const uint32_t held_flags = RemoraFlags(held);
      const float moved = MaxComponent(abs(light.color - RemoraEvaluate(held.light, normal)));
      const bool is_news = moved > fmaxf(2 * sqrtf(variance), 0.015f) * MaxComponent(light.color) ||
                           confidence > (held_flags & kRemoraConfidenceMask) ||
                           has_next != ((held_flags & kRemoraNextPart) != 0) ||
                           (held.walls & kRemoraWallMask) != bounce.walls;
      if (!is_news) return true;
    }
    if (frame.changes.Push({state.key, cell}) == kNone) return false;
    cache.published[record] = cell;
    state.flags |= CellState::kPublished;
    return true;
  }
};

}  // namespace remora
