// The estimator: one path's sample of the irradiance at a point.
//
// A path hands out its rays one at a time and is told what they hit, so that a back end can trace
// the rays of many paths together:
//
//   while (path.NextRay(frame, ray)) path.Receive(frame, ray, tracer.Trace(ray));
//
// Once it has come far enough it ends in the cache, which stands in for all further bounces. A
// cell is read only when it holds an estimate for the present scene, and paths that find none go
// on. So every cell is unbiased from its first paths: light neither builds up nor fades out.
#pragma once

#include "kernels/stages/frame.h"

namespace remora {

class Path {
 public:
  // How a path may use the cache.
  struct Ending {
    int finest_level;  // Of the cells that it may end in. kRemoraLevels: it never ends in one.
    bool may_request;  // Only paths for clients do, or cells would keep each other alive.
  };

  Path() = default;

  // `first` picks the first direction.
  REMORA_FN Path(const Receiver& start, Guide::Sample first, Ending ending, uint32_t seed)
      : at_(start),
        first_(first),
        random_(seed),
        finest_level_(ending.finest_level),
        may_request_(ending.may_request) {}

  // False once the path is over.
  REMORA_FN bool NextRay(const Frame& frame, Ray& ray) {
    const uint32_t steps = StepsFor(frame.lights) & (has_ended_ ? (1u << kBakedSun) - 1 : ~0u);
    while (const uint32_t left = steps >> step_) {
      step_ += HighestBit(left & (0 - left));
      const LightSample light = SampleLight(frame, step_++);
      if (MaxComponent(light.irradiance) > 0) {
        unshadowed_ = throughput_ * light.irradiance;
        ray = {at_.position, light.distance, light.direction, true};
        return true;
      }
    }
    step_ = kNoLight;
    if (has_ended_ || !SurvivesRoulette()) return false;
    const vec2 u = depth_ == 0 ? first_.u : random_.Next2();
    const vec3 direction =
        at_.in_air() ? SampleCap(u, -1) : Basis(at_.normal).ToWorld(SampleCosine(u));
    if (depth_ == 0) first_lean_ = Lean(direction);
    ray = {at_.position, kFar, direction, false};
    return true;
  }

  REMORA_FN void Receive(const Frame& frame, const Ray& ray, const Hit& hit) {
    if (!ray.any_hit) return Arrive(frame, ray, hit);
    if (hit) return;
    if (depth_ > 0) {
      gathered_ += unshadowed_;
    } else {
      direct_ += unshadowed_;
      direct_slope_ += RemoraLuminance(unshadowed_) * Lean(ray.direction);
    }
  }

  // The finished path's sample. One that is not finite counts as black, so it can't spread.
  [[nodiscard]] REMORA_FN Tally Result() const {
    const vec3 color = direct_ + gathered_ * first_.weight;
    const float luminance = RemoraLuminance(color);
    if (!(luminance < 1e14f)) return {vec4(0), vec4(0, 0, 0, 1)};
    const vec3 slope = direct_slope_ + first_lean_ * (RemoraLuminance(gathered_) * first_.weight);
    return {vec4(color, Square(luminance)), vec4(slope, 1)};
  }

  REMORA_FN void Teach(Guide& guide) const {
    const float energy = Square(RemoraLuminance(gathered_)) * first_.weight;
    if (energy > 0 && energy < 1e28f) AtomicAdd(guide.energy[Guide::BinOf(first_.u)], energy);
  }

 private:
  // What a vertex does, in order. The first vertex leaves out the lights that clients draw, and a
  // vertex in the cache needs those alone.
  enum Step : uint8_t { kLiveSun, kLiveLamp, kBakedSun, kBakedLamp, kEmitter, kSky, kNoLight };

  static constexpr int kMaxDepth = 2048;  // kMaxAlbedo leaves 0.003% by then.

  // A bit for each kind of light that the scene has.
  REMORA_FN static uint32_t StepsFor(const LightsView& lights) {
    const auto bit = [](Step step, uint32_t count) { return count > 0 ? 1u << step : 0; };
    return bit(kLiveSun, lights.live.suns.size) | bit(kLiveLamp, lights.live.lamps.size) |
           bit(kBakedSun, lights.baked.suns.size) | bit(kBakedLamp, lights.baked.lamps.size) |
           bit(kEmitter, lights.emitters.emitters.size) | bit(kSky, lights.sky.texels != nullptr);
  }

