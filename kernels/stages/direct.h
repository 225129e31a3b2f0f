// The light that comes straight from the live punctual lights to given points.
#pragma once

#include "kernels/scene/scene_view.h"

namespace remora {

// A point has a slot for each light. Each slot finds one light and traces its shadow, or several if
// the light has a size.
struct TraceDirect {
  SceneView scene;
  Array<const Receiver> receivers;
  // Adds to:
  vec4* lux;
  uint64_t* ray_count;

  // Where a point has more suns or lamps than this, some stand in for others. Fewer make that
  // noisier and more common; more let one call hold up the ticks for longer.
  static constexpr uint32_t kMostSuns = 16;
  static constexpr uint32_t kMostLamps = 256;
  // The lights that have a size share the first number of rays, and none gets more than the second.
  // Fewer make steps in soft shadows; more hold up the ticks too.
  static constexpr uint32_t kSoftRays = 512;
  static constexpr uint32_t kMostRaysPerLight = 64;

  [[nodiscard]] REMORA_FN uint32_t Count() const {
    return receivers.size * (sun_slots() + min(scene.lights.live.lamps.size, uint32_t{kMostLamps}));
  }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const Receiver& at = receivers[index % receivers.size];
    const uint32_t slot = index / receivers.size;
    Random random(Hash(slot, 0));
    const PunctualLights& lights = scene.lights.live;
    const bool is_sun = slot < sun_slots();
    const Choice choice = is_sun ? FindSun(slot, random) : FindLamp(at, slot - sun_slots(), random);
    if (choice.weight == 0) return;
    const bool has_size =
        is_sun ? lights.suns[choice.index].has_size() : lights.lamps[choice.index].has_size();
    const uint32_t rays = has_size ? RaysPerSoftLight() : 1;
    vec3 sum(0);
    for (uint32_t i = 0; i < rays; ++i) {
      const vec2 u = Sobol(i, Hash(slot, 1));
      sum += Arriving(tracer, at,
                      is_sun ? lights.suns[choice.index].Shine(at, u)
                             : lights.lamps[choice.index].Shine(at, u));
    }
    if (!(MaxComponent(sum) > 0)) return;
    AtomicAdd(lux[index % receivers.size],
              vec4(sum * (choice.weight / static_cast<float>(rays)), 0));
  }

 private:
  using Choice = PunctualLights::Choice;

  // A shadow ray starts this far off the point, and this share of its coordinates more. Less lets a
  // surface shade a point that was rounded to beneath it; more moves the edges of shadows.
  static constexpr float kLiftM = 1e-3f;
  static constexpr float kLiftShare = 2e-6f;
  // Behind this many layers that let light through, the rest stop it by chance. Fewer make deep
  // foliage noisy; more cost a ray each.
  static constexpr int kMostLayers = 16;

  [[nodiscard]] REMORA_FN uint32_t sun_slots() const {
    return min(scene.lights.live.suns.size, uint32_t{kMostSuns});
  }

  // A power of two, as so many of Sobol's points are stratified.
  [[nodiscard]] REMORA_FN uint32_t RaysPerSoftLight() const {
    return 1u << HighestBit(
               clamp(kSoftRays / scene.lights.live.with_size, 1u, uint32_t{kMostRaysPerLight}));
  }

  [[nodiscard]] REMORA_FN Choice FindSun(uint32_t slot, Random& random) const {
    const Array<const Sun>& suns = scene.lights.live.suns;
    const uint32_t first = slot * suns.size / sun_slots();
    const uint32_t count = (slot + 1) * suns.size / sun_slots() - first;
    return {first + random.Bits() % count, static_cast<float>(count)};
  }

