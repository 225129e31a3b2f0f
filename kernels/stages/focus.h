// The stages that find the foci of rare light, and tell the cells that see them. See foci.h.
//
// One path in the whole world is enough. It reports a glint, rays round the glint outline the
// focus, and then every cell tries whether that focus brings it light.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/stages/trace.h"

namespace remora {

// How a focus was found, so that it can be looked at again.
struct FocusOrigin {
  Glint glint;
  float lux;  // What a path along the glint finds.
};

struct FoundFocus {
  Focus focus;  // Unused if the glint came to nothing.
  FocusOrigin origin;
};

// Foci are numbered from 1 as they are found, and number n has entry n modulo kFocusEntries.
struct FocusTotals {
  uint32_t newest;
  uint32_t live;
};

struct FocusTable {
  Focus* foci;
  FocusOrigin* origins;
  FocusTotals* totals;
};

struct FocusCounters {
  uint32_t glints;
  uint32_t trials;     // Those that cells asked for, which may be more than they got.
  uint32_t restarted;  // Not zero once a cell has dropped its paths.
};

struct Sighting {
  float lux;
  float distance;  // Of the first hit, or kFar.
};

// The mean of some paths that all set out in one direction. They never end in the cache, where a
// cell with a firefly would pass for a focus.
template <typename Tracer>
REMORA_FN Sighting Sight(const SceneView& scene, Tracer& tracer,
                         const Receiver& from, vec3 direction, uint32_t paths, Random& random) {
  const Ray first{from.position, kFar, direction, false};
  const Hit first_hit = tracer.Trace(first);
  Sighting sighting{0, first_hit ? first_hit.distance : kFar};
  for (uint32_t i = 0; i < paths; ++i) {
    Path path(from, {vec2(0), 1}, {kRemoraLevels, false}, random.Bits());
    Ray ray = first;
    for (Hit hit = first_hit;; hit = tracer.Trace(ray)) {
      path.Receive(scene, ray, hit);
      if (!path.NextRay(scene, ray)) break;
    }
    sighting.lux += path.gathered_lux() / static_cast<float>(paths);
  }
  return sighting;
}

// Walks outwards from a glint along several spokes, until each goes dark. What those rays hit is
// the rim of an opening or of a bright patch, and so gives the distance of the focus. On a GPU a
// warp runs it, in the way of survey.h.
struct OutlineFoci {
  SceneView scene;
  Stream<Glint> glints;
  FocusTable known;
  uint32_t seed;
  // Writes:
  FoundFocus* found;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return glints.size(); }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const FoundFocus result = Outline(tracer, glints.items[index], Hash(index, seed));
    if (tracer.is_first_lane()) found[index] = result;
  }

 private:
  // A glint is traced again this many times. Fewer take a firefly from a later bounce for a focus;
  // more cost rays for each of those.
  static constexpr uint32_t kRepeats = 8;
  // The spokes, and the rays along each: from kWidestFocus inwards, each at this share of the last
  // one's angle. Fewer outline a focus loosely, and miss the smallest; more cost rays.
  static constexpr uint32_t kSpokes = 8;
  static constexpr uint32_t kRings = 12;
  static constexpr float kRingRatio = 0.6f;
  // A ray is dark under this share of the glint's light. Smaller takes in what lies around; larger
  // cuts off a soft edge.
  static constexpr float kDarkShare = 0.1f;
  // Smaller leaves out corners between the spokes; larger aims more rays past the light.
  static constexpr float kRadiusMargin = 1.15f;
  // This many spokes may stay bright to the end, as those along a slit do, or leave the scene.
  // Fewer miss openings; more take the edge of something large for a focus.
  static constexpr uint32_t kMostOpenSpokes = 2;

  struct Sample {
    uint32_t number;
    Sighting sighting;

    REMORA_FN explicit operator bool() const { return sighting.distance > 0; }
  };

  template <typename Tracer>
  REMORA_FN FoundFocus Outline(Tracer& tracer, Glint glint, uint32_t own_seed) const {
    if (IsKnown(tracer, glint)) return {};
    float lux = 0;
    uint32_t bright = 0;
    tracer.Share(
        kRepeats, [&](uint32_t i) { return Look(tracer, glint, glint.direction, i, own_seed); },
        [&](const Sample& sample) {
          lux += sample.sighting.lux / kRepeats;
          bright += sample.sighting.lux > glint.least_lux;
        });
    if (bright < kRepeats / 2) return {};
    // The glint may lie at the edge, so the second round starts from the middle.
    Focus focus{glint.from.position + glint.direction, 0};
    for (uint32_t round = 1; round <= 2; ++round) {
      const Focus next = FindRim(tracer, glint, normalize(focus.center - glint.from.position), lux,
                                 own_seed + round);
      if (next.radius <= focus.radius / 2) break;
      focus = next;
      const vec3 middle = normalize(focus.center - glint.from.position);
      const float there = Look(tracer, glint, middle, kSpokes * kRings, own_seed).sighting.lux;
      if (there <= lux) continue;
      lux = there;
      glint.direction = middle;
    }
    return {focus, {glint, lux}};
  }

  template <typename Tracer>
  REMORA_FN bool IsKnown(Tracer& tracer, const Glint& glint) const {
    bool is_known = false;
    tracer.Share(
        min(known.totals->newest + 1, uint32_t{kFocusEntries}),
        [&](uint32_t i) {
          return Sample{i, {0, FocusCone(known.foci[i], glint.from).Density(glint.direction)}};
        },
        [&](const Sample& /*sample*/) { is_known = true; });
    return is_known;
  }

  template <typename Tracer>
  REMORA_FN Sample Look(Tracer& tracer, const Glint& glint, vec3 direction, uint32_t number,
                        uint32_t own_seed) const {
    Random random(Hash(number, own_seed));
    return {number, Sight(scene, tracer, glint.from, direction, 2, random)};
  }

  // Where a ray crosses the plane at a distance of 1 along the axis. Ring 0 is the widest.
  REMORA_FN static vec2 Offset(uint32_t spoke, uint32_t ring) {
    const float angle = 2 * kPi * static_cast<float>(spoke) / kSpokes;
    return vec2(cosf(angle), sinf(angle)) * kWidestFocus *
           powf(kRingRatio, static_cast<float>(ring));
  }

  template <typename Tracer>
  REMORA_FN Focus FindRim(Tracer& tracer, const Glint& glint, vec3 axis, float lux,
                          uint32_t own_seed) const {
    const Basis basis(axis);
    vec2 rim[kSpokes] = {};
    float distances[kSpokes] = {};  // Zero while a spoke has no dark ray.
    tracer.Share(
        kSpokes * kRings,
        [&](uint32_t i) {
          const vec3 direction = basis.ToWorld(vec3(Offset(i % kSpokes, i / kSpokes), 1));
          const Sample sample = Look(tracer, glint, normalize(direction), i, own_seed);
          return sample.sighting.lux < kDarkShare * lux ? sample : Sample{};
        },
        [&](const Sample& dark) {
          rim[dark.number % kSpokes] = Offset(dark.number % kSpokes, dark.number / kSpokes);
          distances[dark.number % kSpokes] = dark.sighting.distance;
        });
    vec2 low(0);
    vec2 high(0);
    float nearness = 0;
    uint32_t closed = 0;
    for (uint32_t i = 0; i < kSpokes; ++i) {
      low = min(low, rim[i]);
      high = max(high, rim[i]);
      if (!(distances[i] > 0 && distances[i] < kFar)) continue;
      nearness += 1 / distances[i];
      ++closed;
    }
    if (closed < kSpokes - kMostOpenSpokes) return {};
    const float distance = static_cast<float>(closed) / nearness;
    const vec2 middle = (low + high) / 2.0f;
    float radius = 0;
    for (const vec2 point : rim) radius = fmaxf(radius, length(point - middle));
    return {glint.from.position + basis.ToWorld(vec3(middle, 1)) * distance, kRadiusMargin * radius * distance};
  }
};

