// The stages that place reflection probes, and fill them with what they see.
#pragma once

#include "kernels/stages/stage.h"
#include "kernels/transport/path.h"
#include "shaders/probe_maths.h"

namespace remora {

// The places in a cell that are tried for its probe, and the rays that judge each. Fewer leave
// probes in walls; more make a new view wait.
inline constexpr uint32_t kProbePlaces = 12;
inline constexpr uint32_t kRaysPerProbePlace = 32;

// As RemoraProbePlace takes it. The first is the middle of the cell, and all keep off its sides.
REMORA_FN uint32_t CandidatePlace(uint32_t number) {
  const vec3 steps(0.8191725f, 0.6710436f, 0.5497005f);  // Of the R3 sequence.
  const uvec3 bytes(16.0f + 224.0f * fract(0.5f + static_cast<float>(number) * steps));
  return bytes.x | bytes.y << 8 | bytes.z << 16;
}

// Scores each candidate place of each key. The highest is the best.
struct ScoreProbePlaces {
  SceneView scene;
  Grid grid;
  Array<const Key> keys;
  // Writes:
  float* scores;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return keys.size * kProbePlaces; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const CellBox box(grid, keys[index / kProbePlaces]);
    const vec3 local = RemoraProbePlace(CandidatePlace(index % kProbePlaces)) - 0.5f;
    float clearance = kAmpleClearance;
    float fronts = 0;
    float backs = 0;
    for (uint32_t i = 0; i < kRaysPerProbePlace; ++i) {
      const Ray ray{box.ToMetres(local), kFar, SampleCap(Sobol(i, 0), -1), false};
      const Hit hit = tracer.Trace(ray);
      if (!hit) continue;
      clearance = fminf(clearance, hit.distance / box.size);
      (dot(scene.surfaces.NormalOf(hit), ray.direction) < 0 ? fronts : backs) += 1;
    }
    scores[index] = clearance / kAmpleClearance - kPullToMiddle * length(local) +
                    (kEnclosureBonus * fronts - kBackFacePenalty * backs) / kRaysPerProbePlace;
  }

 private:
  // A place this far from all surfaces, in cells, is as good as any further off. Smaller leaves
  // probes behind pillars; larger pushes them to the sides of their cells.
  static constexpr float kAmpleClearance = 0.3f;
  // Against 1 for that clearance: for each cell from the middle, for seeing only fronts, as in a
  // room, and for seeing only backs, as in a solid. With less of the last two, probes end up
  // outside the rooms that they should serve; with more, they crowd into corners.
  static constexpr float kPullToMiddle = 0.5f;
  static constexpr float kEnclosureBonus = 1;
  static constexpr float kBackFacePenalty = 3;
};

// The rays for each texel. Fewer alias textures and edges, which also costs bytes; more make
// reflections follow an edit later.
inline constexpr uint32_t kRaysPerProbeTexel = 8;
inline constexpr uint32_t kProbeDistances = kRemoraProbeDepthSize * kRemoraProbeDepthSize;

struct ProbeTask {
  vec3 position;
  uint32_t seed;  // The same each time, so that what has not changed comes out the same.
};

// A ray shows the light that leaves what it meets: emission, and the direct light and the cached
// irradiance times the albedo. The cells that it reads count as read by a path, which gets them
// lit. Emitters and the sky are sampled too, so that a small one shows in every probe alike.
struct TraceProbes {
  SceneView scene;
  Array<const ProbeTask> tasks;
  const Estimate* shown;
  // Writes:
  CellTable cells;  // Their reads.
  Stream<Request> requests;
  vec4* texels;  // Added to: the radiance, and the share of the rays whose cell is not lit well.
  float* distances_m;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size * kItems; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const uint32_t probe = index / kItems;
    const uint32_t item = index % kItems;
    const Eye eye{{tasks[probe].position, vec3(0)}};
    const uint32_t seed = Hash(tasks[probe].seed, item);
    vec4* map = texels + probe * kProbeTexels;
    if (item < kProbeTexels) return AtomicAdd(map[item], LookThroughTexel(tracer, eye, item, seed));