  // The slots are dealt down the tree by what each branch may give, and a branch that gets one for
  // each of its lamps is exact. Where they run out, those left sample the branch.
  [[nodiscard]] REMORA_FN Choice FindLamp(const Receiver& at, uint32_t slot, Random& random) const {
    const PunctualLights& lights = scene.lights.live;
    if (lights.lamps.size <= kMostLamps) return {slot, 1};
    auto rank = static_cast<float>(slot);  // Among the node's slots.
    float slots = kMostLamps;
    uint32_t node = 0;
    while (const uint32_t children = lights.nodes[node].children) {
      const uint32_t first = lights.nodes[node].first;
      Branches left;
      for (uint32_t i = first; i < first + children; ++i)
        left.Add(Branches(lights.nodes[i], at), 1);
      slots = fminf(slots, left.lamps);
      if (rank >= slots) return {};
      if (slots < left.count) {
        const Choice choice = lights.ChooseLamp(at, random, node);
        return {choice.index, choice.weight / slots};
      }
      for (node = first;; ++node) {
        const Branches own(lights.nodes[node], at);
        const float share = own.weight / fmaxf(left.weight, 1e-37f);
        left.Add(own, -1);
        const float own_slots = clamp(roundf(slots * share), fmaxf(own.count, slots - left.lamps),
                                      fminf(own.lamps, slots - left.count));
        if (rank < own_slots || node == first + children - 1) {
          slots = own_slots;
          break;
        }
        rank -= own_slots;
        slots -= own_slots;
      }
    }
    return {lights.nodes[node].first, 1};
  }

  // Sums over the branches that may light a point.
  struct Branches {
    float count = 0;
    float lamps = 0;
    float weight = 0;

    Branches() = default;
    REMORA_FN Branches(const LampNode& node, const Receiver& at) {
      const vec2 weights = node.Weigh(at);
      if (!(weights.y > 0)) return;
      count = 1;
      lamps = node.lamps;
      weight = weights.x;
    }

    REMORA_FN void Add(const Branches& other, float sign) {
      count += sign * other.count;
      lamps += sign * other.lamps;
      weight += sign * other.weight;
    }
  };

  REMORA_FN static float LiftAt(vec3 position) {
    return kLiftM + kLiftShare * MaxComponent(abs(position));
  }

  // It ends as far before a lamp, which may lie in a ceiling.
  REMORA_FN static Ray ShadowRay(const Receiver& at, const LightSample& light) {
    const vec3 lift = (at.in_air() ? light.direction : at.normal) * LiftAt(at.position);
    if (light.distance >= kFar) return LightRay(at.position + lift, light.direction);
    const vec3 to = light.direction * light.distance - lift;
    const float distance = fmaxf(length(to), 1e-9f);
    return LightRay(at.position + lift, to / distance, distance - LiftAt(at.position + to));
  }

  template <typename Tracer>
  REMORA_FN vec3 Arriving(Tracer& tracer, const Receiver& at, const LightSample& light) const {
    if (!(MaxComponent(light.irradiance) > 0)) return vec3(0);
    if (light.distance == 0) return light.irradiance;
    const vec3 share = Transmittance(tracer, ShadowRay(at, light));
    return min(light.irradiance, kFar) * share;
  }

  template <typename Tracer>
  REMORA_FN vec3 Transmittance(Tracer& tracer, Ray ray) const {
    const SurfaceView& surfaces = scene.surfaces;
    vec3 share(1);
    for (int layer = 0; layer < kMostLayers; ++layer) {
      if (!(ray.length > 0)) return share;
      ray.target = kStopAtAnything;
      const Hit hit = tracer.Trace(ray);
      if (!hit || hit.distance >= ray.length) return share;
      share *= surfaces.Transmittance(surfaces.FacetOf(hit), hit.barycentric);
      if (!(MaxComponent(share) > 0)) return vec3(0);
      // A step past a layer would also pass the wall that it is painted on.
      ray.target = kStopAtOpaque;
      if (layer == 0 && IsStopped(tracer.Trace(ray), ray)) return vec3(0);
      const float step = hit.distance + LiftAt(ray.origin + ray.direction * hit.distance);
      ray.origin += ray.direction * step;
      ray.length -= step;
    }
    if (!(ray.length > 0)) return share;
    ray.target = 0;
    const Hit hit = tracer.Trace(ray);
    return IsStopped(hit, ray) ? vec3(0) : share * hit.Tint();
  }

  REMORA_FN static bool IsStopped(const Hit& hit, const Ray& ray) {
    return hit && hit.distance < ray.length;
  }
};

}  // namespace remora
