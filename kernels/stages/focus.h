// The stages that find the foci of rare light. See foci.h.
//
// One path in the whole world is enough. It reports a glint, and rays round the glint outline the
// focus. Every cell then tries whether that focus brings it light: see focus_trial.h.
#pragma once

#include "kernels/stages/trace.h"

namespace remora {

// How a focus was found, so that it can be looked at again.
struct FocusOrigin {
  Glint glint;
  float lux;  // What paths along the glint found when it last shone.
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
  Focus* all;  // The same, with those that have gone dark.
  FocusOrigin* origins;
  FocusTotals* totals;
};

// A focus matters to a cell if finding it by chance would add this much to the relative variance of
// a path. Smaller spends rays on what the guides find better; larger lets cells sleep before they
// have found it.
inline constexpr float kVarianceOfRareLight = 25;

// The light fills about this share of a focus's radius. Smaller keeps and tries foci that no cell
// will list; larger passes over some that would matter.
inline constexpr float kFocusFilling = 0.5f;

// `share` is that of all rays which find the focus.
REMORA_FN bool IsRare(float focus_lux, float share, float cell_lux) {
  return focus_lux > 0 &&
         Square(focus_lux / fmaxf(cell_lux, focus_lux)) > kVarianceOfRareLight * share;
}

struct Sighting {
  float lux;
  float distance;  // Of the first hit, or kFar.
};

// The mean of some paths that all set out in one direction.
template <typename Tracer>
REMORA_FN Sighting Sight(const SceneView& scene, const CellTable& cells, Tracer& tracer,
                         const Receiver& from, vec3 direction, uint32_t paths, Random& random) {
  const Ray first = LightRay(from.position, direction);
  const Hit first_hit = tracer.Trace(first);
  Sighting sighting{0, first_hit ? first_hit.distance : kFar};
  for (uint32_t i = 0; i < paths; ++i) {
    Path path(from, {vec2(0), 1}, {kBounceLevel, false}, random.Bits());
    Ray ray = first;
    for (Hit hit = first_hit;; hit = tracer.Trace(ray)) {
      if (path.Receive(scene, ray, hit)) path.TryEndingInCache(cells, nullptr, {});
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
  CellTable cells;
  Stream<Glint> glints;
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
  // A focus takes this share of the rays at most, about one bin of a guide, and less the more cells
  // for bounces it spans. Smaller leaves rare light to chance. Larger makes foci of the pieces of
  // any sunlit floor, which slows all paths and gains nothing.
  static constexpr float kLargestShare = 1.0f / kGuideBins;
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
    float lux = 0;
    uint32_t bright = 0;
    tracer.Share(
        kRepeats, [&](uint32_t i) { return Look(tracer, glint, glint.direction, i, own_seed); },
        [&](const Sample& sample) {
          lux += sample.sighting.lux / kRepeats;
          bright += sample.sighting.lux > kGlintRatio * glint.cell_lux;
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
    const float share =
        Square(kFocusFilling * focus.radius / length(focus.center - glint.from.position));
    const float size = fmaxf(focus.radius / cells.grid.SizeOf(kBounceLevel), 1);
    if (share * size > kLargestShare || !IsRare(share * lux, share, glint.cell_lux)) return {};
    return {focus, {glint, lux}};
  }

  template <typename Tracer>
  REMORA_FN Sample Look(Tracer& tracer, const Glint& glint, vec3 direction, uint32_t number,
                        uint32_t own_seed) const {
    Random random(Hash(number, own_seed));
    return {number, Sight(scene, cells, tracer, glint.from, direction, 2, random)};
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
    return {glint.from.position + basis.ToWorld(vec3(middle, 1)) * distance,
            kRadiusMargin * radius * distance};
  }
};

// One thread enters the new foci, so that two glints of one opening make one.
struct KeepFoci {
  Stream<Glint> glints;
  Array<const FoundFocus> found;  // For the first of those.
  // Writes:
  FocusTable table;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return 1; }

  REMORA_FN void Run(uint32_t /*item*/) const {
    FocusTotals& totals = *table.totals;
    for (uint32_t i = 0; i < min(glints.size(), found.size) && totals.live < kFocusEntries - 1;
         ++i) {
      const auto& [focus, origin] = found[i];
      if (focus.radius == 0 || !IsBorneOut(focus) || IsKnown(focus)) continue;
      uint32_t entry = 0;
      while (entry == 0 || table.foci[entry].radius > 0) entry = ++totals.newest % kFocusEntries;
      table.foci[entry] = table.all[entry] = focus;
      table.origins[entry] = origin;
      ++totals.live;
    }
  }

 private:
  // Every crevice of a detailed scene has rare light of its own, which is not worth a focus. One
  // that lights a room is the cause of many of the glints.
  [[nodiscard]] REMORA_FN bool IsBorneOut(const Focus& focus) const {
    // Of this many glints, one must point at it. Smaller misses the openings of a room that has
    // several; larger lets crevices take rays from the light.
    constexpr uint32_t kGlintsPerWitness = 3;
    uint32_t witnesses = 0;
    for (uint32_t i = 0; i < glints.size(); ++i) {
      const Glint& glint = glints.items[i];
      witnesses += FocusCone(focus, glint.from).Density(glint.direction) > 0;
    }
    return witnesses * kGlintsPerWitness >= glints.size();
  }

  [[nodiscard]] REMORA_FN bool IsKnown(const Focus& focus) const {
    // Smaller keeps one focus twice; larger lets a piece of one stand for the whole.
    constexpr float kSlack = 1.5f;
    for (uint32_t i = 1; i <= min(table.totals->newest, kFocusEntries - 1); ++i) {
      const Focus& known = table.foci[i];
      if (length(known.center - focus.center) + focus.radius < kSlack * known.radius) return true;
    }
    return false;
  }
};

// After an edit: takes the foci that have gone dark out of use, and brings back those that shine.
// Each is judged against what lies around it, so nightfall leaves it in use.
struct ReviewFoci {
  SceneView scene;
  CellTable cells;
  uint32_t seed;
  // Writes:
  FocusTable table;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return kFocusEntries; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t entry) const {
    if (table.all[entry].radius == 0) return;
    Random random(Hash(entry, seed));
    const Glint& glint = table.origins[entry].glint;
    const float around = LuxAround(tracer, glint.from, table.all[entry], random);
    float lux = 0;
    uint32_t bright = 0;
    for (uint32_t i = 0; i < kPaths; ++i) {
      const float found = Sight(scene, cells, tracer, glint.from, glint.direction, 1, random).lux;
      lux += found / kPaths;
      bright += found > kContrast * around;
    }
    const bool shines = bright >= kPaths / 2;
    if (shines) table.origins[entry].lux = lux;
    if (shines == (table.foci[entry].radius > 0)) return;
    table.foci[entry].radius = shines ? table.all[entry].radius : 0;
    AtomicAdd(table.totals->live, shines ? 1u : ~0u);
  }

 private:
  // The paths through a focus, and past it. Fewer drop or keep one by chance; more cost time after
  // each edit.
  static constexpr uint32_t kPaths = 4;
  static constexpr uint32_t kPathsAround = 8;
  // Those pass at this many times its radius. Smaller meets its own light; larger meets others'.
  static constexpr float kRadiiAround = 1.5f;
  // It shines while it is this many times as bright as they are. Smaller keeps one that is gone;
  // larger drops one that has another light beside it.
  static constexpr float kContrast = 3;

  template <typename Tracer>
  REMORA_FN float LuxAround(Tracer& tracer, const Receiver& from, const Focus& focus,
                            Random& random) const {
    const vec3 way = focus.center - from.position;
    const Basis basis(normalize(way));
    float lux = 0;
    for (uint32_t i = 0; i < kPathsAround; ++i) {
      const float angle = 2 * kPi * static_cast<float>(i) / kPathsAround;
      const vec3 aside = basis.ToWorld(vec3(cosf(angle), sinf(angle), 0));
      const vec3 direction = normalize(way + aside * (kRadiiAround * focus.radius));
      lux += Sight(scene, cells, tracer, from, direction, 1, random).lux / kPathsAround;
    }
    return lux;
  }
};

}  // namespace remora
