// The stage that turns samples into light, and light into changes for clients.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/stages/publish.h"
#include "kernels/stages/smooth.h"
#include "kernels/stages/stage.h"

namespace remora {

struct Resolve {
  Settings settings;
  CellSurfaces surfaces;
  uint32_t paths_to_find_light;  // A black cell stays awake until it has had these.
  // Writes:
  CellTable cells;  // Their variance and flags, and the light that paths end in.
  CellLight light;
  Stream<KeyedCell> changes;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (state.touched == 0) return;
    state.touched = 0;

    if (IsAirKey(state.key) && light.history[record].count() == 0)
      light.tints[record].KeepAsPrior();
    light.history[record].Add(light.fresh[record]);
    light.fresh[record] = {};
    if (light.history[record].count() > 0) {
      TakeInPaths(record);
    } else if (state.paths >= kPathsToGiveUp) {
      state.Sleep();
    }
    Estimate shown = light.shown[record];
    if (light.submitted != nullptr) {
      const Estimate submitted = Mean(light.submitted[record]);
      shown = settings.trace ? AddSubmitted(shown, submitted) : submitted;
    }
    if (shown.paths == 0 || !state.is_for_clients()) return;
    // Clients that lack it have its parent's light meanwhile, which is less noisy.
    if (state.is_detail() && !state.Is(CellState::kPublished) &&
        !settings.IsAsleep(state, ToleranceOf(UnpackRank(state.rank)))) {
      return;
    }
    const CellPublisher publisher{settings, surfaces, cells, light, changes};
    if (!publisher.Publish(record, shown, IsRestless(record))) {
      state.touched = 1;
    } else if (HasCaughtUp(state)) {
      state.Clear(CellState::kStale);
    }
  }

 private:
  // A cell has caught up with an edit after this many paths, or at this relative error. Looser
  // reports an edit as lit while old light still shows; stricter reports it long after it looks
  // done.
  static constexpr uint32_t kPathsToCatchUp = 2048;
  static constexpr float kErrorToCatchUp = 0.06f;

  // A cell sleeps anyway after the paths that would settle one with this relative variance a path.
  // Smaller leaves noise where light is rare; larger spends the ticks there.
  static constexpr float kMostVariancePerPath = 4;
  // A cell counts as covered once this many paths have all started inside a mover. Fewer overlook
  // an edge that sticks out; more waste rays.
  static constexpr uint32_t kPathsToGiveUp = 64;

  // A cell is no longer restless after this many paths with no change. Fewer spend bytes on noise;
  // more leave the lag of motion for longer once it ends.
  static constexpr uint32_t kPathsToCalmDown = 8192;

  // A cell is uneven if the variance among its points exceeds this many times their noise, plus
  // this share of its light, squared. Smaller makes paths longer; larger leaks light round corners.
  static constexpr float kUnevenNoiseFactor = 2;
  static constexpr float kUnevenShare = 0.4f;

  // Sharing hides detail within a cell's own noise, so a cell sleeps only when its own variance is
  // within this factor of the goal. Smaller costs paths; larger leaves settled light blurred.
  static constexpr float kMostGainFromSharing = 2;
  // A cell that tops up counts as unsettled once it keeps less than this share of its prior.
  // Smaller hides a real change from clients that wait; larger unsettles them by noise.
  static constexpr float kShareOfSoundPrior = 0.05f;
  // A restless cell stays awake while its new paths find less than this share of what it shows.
  // Smaller leaves a glow behind a door that has swung shut; larger keeps cells awake by noise.
  static constexpr float kShareToDoubt = 0.5f;

