// A point that gathers light, and how it weighs the sources that it might sample.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

// A point that gathers light. In the air its normal is zero, and it gathers from all round.
struct Receiver {
  // Whether its bounce rays meet what casts no shadow.
  static constexpr bool kMeetsShadowless = false;

  vec3 position;
  vec3 normal;

  [[nodiscard]] REMORA_FN bool in_air() const { return dot(normal, normal) == 0; }

  // The share of light from a direction that counts. In the air it is the mean over all normals.
  [[nodiscard]] REMORA_FN float Cosine(vec3 direction) const {
    return in_air() ? 0.25f : fmaxf(dot(normal, direction), 0);
  }

  // That of its bounce rays, for multiple importance sampling. See ShadedPoint for another.
  [[nodiscard]] REMORA_FN float BounceDensity(vec3 direction) const {
    return Cosine(direction) / kPi;
  }
};

struct LightSample {
  vec3 direction{0};
  float distance = 0;   // That of its shadow ray: 0 for a light that casts no shadow.
  vec3 irradiance{0};   // If nothing is in the way, over the sample's probability.
  uint32_t target = 0;  // See Ray.
};

// How much a receiver may get for each unit of power in a sphere: cosine / distance^2, with the
// cosine bounded over the sphere. `height` is the most that it rises over the receiver's horizon.
REMORA_FN float Importance(const Receiver& receiver, vec3 to, float radius, float height) {
  const float distance = fmaxf(length(to), fmaxf(radius, 1e-4f));
  const float cosine = receiver.in_air() ? 1 : clamp(height / distance, 0.0f, 1.0f);
  return cosine / Square(distance);
}

// A strong source may be behind a wall, or face away. So this share of the choices takes all
// sources for equally strong. Smaller starves the weak lamp in a room; larger wastes samples on
// lamps that are too weak to matter.
inline constexpr float kEvenShare = 0.2f;

// Weights and probabilities come in pairs: x for a choice by power, and y for an even one.
REMORA_FN float MixProbabilities(vec2 probabilities) {
  return (1 - kEvenShare) * probabilities.x + kEvenShare * probabilities.y;
}

}  // namespace remora
