// The stages that tell cells of the foci which they see. Each cell tries those that are new to it,
// one a tick, and lists those that matter.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/stages/focus.h"

namespace remora {

struct FocusTrial {
  uint32_t record;
  uint32_t entry;
  float cell_lux;  // The least that the cell can have.
  bool is_dark;    // Beside what the focus could bring.
  bool matters = false;
  bool lacks_bounce = false;  // It is dark, although it sees surfaces that the focus lights.
};

struct FocusCounters {
  uint32_t trials;     // Those that cells asked for, which may be more than they got.
  uint32_t restarted;  // Not zero once a cell has dropped its paths.
};

// Passes over the foci that could not matter to a cell, even with nothing in the way.
struct QueueFocusTrials {
  FocusTable table;
  CellTable cells;
  // Writes:
  CellLight light;  // Which foci have been tried.
  Stream<FocusTrial> trials;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    const uint32_t newest = table.totals->newest;
    uint32_t& tried = light.foci_tried[record];
    if (tried == newest || !SeeksFoci(cells, light.past, record)) return;
    tried = max(tried, newest - min(newest, uint32_t{kFocusEntries}));
    const float lux = SureLux(record);
    const vec3 center = CellBox(cells.grid, cells.state[record].key).center;
    for (; tried != newest; ++tried) {
      const uint32_t entry = (tried + 1) % kFocusEntries;
      const Focus focus = table.foci[entry];
      const float share = Square(focus.radius / fmaxf(length(focus.center - center), 1e-6f));
      const float most_lux = share * table.origins[entry].lux;
      if (!IsRare(most_lux, share * Square(kFocusFilling), lux)) continue;
      const bool is_dark = RemoraLuminance(light.shown[record].color) < kShareOfBounce * most_lux;
      if (trials.Push({record, entry, lux, is_dark}) != kNone) ++tried;
      return;
    }
  }

 private:
  // A cell is dark with less than this share of what a focus could bring. Smaller leaves out the
  // bounces of its light; larger starts dim rooms over.
  static constexpr float kShareOfBounce = 0.02f;

  // One chance hit of a focus may be all that a cell has seen, and that is one standard error.
  [[nodiscard]] REMORA_FN float SureLux(uint32_t record) const {
    constexpr float kSigmasOfDoubt = 1.1f;
    const Estimate own = Mean(light.history[record]);
    const Estimate& known = own.paths > 0 ? own : light.shown[record];
    return fmaxf(RemoraLuminance(known.color) - sqrtf(known.variance) * kSigmasOfDoubt, 0);
  }
};

