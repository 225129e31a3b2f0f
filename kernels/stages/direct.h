// The light that comes straight from the live punctual lights to given points.
#pragma once

#include "kernels/scene/scene_view.h"

namespace remora {

// A point has a slot for each light. Each slot finds one light and traces its shadow.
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

  [[nodiscard]] REMORA_FN uint32_t Count() const {
    return receivers.size * (sun_slots() + min(scene.lights.live.lamps.size, uint32_t{kMostLamps}));
  }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const Receiver& at = receivers[index % receivers.size];
    const uint32_t slot = index / receivers.size;
    Random random(Hash(slot, 0));
    const LightSample light =
        slot < sun_slots() ? FindSun(at, slot, random) : FindLamp(at, slot - sun_slots(), random);
    if (!(MaxComponent(light.irradiance) > 0)) return;
    const float share = Transmittance(tracer, ShadowRay(at, light));
    if (share > 0) AtomicAdd(lux[index % receivers.size], vec4(light.irradiance * share, 0));
  }

 private:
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

  [[nodiscard]] REMORA_FN LightSample FindSun(const Receiver& at, uint32_t slot,
                                              Random& random) const {
    const Array<const Sun>& suns = scene.lights.live.suns;
    const uint32_t first = slot * suns.size / sun_slots();
    const uint32_t count = (slot + 1) * suns.size / sun_slots() - first;
    const Sun& sun = suns[first + random.Bits() % count];
    return {sun.towards, kFar,
            sun.irradiance * (at.Cosine(sun.towards) * static_cast<float>(count))};
  }

  // The slots are dealt down the tree by what each branch may give, and a branch that gets one for
  // each of its lamps is exact. Where they run out, those left sample the branch.
  [[nodiscard]] REMORA_FN LightSample FindLamp(const Receiver& at, uint32_t slot,
                                               Random& random) const {
    const PunctualLights& lights = scene.lights.live;
    if (lights.lamps.size <= kMostLamps) return lights.lamps[slot].Shine(at);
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
        LightSample sample = lights.SampleLamp(at, random, node);
        sample.irradiance /= slots;
        return sample;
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
    return lights.lamps[lights.nodes[node].first].Shine(at);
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
    if (light.distance >= kFar) return {at.position + lift, kFar, light.direction, false};
    const vec3 to = light.direction * light.distance - lift;
    const float distance = fmaxf(length(to), 1e-9f);
    return {at.position + lift, distance - LiftAt(at.position + to), to / distance, false};
  }

  template <typename Tracer>
  REMORA_FN float Transmittance(Tracer& tracer, Ray ray) const {
    const SurfaceView& surfaces = scene.surfaces;
    float share = 1;
    for (int layer = 0; layer < kMostLayers; ++layer) {
      if (!(ray.length > 0)) return share;
      ray.target = kStopAtAnything;
      const Hit hit = tracer.Trace(ray);
      if (!hit || hit.distance >= ray.length) return share;
      share *= 1 - surfaces.Opacity(surfaces.FacetOf(hit), hit.barycentric);
      if (!(share > 0)) return 0;
      // A step past a layer would also pass the wall that it is painted on.
      ray.target = kStopAtOpaque;
      if (layer == 0 && IsStopped(tracer, ray)) return 0;
      const float step = hit.distance + LiftAt(ray.origin + ray.direction * hit.distance);
      ray.origin += ray.direction * step;
      ray.length -= step;
    }
    ray.target = 0;
    return ray.length > 0 && IsStopped(tracer, ray) ? 0 : share;
  }

  template <typename Tracer>
  REMORA_FN static bool IsStopped(Tracer& tracer, const Ray& ray) {
    const Hit hit = tracer.Trace(ray);
    return hit && hit.distance < ray.length;
  }
};

}  // namespace remora
