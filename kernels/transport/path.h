// The estimator: one path's sample of the irradiance at a point.
//
// A path hands out its rays one at a time and is told what they hit, so that a back end can trace
// the rays of many paths together:
//
//   while (path.NextRay(scene, ray)) {
//     const bool is_at_vertex = path.Receive(scene, ray, tracer.Trace(ray));
//     if (is_at_vertex) path.TryEndingInCache(cells, past, requests);
//   }
//
// Once it has come far enough it ends in the cache, which stands in for all further bounces. A
// cell is read only when it holds an estimate for the present scene, and paths that find none go
// on. So every cell is unbiased from its first paths: light neither builds up nor fades out.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/guide.h"
#include "kernels/scene/scene_view.h"

namespace remora {

// Russian roulette starts once a path's throughput falls below this. Smaller makes paths longer;
// larger makes them noisier.
inline constexpr float kRouletteThroughput = 0.4f;
// A light that would add less than this share of what the path has gathered, or is expected to,
// plays Russian roulette for its shadow ray. Smaller, a torch in daylight costs a ray at every
// vertex; larger adds noise.
inline constexpr float kFaintShare = 0.03f;
// The least cosine that a sample's slope is divided by. Smaller, grazing rays make the slope noisy;
// larger, shading normals respond too little to light from the horizon.
inline constexpr float kLeastSlopeCosine = 0.2f;

// The share of the paths that end in a lit cell. The rest go on, which dilutes what cells get
// wrong. Smaller costs rays; larger lets the errors of cells build on each other.
inline constexpr float kEndingShare = 0.85f;
// A path ends only after it has gone this many widths of the cell. Smaller, cells show as blocks in
// corners; larger, paths are longer.
inline constexpr float kCellsBeforeEnding = 1.5f;
// A long path ends in cells about this share of its length wide. Smaller needs more cells lit;
// larger blurs far light.
inline constexpr float kEndingFootprint = 1.0f / 16;
// Of the paths with full throughput that land in a cell, the share that count as a read of it, or
// request it. Smaller, the cells for bounces come late; larger, the atomics are contended.
inline constexpr float kCountedReadShare = 1.0f / 8;

// A path that is inside a white solid would bounce thousands of times, and a GPU's tick waits for
// the longest. Fewer miss faint light that does get in; more make that tick long.
inline constexpr uint32_t kMostBouncesInSolid = 64;

// A path's sample saturates here, far above what a cell can hold. Smaller darkens light that few
// paths find; larger overflows the sum of squares.
inline constexpr float kMostSampleLux = 1e14f;

// A colour of that brightness with the hue of one that is brighter. Infinite channels count as
// equal, and those that are not a number, which is infinite light times a black surface, as none.
REMORA_FN vec3 Saturate(vec3 lux) {
  for (int i = 0; i < 3; ++i) lux[i] = lux[i] > 0 ? fminf(lux[i], kFar) : 0;
  return lux * (kMostSampleLux / fmaxf(MaxComponent(lux), kMostSampleLux));
}

// By the cosine on a surface, and uniform in the air.
REMORA_FN vec3 SampleDirection(const Receiver& at, vec2 u) {
  return at.in_air() ? SampleCap(u, -1) : Basis(at.normal).ToWorld(SampleCosine(u));
}

class Path {
 public:
  // How a path may use the cache.
  struct Ending {
    int finest_level;  // Of the cells that it may end in. kRemoraLevels: it never ends in one.
    bool may_request;  // Only paths for clients do, or cells would keep each other alive.
    // Only for a cell that will start over too. Any other would keep the lag once it has settled.
    bool may_lag = false;
  };

  Path() = default;

  // `first` picks the first direction. A wrong `expected_lux` adds noise or rays, but no bias.
  REMORA_FN Path(const Receiver& start, Guide::Sample first, Ending ending, uint32_t seed,
                 float expected_lux = 0)
      : at_(start),
        first_(first),
        random_(seed),
        expected_lux_(expected_lux),
        finest_level_(ending.finest_level),
        may_request_(ending.may_request),
        may_lag_(ending.may_lag) {}