// One thread enters the new foci, so that two glints of one opening make one.
struct KeepFoci {
  Stream<Glint> glints;
  const FoundFocus* found;
  // Writes:
  FocusTable table;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return 1; }

  REMORA_FN void Run(uint32_t /*item*/) const {
    FocusTotals& totals = *table.totals;
    const uint32_t first = totals.newest + 1;
    for (uint32_t i = 0; i < glints.size() && totals.live < kFocusEntries - 1; ++i) {
      const auto& [focus, origin] = found[i];
      bool is_new = focus.radius > 0;
      for (uint32_t n = first; is_new && n <= totals.newest; ++n) {
        const FocusCone cone(table.foci[n % kFocusEntries], origin.glint.from);
        is_new = cone.Density(origin.glint.direction) == 0;
      }
      if (!is_new) continue;
      uint32_t entry = 0;
      while (entry == 0 || table.foci[entry].radius > 0) entry = ++totals.newest % kFocusEntries;
      table.foci[entry] = focus;
      table.origins[entry] = origin;
      ++totals.live;
    }
  }
};

// After an edit: drops the foci that have gone dark.
struct ReviewFoci {
  SceneView scene;
  uint32_t seed;
  // Writes:
  FocusTable table;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return kFocusEntries; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t entry) const {
    // Fewer paths or a larger share drop a focus by chance; the opposite keeps one that is gone.
    constexpr uint32_t kPaths = 4;
    constexpr float kLeastShare = 0.1f;
    if (table.foci[entry].radius == 0) return;
    FocusOrigin& origin = table.origins[entry];
    Random random(Hash(entry, seed));
    const Sighting now =
        Sight(scene, tracer, origin.glint.from, origin.glint.direction, kPaths, random);
    if (now.lux >= kLeastShare * origin.lux) return;
    table.foci[entry].radius = 0;
    AtomicAdd(table.totals->live, ~0u);
  }
};