  REMORA_FN LightSample SampleLight(const Frame& frame, int step) {
    const LightsView& lights = frame.lights;
    if (step == kEmitter) return lights.emitters.Sample(frame.surfaces, at_, random_);
    if (step == kSky) return lights.sky.Sample(at_, random_);
    const PunctualLights& punctual = step < kBakedSun ? lights.live : lights.baked;
    return step % 2 == 0 ? punctual.SampleSun(at_, random_) : punctual.SampleLamp(at_, random_);
  }

  // How the light from a direction changes with the normal, per lux that it gives. On a surface
  // that is the derivative of the cosine, bounded near the horizon; in the air, the L1 projection.
  [[nodiscard]] REMORA_FN vec3 Lean(vec3 direction) const {
    if (at_.in_air()) return 2.0f * direction;
    const float cosine = dot(direction, at_.normal);
    return (direction - at_.normal * cosine) / fmaxf(cosine, 0.2f);
  }

  REMORA_FN bool SurvivesRoulette() {
    const float survival = fminf(4 * MaxComponent(throughput_), 1);
    if (depth_ >= kMaxDepth || random_.Next() >= survival) return false;
    throughput_ /= survival;
    return true;
  }

  // With directions drawn by the cosine, a ray's sample of irradiance is pi x radiance.
  REMORA_FN void Arrive(const Frame& frame, const Ray& ray, const Hit& hit) {
    if (!hit) {
      gathered_ += kPi * throughput_ * frame.lights.sky.Meet(at_, ray.direction);
      has_ended_ = true;
      return;
    }
    const SurfaceView& surfaces = frame.surfaces;
    const Facet& facet = surfaces.FacetOf(hit.triangle);
    if (MaxComponent(surfaces.materials[facet.material].emission_nits) > 0) {
      gathered_ +=
          kPi * throughput_ * frame.lights.emitters.Meet(surfaces, at_, ray.direction, hit);
    }
    const SurfacePoint landing = Land(ray, hit, facet);
    at_ = {landing.position, landing.normal};
    throughput_ *= min(vec3(surfaces.BaseColor(facet, hit.barycentric)), kMaxAlbedo);
    travelled_m_ += hit.distance;
    step_ = kLiveSun;
    ++depth_;
    if (finest_level_ < kRemoraLevels) TryEndingInCache(frame.cache);
  }

  REMORA_FN void TryEndingInCache(const CacheView& cache) {
    constexpr float kEndingShare = 0.85f;  // The rest go on, which dilutes what cells get wrong.
    constexpr float kNoticeShare = 1.0f / 16;
    const auto by_distance = static_cast<int>(RemoraLod(travelled_m_ / 16, cache.cells_per_m()));
    const int level = max<int>(finest_level_, by_distance);
    const float dice = random_.Next();
    if (travelled_m_ < 1.5f * cache.SizeOf(level) || dice > kEndingShare) return;

    const ivec3 cell = cache.Locate(at_.position, level).cell;
    const Part part = FindPart(cache, JoinKey(RemoraKey(cell, level, RemoraFacing(at_.normal))),
                               at_.position, at_.normal, [](uint32_t) {});
    const bool is_noticed = may_request_ && dice < kNoticeShare * MaxComponent(throughput_) * 2;
    if (part.record == kNone) {
      if (is_noticed && part.key != 0) cache.requests.Push({part.key, 0, 0});
      return;
    }
    if (is_noticed) AtomicAdd(cache.state[part.record].reads, 1u);
    const CellBounce& bounce = cache.bounce[part.record];
    if ((bounce.flags & (CellBounce::kLit | CellBounce::kUneven)) != CellBounce::kLit) return;
    gathered_ += throughput_ * bounce.irradiance;
    has_ended_ = true;
  }

  Receiver at_;
  Guide::Sample first_;
  Random random_;
  vec3 throughput_{1};
  vec3 unshadowed_{0};  // What the shadow ray in flight would add.
  vec3 gathered_{0};    // Along the first direction.
  vec3 first_lean_{0};
  vec3 direct_{0};  // From the lights sampled at the start.
  vec3 direct_slope_{0};
  float travelled_m_ = 0;
  uint16_t depth_ = 0;
  uint8_t step_ = kBakedSun;
  uint8_t finest_level_ = 0;
  bool may_request_ = false;
  bool has_ended_ = false;
};

}  // namespace remora