    const uint32_t texel = item - kProbeTexels;
    const vec3 direction = DirectionIn(texel, kRemoraProbeDepthSize, vec2(0.5f));
    const Hit hit = tracer.Trace({eye.position, kFar, direction, false});
    distances_m[probe * kProbeDistances + texel] = hit ? hit.distance : kFar;
    Random random(seed);
    Splat(tracer, eye, scene.lights.emitters.Sample(scene.surfaces, eye, random), map);
    Splat(tracer, eye, scene.lights.sky.Sample(eye, random), map);
  }

 private:
  static constexpr uint32_t kItems = kProbeTexels + kProbeDistances;
  // A cell is lit well once its relative variance is under this. Smaller delays a probe; larger
  // leaves blotches in it.
  static constexpr float kGoodVariance = 0.06f * 0.06f;
  // An uneven cell leads to finer ones, this many levels at most. Fewer blur shadows in mirrors;
  // more take paths from the view.
  static constexpr int kMostFinerLevels = 1;

  // Its rays outnumber its samples of the lights, and weigh as much more.
  struct Eye : Receiver {
    static constexpr bool kMeetsShadowless = true;

    REMORA_FN static float BounceDensity(vec3 /*direction*/) {
      return float{kProbeTexels} * kRaysPerProbeTexel / (4 * kPi * kProbeDistances);
    }
  };

  REMORA_FN static vec3 DirectionIn(uint32_t texel, uint32_t size, vec2 u) {
    return RemoraProbeDirection((vec2(texel % size, texel / size) + u) / static_cast<float>(size));
  }

  template <typename Tracer>
  REMORA_FN vec3 Unshadowed(Tracer& tracer, const Receiver& at, const LightSample& light) const {
    if (!(MaxComponent(light.irradiance) > 0)) return vec3(0);
    const Ray ray{at.position, light.distance, light.direction, true, light.target};
    const Hit hit = tracer.Trace(ray);
    return IsLit(scene.surfaces, ray, hit) ? light.irradiance * hit.Tint() : vec3(0);
  }

  template <typename Tracer>
  REMORA_FN void Splat(Tracer& tracer, const Eye& eye, const LightSample& light, vec4* map) const {
    const vec3 lux = Unshadowed(tracer, eye, light);
    if (!(MaxComponent(lux) > 0)) return;
    const vec3 d = light.direction;
    const vec2 at = (0.5f * RemoraToOctahedron(d) + 0.5f) * float{kRemoraProbeSize};
    const uvec2 texel = min(uvec2(max(at, 0.0f)), uvec2(kRemoraProbeSize - 1));
    const float steradians = ProbeTexelSteradians(d, kRemoraProbeSize);
    AtomicAdd(map[texel.y * kRemoraProbeSize + texel.x],
              vec4(lux / (eye.Cosine(d) * kProbeDistances * steradians), 0));
  }

  template <typename Tracer>
  REMORA_FN vec4 LookThroughTexel(Tracer& tracer, const Eye& eye, uint32_t texel,
                                  uint32_t seed) const {
    const SurfaceView& surfaces = scene.surfaces;
    vec4 sum(0);
    for (uint32_t i = 0; i < kRaysPerProbeTexel; ++i) {
      const Ray ray{eye.position, kFar, DirectionIn(texel, kRemoraProbeSize, Sobol(i, seed)),
                    false};
      const Hit hit = tracer.Trace(ray);
      if (!hit) {
        sum += vec4(hit.Tint() * scene.lights.sky.Meet(eye, ray.direction), 0);
        continue;
      }
      const Facet& facet = surfaces.FacetOf(hit);
      if (MaxComponent(surfaces.materials[facet.material].emission_nits) > 0) {
        sum += vec4(hit.Tint() * scene.lights.emitters.Meet(surfaces, eye, ray.direction, hit), 0);
      }
      const vec3 albedo =
          hit.Tint() * min(vec3(surfaces.BaseColor(facet, hit.barycentric)), kMaxAlbedo);
      if (!(MaxComponent(albedo) > 0)) continue;
      const SurfacePoint landing = Land(surfaces, ray, hit);
      const Receiver at{landing.position, landing.normal};
      Random random(Hash(seed, i));
      vec4 lux = Indirect(tracer, at, hit.distance, i == 0, random);
      lux += vec4(Unshadowed(tracer, at, scene.lights.live.SampleSun(at, random)), 0);
      lux += vec4(Unshadowed(tracer, at, scene.lights.live.SampleLamp(at, random)), 0);
      sum += lux * vec4(albedo / kPi, 1);
    }
    return sum / float{kRaysPerProbeTexel};
  }

  // The irradiance, and 1 if it is not good yet. Where no cell has any, a path gives a sample.
  template <typename Tracer>
  REMORA_FN vec4 Indirect(Tracer& tracer, const Receiver& at, float distance_m, bool is_counted,
                          Random& random) const {
    const float lod = RemoraLod(distance_m * kEndingFootprint, cells.grid.cells_per_m());
    const int coarsest = max<int>(kBounceLevel, static_cast<int>(lod));
    // Shifted along the surface, the rays of a texel blend the cells around.
    const Basis basis(at.normal);
    const vec3 shift = basis.ToWorld(vec3(random.Next2() - 0.5f, 0));
    uint32_t record = kNone;
    bool is_good = true;
    for (int level = coarsest; level >= coarsest - kMostFinerLevels; --level) {
      const Part own = PartAt(at, vec3(0), level);
      if (is_counted && own.record != kNone) AtomicAdd(cells.state[own.record].reads, 1u);
      if (is_counted && own.record == kNone && own.key != 0) requests.Push({own.key, 0, 0});
      if (!HasLight(own.record)) {
        is_good = own.key == 0 || (own.record != kNone && WillStayUnlit(cells.state[own.record]));
        break;
      }
      const CellState& state = cells.state[own.record];
      is_good = !state.Is(CellState::kStale) &&
                (state.variance <= kGoodVariance || state.Is(CellState::kExhausted));
      record = PartAt(at, shift, level).record;
      if (!HasLight(record) ||
          cells.state[record].variance > fmaxf(state.variance, kGoodVariance)) {
        record = own.record;
      }
      if (!cells.bounce[own.record].is_uneven) break;
    }
    if (record != kNone) return {shown[record].color, is_good ? 0 : 1};

    Path path(at, {random.Next2(), 1}, {kRemoraLevels, false}, random.Bits());
    for (Ray ray{}; path.NextRay(scene, ray);) {
      if (path.Receive(scene, ray, tracer.Trace(ray))) path.EndIfShutIn();
    }
    return {vec3(path.Result().color_square), is_good ? 0 : 1};
  }

  [[nodiscard]] REMORA_FN Part PartAt(const Receiver& at, vec3 shift_cells, int level) const {
    const vec3 position = at.position + shift_cells * cells.grid.SizeOf(level);
    return cells.FindPart(cells.grid.KeyAt(position, level, RemoraFacing(at.normal)), at.position,
                          at.normal);
  }

  [[nodiscard]] REMORA_FN bool HasLight(uint32_t record) const {
    return record != kNone && shown[record].paths > 0 && !WillStayUnlit(cells.state[record]);
  }

  REMORA_FN static bool WillStayUnlit(const CellState& state) {
    return state.is_dead() || state.Is(CellState::kDormant);
  }
};

}  // namespace remora