// Each cell tries the foci that are new to it, one a tick, and lists those that matter.
struct TryFoci {
  SceneView scene;
  FocusTable table;
  const CellPoint* points;
  uint32_t most_trials;
  uint32_t seed;
  // Writes:
  CellTable cells;  // Of those that start over, like their light.
  CellLight light;
  FociView lists;
  FocusCounters* counters;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t record) const {
    const uint32_t newest = table.totals->newest;
    uint32_t& tried = light.foci_tried[record];
    if (tried == newest || !SeeksFoci(cells, light.past, record)) return;
    tried = max(tried, newest - min(newest, uint32_t{kFocusEntries}));
    const float lux = SureLux(record);
    const Receiver at = PointOf(record, 0);
    for (; tried != newest; ++tried) {
      const uint32_t entry = (tried + 1) % kFocusEntries;
      const Focus focus = table.foci[entry];
      if (focus.radius == 0) continue;
      // The share of all rays that could find it, and the most light that it could bring.
      const float share = fminf(Square(focus.radius / length(focus.center - at.position)), 1);
      const float most_lux = share * table.origins[entry].lux;
      if (!Matters(most_lux, share, lux)) continue;
      if (AtomicAdd(counters->trials, 1u) >= most_trials) return;
      const bool is_missed = Try(tracer, record, entry, lux);
      // A cell that only gets its bounces has missed them too, if it is nearly black.
      const bool is_dark = RemoraLuminance(light.shown[record].color) < kShareOfBounce * most_lux;
      if (is_missed || is_dark) StartOver(record);
      ++tried;
      return;
    }
  }

 private:
  // A focus matters if it brings this share of a cell's light, and if finding it by chance would
  // add this much to the relative variance of a path. Smaller spends a quarter of the rays on
  // little; larger leaves fireflies.
  static constexpr float kLeastShareOfLight = 0.01f;
  static constexpr float kLeastVariance = 2;
  // A cell starts over if its paths so far would have found the focus fewer times than this.
  // Smaller leaves cells too dark; larger throws paths away.
  static constexpr float kHitsToHaveSeen = 10;
  static constexpr float kSigmasOfDoubt = 1.1f;  // A single hit is one standard error.
  // See Run. Smaller leaves the bounces out; larger starts dim rooms over for light next door.
  static constexpr float kShareOfBounce = 0.02f;

  // The least light that the cell can have. One chance hit of a focus may be all that it has seen.
  [[nodiscard]] REMORA_FN float SureLux(uint32_t record) const {
    const Estimate own = Mean(light.history[record]);
    const Estimate& known = own.paths > 0 ? own : light.shown[record];
    return fmaxf(RemoraLuminance(known.color) - sqrtf(known.variance) * kSigmasOfDoubt, 0);
  }

  // `share` is that of all rays which find it.
  REMORA_FN static bool Matters(float focus_lux, float share, float cell_lux) {
    const float of_light = focus_lux / fmaxf(fmaxf(cell_lux, focus_lux), 1e-20f);
    return of_light > kLeastShareOfLight && Square(of_light) > kLeastVariance * share;
  }

  [[nodiscard]] REMORA_FN Receiver PointOf(uint32_t record, uint32_t index) const {
    const CellState& state = cells.state[record];
    return ReceiverOf(cells.grid, state.key, points[record * kPointsPerCell + index % state.points]);
  }

  // True if the focus matters, and the cell's light may lack it.
  template <typename Tracer>
  REMORA_FN bool Try(Tracer& tracer, uint32_t record, uint32_t entry, float lux) const {
    const Focus focus = table.foci[entry];
    Random random(Hash(Hash(record, entry), seed));
    const uint32_t strata = random.Bits();
    float focus_lux = 0;
    float share = 0;
    for (uint32_t i = 0; i < kTrialRays; ++i) {
      const Receiver at = PointOf(record, i);
      const FocusCone cone(focus, at);
      if (!cone) continue;
      const vec3 direction = cone.Sample(Sobol(i, strata));
      if (IsListed(at, direction, entry)) continue;
      const float clear_m = length(focus.center - at.position) * kClearShare - focus.radius;
      if (tracer.Trace({at.position, clear_m, direction, true})) {
        if (i >= kTrialRays / 4 && share == 0) return false;
        continue;
      }
      const float own_share = cone.solid_angle() * at.Cosine(direction) / kPi / kTrialRays;
      focus_lux += own_share * Sight(scene, tracer, at, direction, 1, random).lux;
      share += own_share;
    }
    // The light comes through a part of the sphere.
    share = fminf(share, focus_lux / table.origins[entry].lux);
    if (!Matters(focus_lux, share, lux)) return false;
    for (uint32_t i = 0; i < cells.state[record].points; ++i) List(PointOf(record, i), entry);
    return static_cast<float>(cells.state[record].paths) * share < kHitsToHaveSeen;
  }

  // The rays of a trial. Fewer miss the light in a loose outline; more cost time for each focus.
  static constexpr uint32_t kTrialRays = 16;
  // A ray that is stopped within this share of the way does not see the focus. Smaller traces paths
  // from cells behind walls; larger mistakes a slanting rim for one.
  static constexpr float kClearShare = 0.7f;

  // Whether rays in that direction are aimed at another focus already.
  [[nodiscard]] REMORA_FN bool IsListed(const Receiver& at, vec3 direction, uint32_t entry) const {
    for (uint32_t left = AtomicLoad(lists.ListAt(at)); left != 0; left >>= 8) {
      const uint32_t other = left & 255;
      if (other != entry && FocusCone(table.foci[other], at).Density(direction) > 0) return true;
    }
    return false;
  }

  // It takes the place of the focus that could bring the least. Of two threads that list different
  // foci at once, one wins, and the block's other cells make up for it.
  REMORA_FN void List(const Receiver& at, uint32_t entry) const {
    const auto worth = [&](uint32_t other) {
      return FocusCone(table.foci[other], at).solid_angle() * table.origins[other].lux;
    };
    const uint32_t list = AtomicLoad(lists.ListAt(at));
    int shift = -1;
    float least = worth(entry);
    for (int i = 0; i < 8 * kFociPerList; i += 8) {
      if ((list >> i & 255) == entry) return;
      if (worth(list >> i & 255) >= least) continue;
      least = worth(list >> i & 255);
      shift = i;
    }
    if (shift >= 0) AtomicStore(lists.ListAt(at), (list & ~(255u << shift)) | entry << shift);
  }

  REMORA_FN void StartOver(uint32_t record) const {
    light.prior[record] = {};
    light.counts[record] = {};
    ForgetPaths(cells, light, record);
    AtomicStore(counters->restarted, 1u);
  }
};

}  // namespace remora