  // One that has no surface to start from.
  REMORA_FN static Path Buried() {
    Path path({vec3(0), vec3(0)}, {vec2(0), 1}, {kRemoraLevels, false}, 0);
    path.Bury();
    return path;
  }

  // Before the first ray. The sample then has the direct light that clients draw, too.
  REMORA_FN void IncludeLiveLights() { step_ = kLiveSun; }

  // False once the path is over.
  REMORA_FN bool NextRay(const SceneView& scene, Ray& ray) {
    const uint32_t steps = StepsFor(scene.lights) & (has_ended_ ? (1u << kBakedSun) - 1 : ~0u);
    while (const uint32_t left = steps >> step_) {
      step_ += HighestBit(left & (0 - left));
      const LightSample light = SampleLight(scene, step_++);
      unshadowed_ = throughput_ * light.irradiance;
      if (IsWorthAShadowRay()) {
        ray = {at_.position, light.distance, light.direction, true, light.target};
        return true;
      }
    }
    step_ = kNoLight;
    if (has_ended_ || !SurvivesRoulette()) return false;
    vec3 direction = SampleDirection(at_, depth_ == 0 ? first_.u : random_.Next2());
    if (scene.foci.foci != nullptr && !AimAtFoci(scene.foci, direction)) return false;
    if (depth_ == 0) first_slope_ = SlopePerLux(direction);
    ray = LightRay(at_.position, direction);
    return true;
  }

  // True if the path has moved on to a new vertex.
  REMORA_FN bool Receive(const SceneView& scene, const Ray& ray, const Hit& hit) {
    if (!ray.any_hit) return Arrive(scene, ray, hit);
    if (!IsLit(scene.surfaces, ray, hit)) return false;
    dark_back_faces_ = 0;
    unshadowed_ *= hit.Tint();
    if (depth_ > 0) {
      gathered_ += unshadowed_;
    } else {
      direct_ += unshadowed_;
      direct_slope_ += RemoraLuminance(unshadowed_) * SlopePerLux(ray.direction);
    }
    return false;
  }

  // At a new vertex. It counts reads in the cells' state, and requests cells that are missing.
  // Without `past`, no cell is taken to lag.
  REMORA_FN void TryEndingInCache(const CellTable& cells, const CellPast* past,
                                  const Stream<Request>& requests) {
    if (finest_level_ >= kRemoraLevels) return;
    const Grid& grid = cells.grid;
    const float lod = RemoraLod(travelled_m_ * kEndingFootprint, grid.cells_per_m());
    const int level = max<int>(finest_level_, static_cast<int>(lod));
    const float u = random_.Next();
    if (travelled_m_ < kCellsBeforeEnding * grid.SizeOf(level) || u > kEndingShare) return;

    const Key key = grid.KeyAt(at_.position, level, RemoraFacing(at_.normal));
    const Part part = cells.FindPart(key, at_.position, at_.normal);
    const bool is_counted = may_request_ && u < kCountedReadShare * MaxComponent(throughput_);
    if (part.record == kNone) {
      if (is_counted && part.key != 0) requests.Push({part.key, 0, 0});
      return;
    }
    if (is_counted) AtomicAdd(cells.state[part.record].reads, 1u);
    const CellBounce& bounce = cells.bounce[part.record];
    if (!bounce.is_lit || bounce.is_uneven) return;
    if (!may_lag_ && past != nullptr && past[part.record].may_lag) return;
    // Within a wall's rounding, the part may be that of the other side.
    constexpr float kReachWhenClear =
        kRemoraWeightAtWall + kRemoraWallFadePerCell * kRemoraWallLiftCells;
    const vec3 local = CellBox(grid, key).ToLocal(at_.position);
    if (RemoraReach(bounce.walls, local, vec3(0)) <= kReachWhenClear) return;
    gathered_ += throughput_ * bounce.irradiance;
    has_ended_ = true;
  }

  // At a new vertex. True if it ends the path, for having met kMostBouncesInSolid back faces since
  // it last found light. Front faces may come between them, as a solid may be sunk into a floor.
  // That is wrong only in a white room with walls that face outwards.
  REMORA_FN bool EndIfShutIn() {
    if (dark_back_faces_ < kMostBouncesInSolid) return false;
    step_ = kNoLight;
    has_ended_ = true;
    return true;
  }