// On a GPU a warp runs each trial, in the way of survey.h.
struct TryFoci {
  SceneView scene;
  CellTable cells;
  const CellPoint* points;
  FocusTable table;
  FociView lists;
  uint32_t seed;
  // Writes:
  Stream<FocusTrial> trials;  // Whether they matter.
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return trials.size(); }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    FocusTrial trial = trials.items[index];
    Sample sum{0, 0};
    tracer.Share(
        kRays, [&](uint32_t i) { return Aim(tracer, trial, i); },
        [&](const Sample& sample) {
          sum.lux += sample.lux / kRays;
          sum.share += sample.share / kRays;
        });
    // The light comes through a part of the sphere.
    const float share = fminf(sum.share, sum.lux / table.origins[trial.entry].lux);
    trial.matters = IsRare(sum.lux, share, trial.cell_lux);
    if (trial.is_dark && !trial.matters) {
      tracer.Share(
          kRays,
          [&](uint32_t i) {
            return Sample{0, SeesBounce(tracer, trial, i) ? 1.0f : 0};
          },
          [&](const Sample& /*sample*/) { trial.lacks_bounce = true; });
    }
    if (tracer.is_first_lane()) trials.items[index] = trial;
  }

 private:
  // Fewer miss the light in a loose outline; more cost time for each focus.
  static constexpr uint32_t kRays = 32;
  // A ray that is stopped within this share of the way does not see the focus. Smaller traces paths
  // from cells behind walls; larger mistakes a slanting rim for one.
  static constexpr float kClearShare = 0.7f;

  struct Sample {
    float lux;
    float share;

    REMORA_FN explicit operator bool() const { return share > 0; }
  };

  [[nodiscard]] REMORA_FN Receiver PointOf(uint32_t record, uint32_t i) const {
    const CellState& state = cells.state[record];
    return ReceiverOf(cells.grid, state.key, points[record * kPointsPerCell + i % state.points]);
  }

  template <typename Tracer>
  REMORA_FN Sample Aim(Tracer& tracer, const FocusTrial& trial, uint32_t i) const {
    const uint32_t own_seed = Hash(trial.record, seed);
    return AimFrom(tracer, PointOf(trial.record, i), trial.entry, Sobol(i, own_seed),
                   Hash(i, own_seed));
  }

  // Whether a ray from the cell lands where the focus brings light.
  template <typename Tracer>
  REMORA_FN bool SeesBounce(Tracer& tracer, const FocusTrial& trial, uint32_t i) const {
    const Receiver at = PointOf(trial.record, i);
    Random random(Hash(i, Hash(trial.record, ~seed)));
    const Ray ray = LightRay(at.position, SampleDirection(at, random.Next2()));
    const Hit hit = tracer.Trace(ray);
    if (!hit) return false;
    const SurfacePoint landing = Land(scene.surfaces, ray, hit);
    const vec2 u = random.Next2();
    return AimFrom(tracer, {landing.position, landing.normal}, trial.entry, u, random.Bits()).lux >
           0;
  }

  template <typename Tracer>
  REMORA_FN Sample AimFrom(Tracer& tracer, const Receiver& at, uint32_t entry, vec2 u,
                           uint32_t own_seed) const {
    const Focus focus = table.foci[entry];
    const FocusCone cone(focus, at);
    if (!cone) return {};
    const vec3 direction = cone.Sample(u);
    const float clear_m = length(focus.center - at.position) * kClearShare - focus.radius;
    if (IsListed(at, direction, entry) || tracer.Trace({at.position, clear_m, direction, true})) {
      return {};
    }
    Random random(own_seed);
    const float share = cone.solid_angle() * at.Cosine(direction) / kPi;
    return {share * Sight(scene, cells, tracer, at, direction, 1, random).lux, share};
  }

  // Whether rays in that direction are aimed at another focus already.
  [[nodiscard]] REMORA_FN bool IsListed(const Receiver& at, vec3 direction, uint32_t entry) const {
    for (uint32_t left = lists.ListAt(at); left != 0; left >>= 8) {
      const uint32_t other = left & 255;
      if (other != entry && FocusCone(table.foci[other], at).Density(direction) > 0) return true;
    }
    return false;
  }
};

// A cell to which a focus matters starts over. Its paths so far have missed it, or are noisy with
// it.
struct AdoptFoci {
  FocusTable table;
  Stream<FocusTrial> trials;
  const CellPoint* points;
  // Writes:
  CellTable cells;
  CellLight light;
  FociView lists;
  FocusCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return trials.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const auto [record, entry, cell_lux, is_dark, matters, lacks_bounce] = trials.items[index];
    const CellState& state = cells.state[record];
    for (uint32_t i = 0; i < state.points && matters; ++i) {
      List(ReceiverOf(cells.grid, state.key, points[record * kPointsPerCell + i]), entry);
    }
    if (!matters && !lacks_bounce) return;
    light.prior[record] = {};
    light.counts[record] = {};
    ForgetPaths(cells, light, record);
    AtomicStore(counters->restarted, 1u);
  }

 private:
  // The cells of one block may list different foci at once.
  REMORA_FN void List(const Receiver& at, uint32_t entry) const {
    uint32_t& list = lists.ListAt(at);
    for (uint32_t seen = AtomicLoad(list);;) {
      const uint32_t wanted = WithEntry(seen, at, entry);
      if (wanted == seen) return;
      const uint32_t found = AtomicCompareExchange(list, seen, wanted);
      if (found == seen) return;
      seen = found;
    }
  }

  // It takes the place of the focus that could bring the least.
  [[nodiscard]] REMORA_FN uint32_t WithEntry(uint32_t list, const Receiver& at,
                                             uint32_t entry) const {
    const auto worth = [&](uint32_t other) {
      return FocusCone(table.foci[other], at).solid_angle() * table.origins[other].lux;
    };
    int shift = -1;
    float least = worth(entry);
    for (int i = 0; i < 8 * kFociPerList; i += 8) {
      if ((list >> i & 255) == entry) return list;
      if (worth(list >> i & 255) >= least) continue;
      least = worth(list >> i & 255);
      shift = i;
    }
    return shift < 0 ? list : (list & ~(255u << shift)) | entry << shift;
  }
};

}  // namespace remora
