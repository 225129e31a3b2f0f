// The stages that find out which cells the viewers and spots want.
#pragma once

#include "kernels/scene/scene_view.h"
#include "kernels/stages/want.h"

namespace remora {

// The rays of a viewer, and the visits to a spot, in one sweep. Fewer miss small cells; more make
// each sweep, and so settling, take longer.
inline constexpr uint32_t kViewerRaysPerSweep = 1 << 18;
inline constexpr uint32_t kSpotVisitsPerSweep = 8;
// What a visit costs, with its look-ups. Smaller overruns the tick; larger slows the sweep.
inline constexpr double kRaysPerSpotVisit = 3;

// How far ahead a moving viewer or spot wants cells. Shorter, it outruns its light; longer, it gets
// cells that it never reaches.
inline constexpr float kLookAheadSeconds = 0.7f;

// The nearness of a spot, and of a cell at a viewer's eye. The rest of a byte is for their parents.
inline constexpr int kNearest = 224;

struct ViewerView {
  vec3 position;
  vec3 forward;
  vec3 velocity;
  float resolution_scale;
  float fair_scale;  // The resolution scale that fits its client's share of the table.
  int importance;
  uint32_t thinning;  // It casts one in this many of a sweep's rays.
  bool wants_detail;  // For what lies ahead.
  uint32_t client;    // An index into the findings.
  uint32_t seed;      // Its own, or viewers side by side would count each other's hits again.
};

struct alignas(16) SpotView {
  vec3 position;
  vec3 normal;
  float footprint_m;
  uint32_t steps_down : 8;  // Of importance, from its client's.
  uint32_t client : 24;
};

// What one client's spots have in common.
struct SpotShare {
  int importance;
  uint32_t thinning;  // They get one in this many of their visits.
  float excess;       // They are this many times as many as fit its share of the table.
};

// One tick's piece of a sweep.
struct ViewerRays {
  Array<const ViewerView> viewers;
  uint32_t first = 0;
  uint32_t count = 0;   // For each viewer.
  uint32_t weight = 1;  // How many rays of a full sweep each stands for.
};
struct SpotVisits {
  Array<const SpotView> spots;
  const SpotShare* shares = nullptr;  // In the clients' order.
  uint32_t first = 0;
  uint32_t count = 0;  // In all.
};

// A ray from a viewer. Half go all the way round, so that turning never misses.
//
// `seed` repeats every kWantedSweeps sweeps. So a viewer that stands still keeps finding the same
// cells, however long others or edits keep the sweeps going.
struct LookAround {
  SceneView scene;
  ViewerRays rays;
  uint32_t seed;
  // Writes:
  CellMarker any_marker;
  Findings* findings;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return rays.viewers.size * rays.count; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const ViewerView& viewer = rays.viewers[index / rays.count];
    const uint32_t number = rays.first / viewer.thinning + index % rays.count;
    if (number >= (rays.first + rays.count) / viewer.thinning) return;
    const uint32_t weight = rays.weight * viewer.thinning;
    const CellMarker marker = any_marker.For({findings + viewer.client, weight});
    Random random(Hash(number, viewer.seed ^ seed));

    const bool has_forward = dot(viewer.forward, viewer.forward) > 0;
    const vec2 u = Sobol(number / 2, Hash(seed, number % 2));
    const vec3 direction = has_forward && number % 2 == 0
                               ? Basis(viewer.forward).ToWorld(SampleCap(u, kAheadCosine))
                               : SampleCap(u, -1);
    // A third of the rays start where the viewer is now.
    const float ahead_s = fmaxf(random.Next() * 1.5f - 0.5f, 0) * kLookAheadSeconds;
    const Ray ray{viewer.position + viewer.velocity * ahead_s, kFar, direction, false};
    const Hit hit = tracer.Trace(ray);

