// The stages that find out which cells are wanted.
#pragma once

#include "kernels/stages/frame.h"

namespace remora {

inline constexpr uint32_t kViewerRaysPerSweep = 1 << 18;
inline constexpr uint32_t kSpotVisitsPerSweep = 8;

// A viewer's cell counts once this many rays have found it, less one for every other sweep. One
// that covers only a few pixels never does, and leaves them to its neighbours and its parent.
inline constexpr int kRaysToBeWanted = 4;

// Marks a record as wanted. A rank that nobody confirms decays with each sweep. Threads may
// overwrite each other's ranks: the next ray mends it.
REMORA_FN void Confirm(const Frame& frame, uint32_t record, Rank rank) {
  CellState& state = frame.cache.state[record];
  const int age = static_cast<int>(min(frame.sweep - AtomicLoad(state.sweep), 255u));
  const uint32_t old_bits = AtomicLoad(state.rank);
  const Rank old = UnpackRank(old_bits);
  rank.is_primary |= old.is_primary && old.importance - age > rank.importance;
  const int regrown = min((age + static_cast<int>(frame.sweep % 2)) / 2, kRaysToBeWanted);
  if (old.importance > 0)
    rank.doubt = old.doubt == 0 ? 0 : min<int>(rank.doubt, old.doubt + regrown - 1);
  rank.importance = max<int>(rank.importance, old.importance - age);
  rank.nearness = max<int>(rank.nearness, old.nearness - age);
  if (PackRank(rank) != old_bits) AtomicStore(state.rank, PackRank(rank));
  if (age != 0) AtomicStore(state.sweep, frame.sweep);
}

REMORA_FN Rank MakeRank(int importance, int nearness, bool is_primary, int doubt = 0) {
  return {static_cast<uint8_t>(max(importance, 1)), static_cast<uint8_t>(clamp(nearness, 0, 255)),
          is_primary, static_cast<uint8_t>(max(doubt, 0))};
}

// Wants the part of a cell that reaches `point`, and the parts that lead a client to it.
REMORA_FN void Want(const Frame& frame, Key key, const Receiver& point, Rank rank) {
  const Part part = FindPart(frame.cache, key, point.position, point.normal, [&](uint32_t record) {
    Confirm(frame, record, MakeRank(rank.importance - 4, rank.nearness, false, rank.doubt));
  });
  if (part.record != kNone) {
    Confirm(frame, part.record, rank);
  } else if (part.key != 0) {
    frame.cache.requests.Push({part.key, PackRank(rank), 0});
  }
}

// One of the facings that the filter reads for a normal, as often as it counts there.
REMORA_FN int ChooseFacing(vec3 normal, Random& random) {
  const vec3 weights = RemoraFacingWeights(normal);
  const float u = random.Next() * (weights.x + weights.y + weights.z);
  return RemoraFacingOnAxis(normal, u < weights.x ? 0 : (u < weights.x + weights.y ? 1 : 2));
}

REMORA_FN int ChooseLevel(float lod, Random& random) {
  const int level = static_cast<int>(lod) + (random.Next() < RemoraLevelBlend(lod) ? 1 : 0);
  return min(level, kRemoraLevels - 1);
}

REMORA_FN Key KeyAt(const CacheView& cache, vec3 position, int level, int facing) {
  return JoinKey(RemoraKey(cache.Locate(position, level).cell, level, facing));
}

// Wants one of the cells that the filter reads at a surface point, as often as it counts there.
REMORA_FN void WantSurface(const Frame& frame, const Receiver& point, float lod, Rank rank,
                           Random& random) {
  const int level = ChooseLevel(lod, random);
  const int facing = ChooseFacing(point.normal, random);
  vec3 offset = random.Next3() - 0.5f;  // Slid along the facing's axis, onto the surface.
  const vec3 axis = AxisOf(facing / 2);
  offset -= axis * (dot(offset, point.normal) / dot(axis, point.normal));
  const vec3 position = point.position + offset * frame.cache.SizeOf(level);
  Want(frame, KeyAt(frame.cache, position, level, facing), point, rank);
}

// Wants one of the coarser cells that a client falls back on.
REMORA_FN void WantParent(const Frame& frame, const Receiver& point, float lod, Rank rank,
                          Random& random) {
  const int above = 1 + static_cast<int>(3 * Square(random.Next()));
  const int level = min(static_cast<int>(lod) + above, kRemoraLevels - 1);
  Want(frame, KeyAt(frame.cache, point.position, level, ChooseFacing(point.normal, random)), point,
       MakeRank(rank.importance - 6, rank.nearness + 8 * above, false, rank.doubt - above));
}

REMORA_FN void WantAir(const Frame& frame, vec3 position, float lod, Rank rank, Random& random) {
  const int level = ChooseLevel(RemoraAirLod(lod, frame.cache.cells_per_m()), random);
  const vec3 offset = (random.Next3() - 0.5f) * frame.cache.SizeOf(level);
  Want(frame, KeyAt(frame.cache, position + offset, level, kRemoraAir), {position, vec3(0)}, rank);
}

// A ray from a viewer. Half go all the way round, so that turning never misses.
struct LookAround {
  REMORA_FN static uint32_t Count(const Frame& frame) {
    return frame.viewers.size * frame.rays_per_viewer;
  }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& tracer, uint32_t index) {
    constexpr float kAheadCosine = 0.64f;  // 50 degrees.
    constexpr float kLookAheadSeconds = 0.7f;
    const ViewerView& viewer = frame.viewers[index / frame.rays_per_viewer];
    const uint32_t number = frame.first_viewer_ray + index % frame.rays_per_viewer;
    Random random(Hash(index, frame.tick));

    const bool has_forward = dot(viewer.forward, viewer.forward) > 0;
    const vec2 u = Sobol(number / 2, Hash(frame.sweep, number % 2));
    const vec3 direction = has_forward && number % 2 == 0
                               ? Basis(viewer.forward).ToWorld(SampleCap(u, kAheadCosine))
                               : SampleCap(u, -1);
    const float lead = fmaxf(random.Next() * 1.5f - 0.5f, 0) * kLookAheadSeconds;
    const Ray ray{viewer.position + viewer.velocity * lead, kFar, direction, false};
    const Hit hit = tracer.Trace(ray);

    const bool behind = has_forward && dot(direction, viewer.forward) < kAheadCosine;
    // Each step up is half as likely and a cell keeps its highest, which so follows its pixels.
    const int steps_down = HighestBit(random.Bits() >> 26 | 1);
    const int importance = viewer.importance - steps_down - (behind ? 2 : 0);
    if (hit) {
      const SurfacePoint landing = Land(ray, hit, frame.surfaces.FacetOf(hit.triangle));
      const Receiver point{landing.position, landing.normal};
      const float lod = Lod(frame, viewer, hit.distance);
      const Rank rank = MakeRank(importance, Nearness(hit.distance), true, kRaysToBeWanted - 1);
      WantSurface(frame, point, lod, rank, random);
      if (random.Next() < 0.25f) WantParent(frame, point, lod, rank, random);
    }
    if (random.Next() < 0.125f) {
      // Also just before the hit, for things too thin for a surface cell to find.
      const float reach = 512 * frame.cache.cell_size_m;
      const float distance = hit && random.Next() < 0.3f
                                 ? 0.99f * hit.distance
                                 : fminf(hit.distance, reach) * Square(random.Next());
      WantAir(frame, ray.origin + direction * distance, Lod(frame, viewer, distance),
              MakeRank(viewer.importance - 8, Nearness(distance), false, 2), random);
    }
    if (random.Next() < 1.0f / 64) {
      // Coarse air, whatever is in the way: a client's meshes may show what the server's hide.
      const float distance = frame.cache.cell_size_m * exp2f(4 + 6 * random.Next());
      WantAir(frame, ray.origin + direction * distance, Lod(frame, viewer, distance) + 2,
              MakeRank(viewer.importance - 10, Nearness(distance), false), random);
    }
  }