  REMORA_FN void TakeInPaths(uint32_t record) const {
    CellState& state = cells.state[record];
    PathCounts& counts = light.counts[record];
    const Estimate own = Mean(light.history[record]);
    const auto read = [&](uint32_t other) { return light.row[other]; };
    const Estimate shared = settings.plain
                                ? read(record)
                                : Smooth(cells, surfaces.middle, record, 2, counts.trusted, read);
    const Estimate& prior = light.prior[record];
    const bool is_restless = IsRestless(record);
    const auto [shown, prior_share] = Reconcile(prior, shared, Expect(state, is_restless));
    light.shown[record] = shown;
    if (IsAirKey(state.key)) {
      light.tints[record].Measure(TintSums::Of(light.at_points, record), own, shown);
    }
    state.Clear(CellState::kJudged);
    counts = {counts.valid, counts.valid * prior_share, shared.paths,
              RemoraLuminance(shared.color)};
    if (prior_share < kShareOfSoundPrior) state.Clear(CellState::kToppingUp);

    state.variance = SettlingVariance(state, own, shared, shown, counts);
    const bool seeks_light = RemoraLuminance(shown.color) == 0 && state.paths < paths_to_find_light;
    if (seeks_light) {
      state.variance = fmaxf(state.variance, kVarianceToWake * settings.settled_variance);
    }
    if (is_restless) state.variance = BoundUrgency(settings, shown, state.variance);
    // Black paths seem free of noise. It must not sleep on them while old light still shows.
    const bool is_in_doubt =
        is_restless && counts.fresh_luminance < kShareToDoubt * RemoraLuminance(shown.color);
    if (is_in_doubt) state.variance = fmaxf(state.variance, DoubtfulVariance(settings));
    const float paths = static_cast<float>(state.paths) + counts.trusted;
    state.SetIf(CellState::kExhausted, paths * settings.settled_variance >= kMostVariancePerPath &&
                                           !IsTestingPrior(state, counts) && !is_in_doubt &&
                                           !seeks_light);
    if (state.Is(CellState::kForMovers)) return;
    CellBounce& bounce = cells.bounce[record];
    bounce.irradiance = min(
        mix(own.color, prior.color, counts.trusted / (counts.trusted + own.paths)), kRemoraMaxLux);
    bounce.is_lit = true;
    // Few new paths can't show that it is even.
    bounce.is_uneven = IsUneven(record, own) || (bounce.is_uneven && own.paths < counts.trusted);
  }

  REMORA_FN static Expectation Expect(const CellState& state, bool is_restless) {
    if (is_restless) return Expectation::kMotion;
    const bool stands = state.Is(CellState::kToppingUp) || state.Is(CellState::kRestored);
    return stands ? Expectation::kSameLight : Expectation::kOtherLight;
  }

  REMORA_FN static bool IsTestingPrior(const CellState& state, const PathCounts& counts) {
    return counts.trusted > 0 && static_cast<float>(state.paths) < kPathsToTestPrior &&
           !state.Is(CellState::kRestored);
  }

  // The relative variance that decides on sleep. It leaves out the prior's paths that a change may
  // have made wrong, although they still calm what is shown.
  [[nodiscard]] REMORA_FN float SettlingVariance(const CellState& state, const Estimate& own,
                                                 const Estimate& shared, const Estimate& shown,
                                                 const PathCounts& counts) const {
    if (counts.trusted < counts.fresh) {
      return fmaxf(RelativeVariance(shared), RelativeVariance(own) / kMostGainFromSharing) *
             counts.fresh / (counts.fresh + counts.trusted);
    }
    return fmaxf(RelativeVariance(shown) * shown.paths / (counts.fresh + counts.trusted),
                 IsTestingPrior(state, counts) ? kVarianceToWake * settings.settled_variance : 0);
  }

  // Whether the cell's points differ by more than their noise explains.
  [[nodiscard]] REMORA_FN bool IsUneven(uint32_t record, const Estimate& own) const {
    const CellState& state = cells.state[record];
    if (RemoraKeyLevel(SplitKey(state.key)) < kBounceLevel || IsAirKey(state.key)) return false;
    const float points = state.points;
    const float mean = RemoraLuminance(own.color);
    float spread = 0;
    for (uint32_t i = 0; i < state.points; ++i) {
      const float sum = light.at_points[record * kPointsPerCell + i];
      spread += Square(sum * points / own.paths - mean) / points;
    }
    return spread > kUnevenNoiseFactor * points * own.variance + Square(kUnevenShare * mean);
  }

  [[nodiscard]] REMORA_FN bool HasCaughtUp(const CellState& state) const {
    return !settings.trace || state.paths >= kPathsToCatchUp ||
           state.variance <= fmaxf(Square(kErrorToCatchUp), settings.settled_variance);
  }

  // Changes keep coming, and it has had few paths since the last.
  [[nodiscard]] REMORA_FN bool IsRestless(uint32_t record) const {
    return light.past != nullptr && light.past[record].is_restless() &&
           cells.state[record].paths < kPathsToCalmDown;
  }
};

}  // namespace remora