    const bool behind = has_forward && dot(direction, viewer.forward) < kAheadCosine;
    // Each step up is half as likely and a cell keeps its highest, which so follows its pixels.
    const int steps_down = HighestBit(random.Bits() >> (32 - kCoverageSteps) | 1);
    const int importance = viewer.importance - steps_down - (behind ? kBehindSteps : 0);
    if (hit) {
      const SurfacePoint landing = Land(scene.surfaces, ray, hit);
      const Receiver point{landing.position, landing.normal};
      const Lods lod = LodsAt(viewer, hit.distance);
      Rank rank = MakeRank(importance, Nearness(hit.distance), true, kRaysToBeWanted - 1);
      rank.is_on_mover = scene.surfaces.IsMover(hit);
      rank.may_refine = viewer.wants_detail && !behind && !rank.is_on_mover;
      if (rank.is_on_mover) marker.witness.ReportMover();
      marker.WantSurface(point, lod, rank, random);
      if (random.Next() < kParentShare) marker.WantParent(point, lod, rank, random);
    }
    const float cell_size_m = marker.cells.grid.cell_size_m;
    if (random.Next() < kAirShare) {
      const float distance =
          hit && random.Next() < kAirAtHitShare
              ? kAirAtHitDistance * hit.distance
              : fminf(hit.distance, kAirReachCells * cell_size_m) * Square(random.Next());
      const Rank rank =
          MakeRank(viewer.importance - kAirSteps, Nearness(distance), false, kRaysToWantAir - 1);
      marker.WantAir(ray.origin + direction * distance, LodsAt(viewer, distance), rank, random);
    }
    if (random.Next() < kCoarseAirShare) {
      // Whatever is in the way: a client's meshes may show what the server's hide.
      const float distance =
          cell_size_m * exp2f(kCoarseAirFirstOctave + kCoarseAirOctaves * random.Next());
      const Rank rank = MakeRank(viewer.importance - kCoarseAirSteps, Nearness(distance), false);
      Lods lod = LodsAt(viewer, distance);
      lod.read += kCoarseAirLevels;
      any_marker.For({findings + viewer.client, weight, true})
          .WantAir(ray.origin + direction * distance, lod, rank, random);
    }
  }

 private:
  // The cone that gets the other half of the rays: 50 degrees from forward. Narrower misses the
  // picture's edges; wider finds its small cells later.
  static constexpr float kAheadCosine = 0.64f;

  // Steps of importance, two of which halve a cell's paths. Smaller takes paths from what fills the
  // picture; larger leaves small cells, those behind and the air noisy for longer.
  static constexpr int kCoverageSteps = 6;
  static constexpr int kBehindSteps = 7;
  static constexpr int kAirSteps = 8;
  static constexpr int kCoarseAirSteps = 10;

  // The shares of the rays that also want a parent, air on their way, and coarse air. Smaller
  // leaves gaps among those; larger costs look-ups and finds nothing new.
  static constexpr float kParentShare = 0.25f;
  static constexpr float kAirShare = 0.125f;
  static constexpr float kCoarseAirShare = 1.0f / 64;
  // Of the air, the share just before the hit, for things too thin for a surface cell to find.
  // Smaller leaves those to coarser air; larger thins out the open air.
  static constexpr float kAirAtHitShare = 0.3f;
  // Where that air is, as a share of the hit's distance. Smaller lands in a cell that does not
  // reach the thing; larger may round to behind it.
  static constexpr float kAirAtHitDistance = 0.99f;

  // How much air is kept. Less leaves moving things with coarser light, or a miss; more costs cells
  // and bytes where nothing is drawn.
  static constexpr int kRaysToWantAir = 3;
  static constexpr float kAirReachCells = 512;       // In finest cells: 32 m by default.
  static constexpr float kCoarseAirFirstOctave = 4;  // Of its distance in finest cells: from 1 m,
  static constexpr float kCoarseAirOctaves = 6;      // to 64 m.
  static constexpr float kCoarseAirLevels = 2;       // Above the air that a viewer reads there.

  // What doubling the distance takes from a cell's nearness. Smaller, eviction can't tell near from
  // far; larger, the range ends before 128 m.
  static constexpr float kNearnessPerOctave = 32;

