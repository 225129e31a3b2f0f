// Suns and lamps, and how a point chooses among them.
#pragma once

#include "kernels/core/sampling.h"
#include "kernels/scene/receiver.h"

namespace remora {

struct Sun {
  vec3 towards;
  vec3 irradiance;
  // Two states of a scene that are compared choose alike: by the brighter sun and the higher.
  vec3 other_towards;
  float weight;  // Its power, mixed with the mean of all suns' by kEvenShare.
};

// glTF's cone and range windows.
struct Beam {
  vec3 direction;
  float cone_scale;  // 0 if it shines all round.
  float cone_offset;
  float inverse_range;

  // The share of the intensity that arrives, at an angle from `direction` with this cosine.
  [[nodiscard]] REMORA_FN float Window(float cosine, float distance) const {
    return Square(clamp(cone_offset + cone_scale * cosine, 0.0f, 1.0f)) *
           fmaxf(1 - Square(Square(distance * inverse_range)), 0);
  }
};

// A point or spot light.
struct Lamp {
  vec3 position;
  vec3 intensity_cd;
  Beam beam;

  // `probability` is that of having chosen it.
  [[nodiscard]] REMORA_FN LightSample Shine(const Receiver& receiver, float probability = 1) const {
    const vec3 to = position - receiver.position;
    const float distance = fmaxf(length(to), 1e-4f);
    const vec3 direction = to / distance;
    const float window = beam.Window(-dot(beam.direction, direction), distance);
    return {
        direction, distance,
        intensity_cd * (window * receiver.Cosine(direction) / (Square(distance) * probability))};
  }
};

// Lamps within a sphere, whose beams all lie within one (Conty Estevez and Kulla, HPG 2018).
struct alignas(16) LampNode {
  vec3 center;
  float radius;
  Beam beam;
  float power;
  float lamps;
  uint32_t first;     // Of its children, which are neighbours. In a leaf, its lamp.
  uint32_t children;  // 0 in a leaf.

  // Exact for one lamp. Zero only if no lamp of the node gives the receiver anything.
  [[nodiscard]] REMORA_FN vec2 Weigh(const Receiver& receiver) const {
    const vec3 to = center - receiver.position;
    const float distance = fmaxf(length(to), 1e-4f);
    float cosine = 1;  // Of the least angle between the beam and a line from the sphere.
    if (beam.cone_scale > 0 && distance > radius) {
      const float cos_center = -dot(beam.direction, to / distance);
      const float sin_sphere = radius / distance;
      const float cos_sphere = sqrtf(fmaxf(1 - Square(sin_sphere), 0));
      if (cos_center < cos_sphere) {
        cosine = cos_center * cos_sphere + sqrtf(fmaxf(1 - Square(cos_center), 0)) * sin_sphere;
      }
    }
    return vec2(power, lamps) *
           (beam.Window(cosine, fmaxf(distance - radius, 0)) *
            Importance(receiver, to, radius, dot(receiver.normal, to) + radius));
  }
};

struct PunctualLights {
  Array<const Sun> suns;
  Array<const Lamp> lamps;
  const LampNode* nodes = nullptr;  // The root is the first.

  [[nodiscard]] REMORA_FN LightSample SampleSun(const Receiver& receiver, Random& random) const {
    LightSample sample{vec3(0), kFar, vec3(0)};
    float total = 0;
    for (uint32_t i = 0; i < suns.size; ++i) {  // A reservoir of one, by what each would give.
      const Sun& sun = suns[i];
      const float cosine = receiver.Cosine(sun.towards);
      const float weight = sun.weight * fmaxf(cosine, receiver.Cosine(sun.other_towards));
      total += weight;
      if (random.Next() * total < weight) {
        sample = {sun.towards, kFar, sun.irradiance * (cosine / weight)};
      }
    }
    sample.irradiance *= total;
    return sample;
  }

  // One of the lamps under the node `top`.
  [[nodiscard]] REMORA_FN LightSample SampleLamp(const Receiver& receiver, Random& random,
                                                 uint32_t top = 0) const {
    if (lamps.size == 0) return {};
    const bool is_even = random.Next() < kEvenShare;
    vec2 probabilities(1);
    const LampNode* node = nodes + top;
    while (const uint32_t children = node->children) {
      const LampNode* child = nodes + node->first;
      vec2 chosen(0);
      vec2 total(0);
      for (const LampNode* end = child + children; child != end; ++child) {  // A reservoir of one.
        const vec2 weights = child->Weigh(receiver);
        total += weights;
        const vec2 excess = weights - random.Next() * total;
        if ((is_even ? excess.y : excess.x) > 0) {
          node = child;
          chosen = weights;
        }
      }
      if (chosen.y == 0) return {};
      probabilities *= chosen / max(total, 1e-37f);
    }
    return lamps[node->first].Shine(receiver, MixProbabilities(probabilities));
  }
};

}  // namespace remora