 private:
  REMORA_FN static float Lod(const Frame& frame, const ViewerView& viewer, float distance) {
    return RemoraLod(RemoraFootprintAt(distance) / viewer.resolution_scale,
                     frame.cache.cells_per_m());
  }
  REMORA_FN static int Nearness(float distance) {
    return 224 - static_cast<int>(32 * log2f(1 + distance));
  }
};

// A visit to a spot.
struct VisitSpots {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.spot_visits; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& tracer, uint32_t index) {
    const SpotView& spot = frame.spots[(frame.first_spot_visit + index) % frame.spots.size];
    Random random(Hash(index, ~frame.tick));
    const float lod = RemoraLod(spot.footprint_m, frame.cache.cells_per_m());
    const Rank rank = MakeRank(spot.importance, 224, true);
    const Receiver asked{spot.position, spot.normal};
    if (asked.in_air()) return WantAir(frame, spot.position, lod, rank, random);

    // The server's surface may lie half a cell behind or before the client's.
    const float size = frame.cache.SizeOf(static_cast<int>(lod));
    Ray ray{spot.position + spot.normal * (0.05f * size), 0.6f * size, -spot.normal, false};
    Hit hit = tracer.Trace(ray);
    if (!hit) {
      ray.origin = spot.position + spot.normal * (0.55f * size);
      hit = tracer.Trace(ray);
    }
    WantSurface(frame, asked, lod, rank, random);
    if (!hit) return WantAir(frame, spot.position, lod, rank, random);

    const SurfacePoint landing = Land(ray, hit, frame.surfaces.FacetOf(hit.triangle));
    const Receiver found{landing.position, landing.normal};
    WantSurface(frame, found, lod, rank, random);
    WantParent(frame, found, lod, rank, random);
  }
};

// Where submitted rays land. A landing with a zero normal is the sky.
struct CastRays {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.rays.size; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& tracer, uint32_t index) {
    Record(frame, index, frame.rays[index], tracer.Trace(frame.rays[index]));
  }

  REMORA_FN static void Record(const Frame& frame, uint32_t index, const Ray& ray, const Hit& hit) {
    SurfacePoint landing{vec3(0), vec3(0), false};
    if (hit) landing = Land(ray, hit, frame.surfaces.FacetOf(hit.triangle));
    frame.landings[index] = {landing.position, landing.normal, 0, 0};
  }
};

}  // namespace remora