  [[nodiscard]] REMORA_FN Lods LodsAt(const ViewerView& viewer, float distance) const {
    const float footprint_m = RemoraFootprintAt(distance);
    const float cells_per_m = any_marker.cells.grid.cells_per_m();
    const float read = RemoraLod(footprint_m / viewer.resolution_scale, cells_per_m);
    if (viewer.fair_scale >= viewer.resolution_scale) return {read};
    return {read, RemoraLod(footprint_m / viewer.fair_scale, cells_per_m)};
  }
  REMORA_FN static int Nearness(float distance) {
    return kNearest - static_cast<int>(kNearnessPerOctave * log2f(1 + distance));
  }
};

// A visit to a spot.
struct VisitSpots {
  SceneView scene;
  SpotVisits visits;
  uint32_t seed;
  // Writes:
  CellMarker any_marker;
  Findings* findings;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return visits.count; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const SpotView& spot = visits.spots[(visits.first + index) % visits.spots.size];
    const SpotShare& share = visits.shares[spot.client];
    if (share.thinning > 1 && Hash(visits.first + index, ~seed) % share.thinning != 0) return;
    // One unsettled spot is enough to keep its client waiting.
    const CellMarker marker = any_marker.For({findings + spot.client, kUnsettledRays + 1});
    Random random(Hash(visits.first + index, seed));
    const Lods lod{RemoraLod(spot.footprint_m, marker.cells.grid.cells_per_m())};
    const Rank rank =
        RaiseTier(MakeRank(share.importance - static_cast<int>(spot.steps_down), kNearest, true),
                  TierOfSpot(spot, static_cast<int>(lod.read), share.excess));
    const Receiver asked{spot.position, spot.normal};
    if (asked.in_air()) return marker.WantAir(spot.position, lod, rank, random);

    const float size = marker.cells.grid.SizeOf(static_cast<int>(lod.read));
    Ray ray{spot.position + spot.normal * (kLiftCells * size), (kSearchCells + kLiftCells) * size,
            -spot.normal, false};
    Hit hit = tracer.Trace(ray);
    if (!hit) {
      ray.origin = spot.position + spot.normal * (kSearchCells * size);
      hit = tracer.Trace(ray);
    }
    marker.WantSurface(asked, lod, rank, random);
    if (!hit) return marker.WantAir(spot.position, lod, rank, random);

    const SurfacePoint landing = Land(scene.surfaces, ray, hit);
    const Receiver found{landing.position, landing.normal};
    Rank found_rank = rank;
    found_rank.is_on_mover = scene.surfaces.IsMover(hit);
    if (found_rank.is_on_mover) marker.witness.ReportMover();
    marker.WantSurface(found, lod, found_rank, random);
    marker.WantParent(found, lod, found_rank, random);
  }

 private:
  // How far behind or before a spot the server's surface is looked for, and how far above it the
  // first ray starts. Shorter takes a simplified mesh for air; longer finds some other surface.
  static constexpr float kSearchCells = 0.55f;
  static constexpr float kLiftCells = 0.05f;

  // Scattered spots are no fewer on a coarser level, so lots decide which lie within the share.
  // Spots that are close together then fall back on the parents of those. The lot goes by the cell,
  // so that a client can't draw again.
  [[nodiscard]] REMORA_FN int TierOfSpot(const SpotView& spot, int level, float excess) const {
    if (excess <= 1) return 0;
    const uvec2 key = SplitKey(any_marker.cells.grid.KeyAt(spot.position, level, 0));
    const float shares = excess * UnitFloat(Hash(key.x, key.y));
    return static_cast<int>(ceilf(log2f(fmaxf(shares, 1)) / 2));
  }
};

// Where submitted rays land. A landing with a zero normal is the sky.
struct CastRays {
  SceneView scene;
  Array<const Ray> rays;
  // Writes:
  SpotView* landings;
  uint64_t* ray_count = nullptr;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return rays.size; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    Record(index, rays[index], tracer.Trace(rays[index]));
  }

  REMORA_FN void Record(uint32_t index, const Ray& ray, const Hit& hit) const {
    SurfacePoint landing{vec3(0), vec3(0), false};
    if (hit) landing = Land(scene.surfaces, ray, hit);
    landings[index] = {landing.position, landing.normal, 0, 0, 0};
  }
};

}  // namespace remora