  // The finished path's sample. One that started inside a mover does not count, so that a floor is
  // lit as soon as it shows.
  [[nodiscard]] REMORA_FN Tally Result() const {
    if (depth_ == kBuried) return {};
    vec3 color = direct_ + gathered_ * first_.weight;
    vec3 slope = direct_slope_ + first_slope_ * (RemoraLuminance(gathered_) * first_.weight);
    if (!(RemoraLuminance(color) < kMostSampleLux)) {
      color = Saturate(color);
      slope = vec3(0);
    }
    return {vec4(color, Square(RemoraLuminance(color))), vec4(slope, 1)};
  }

  // What it has found along its first direction, whatever the odds of that direction.
  [[nodiscard]] REMORA_FN float gathered_lux() const { return RemoraLuminance(gathered_); }
  // Whether that is so many times what was expected, and was found by chance.
  [[nodiscard]] REMORA_FN bool has_glinted(float times) const {
    return !was_focused_ && gathered_lux() > times * expected_lux_;
  }
  [[nodiscard]] REMORA_FN vec2 first_sample() const { return first_.u; }

  // A part of the sample that comes from one direction.
  struct Arrival {
    vec3 lux;
    vec3 slope_per_lux;
  };
  // All but the lights that were sampled at the start, once the path is over.
  [[nodiscard]] REMORA_FN Arrival along_first_ray() const {
    return {gathered_ * first_.weight, first_slope_};
  }
  // The light of a shadow ray from the start, once Receive has found it lit.
  [[nodiscard]] REMORA_FN Arrival AlongShadowRay(const Ray& ray) const {
    return {unshadowed_, SlopePerLux(ray.direction)};
  }
  [[nodiscard]] REMORA_FN bool is_at_start() const { return depth_ == 0; }

  REMORA_FN void Train(Guide& guide) const {
    if (was_focused_) return;
    const float energy = Square(RemoraLuminance(gathered_)) * first_.weight;
    if (energy > 0 && energy < 1e28f) AtomicAdd(guide.energy[Guide::BinOf(first_.u)], energy);
  }

 private:
  // What a vertex does, in order. The first vertex leaves out the lights that clients draw, and a
  // vertex in the cache needs those alone.
  enum Step : uint8_t { kLiveSun, kLiveLamp, kBakedSun, kBakedLamp, kEmitter, kSky, kNoLight };

  static constexpr int kMaxDepth = 2048;         // kMaxAlbedo leaves 0.003% by then.
  static constexpr float kLeastWeight = 1e-20f;  // Light over a weight must not overflow a float.
  static constexpr uint16_t kBuried = kMaxDepth + 1;  // In place of a depth.

  // A bit for each kind of light that the scene has.
  REMORA_FN static uint32_t StepsFor(const LightsView& lights) {
    const auto bit = [](Step step, uint32_t count) { return count > 0 ? 1u << step : 0; };
    return bit(kLiveSun, lights.live.suns.size) | bit(kLiveLamp, lights.live.lamps.size) |
           bit(kBakedSun, lights.baked.suns.size) | bit(kBakedLamp, lights.baked.lamps.size) |
           bit(kEmitter, lights.emitters.glows.size) | bit(kSky, lights.sky.texels != nullptr);
  }

  // Each step has its own numbers, so a light that an edit adds leaves the rest of the path alone.
  [[nodiscard]] REMORA_FN LightSample SampleLight(const SceneView& scene, int step) const {
    const LightsView& lights = scene.lights;
    Random random = random_.Fork(step);
    if (step == kEmitter) return lights.emitters.Sample(scene.surfaces, at_, random);
    if (step == kSky) return lights.sky.Sample(at_, random);
    const PunctualLights& punctual = step < kBakedSun ? lights.live : lights.baked;
    return step % 2 == 0 ? punctual.SampleSun(at_, random) : punctual.SampleLamp(at_, random);
  }

  // How the light from a direction changes with the normal, per lux that it gives. On a surface
  // that is the derivative of the cosine, bounded near the horizon; in the air, the L1 projection.
  [[nodiscard]] REMORA_FN vec3 SlopePerLux(vec3 direction) const {
    if (at_.in_air()) return 2.0f * direction;
    const float cosine = dot(direction, at_.normal);
    return (direction - at_.normal * cosine) / fmaxf(cosine, kLeastSlopeCosine);
  }

  REMORA_FN bool IsWorthAShadowRay() {
    const float faint = kFaintShare * fmaxf(MaxComponent(gathered_), expected_lux_);
    const float brightness = MaxComponent(unshadowed_);
    if (!(brightness > 0 && brightness < faint)) return brightness > 0;
    unshadowed_ *= faint / brightness;
    return faint * random_.Fork(kNoLight + step_).Next() < brightness;
  }

  // False if the path ends here. The weight is kept out of the throughput, or roulette would end
  // nearly every path that is aimed at a focus.
  REMORA_FN bool AimAtFoci(const FociView& foci, vec3& direction) {
    const uint32_t list = foci.ListAt(at_);
    if (list == 0) return true;
    const Aim aim =
        Redirect(foci.foci, list, at_, direction, depth_, random_.Fork(2 * kNoLight + 1));
    if (!(first_.weight * aim.weight > kLeastWeight)) return false;
    if (aim.is_focused && depth_ == 0) first_.weight = 1;
    direction = aim.direction;
    first_.weight *= aim.weight;
    gathered_ /= aim.weight;
    was_focused_ |= aim.is_focused;
    return true;
  }

  REMORA_FN void Bury() {
    depth_ = kBuried;
    step_ = kNoLight;
    has_ended_ = true;
  }

  REMORA_FN bool SurvivesRoulette() {
    const float survival = fminf(MaxComponent(throughput_) / kRouletteThroughput, 1);
    if (depth_ >= kMaxDepth || random_.Next() >= survival) return false;
    throughput_ /= survival;
    return true;
  }

  // With directions drawn by the cosine, a ray's sample of irradiance is pi x radiance.
  REMORA_FN bool Arrive(const SceneView& scene, const Ray& ray, const Hit& hit) {
    throughput_ *= hit.Tint();
    if (!hit) {
      gathered_ += kPi * throughput_ * scene.lights.sky.Meet(at_, ray.direction);
      has_ended_ = true;
      return false;
    }
    const SurfaceView& surfaces = scene.surfaces;
    const Facet& facet = surfaces.FacetOf(hit);
    if (MaxComponent(surfaces.materials[facet.material].emission_nits) > 0) {
      const vec3 nits = scene.lights.emitters.Meet(surfaces, at_, ray.direction, hit);
      gathered_ += kPi * throughput_ * nits;
      if (MaxComponent(nits) > 0) dark_back_faces_ = 0;
    }
    const SurfacePoint landing = Land(surfaces, ray, hit);
    if (depth_ == 0 && !landing.is_front && surfaces.IsMover(hit) && surfaces.IsSolid(hit)) {
      Bury();
      return false;
    }
    at_ = {landing.position, landing.normal};
    if (!landing.is_front && dark_back_faces_ < kMostBouncesInSolid) ++dark_back_faces_;
    throughput_ *= min(vec3(surfaces.BaseColor(facet, hit.barycentric)), kMaxAlbedo);
    travelled_m_ += hit.distance;
    step_ = kLiveSun;
    ++depth_;
    return true;
  }

  Receiver at_;
  Guide::Sample first_;
  Random random_;
  vec3 throughput_{1};
  vec3 unshadowed_{0};  // What the shadow ray in flight would add.
  vec3 gathered_{0};    // Along the first direction.
  vec3 first_slope_{0};
  vec3 direct_{0};  // From the lights sampled at the start.
  vec3 direct_slope_{0};
  float travelled_m_ = 0;
  float expected_lux_ = 0;
  // These share a register on a GPU.
  uint32_t depth_ : 12 = 0;
  uint32_t step_ : 4 = kBakedSun;
  uint32_t finest_level_ : 5 = 0;
  uint32_t dark_back_faces_ : 7 = 0;
  bool may_request_ : 1 = false;
  bool may_lag_ : 1 = false;
  bool has_ended_ : 1 = false;
  bool was_focused_ : 1 = false;
};

}  // namespace remora
