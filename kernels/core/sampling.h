// Random numbers, and the maps from the unit square to directions.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

REMORA_FN uint32_t Hash(uint32_t a, uint32_t b) { return RemoraHash(uvec2(a, b)); }

REMORA_FN float UnitFloat(uint32_t bits) { return FloatFromBits(0x3f800000u | (bits >> 9)) - 1; }

// Uniform numbers in [0, 1): a Weyl sequence through an integer mixer.
class Random {
 public:
  Random() = default;
  REMORA_FN explicit Random(uint32_t seed) : state_(seed) {}

  REMORA_FN uint32_t Bits() {
    uint32_t x = state_ += 0x9e3779b9u;
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
  }
  REMORA_FN float Next() { return UnitFloat(Bits()); }
  REMORA_FN vec2 Next2() {
    const float x = Next();
    return {x, Next()};
  }
  REMORA_FN vec3 Next3() {
    const vec2 xy = Next2();
    return {xy, Next()};
  }

  // A sequence of its own for each `branch`, which leaves this one where it is.
  [[nodiscard]] REMORA_FN Random Fork(uint32_t branch) const {
    return Random(Hash(state_, branch));
  }

 private:
  uint32_t state_ = 0;
};

// Flips each bit by a function of the bits below it: an Owen scramble of the reversed digits.
REMORA_FN uint32_t ScrambleUpwards(uint32_t x, uint32_t seed) {
  x += seed;
  x ^= x * 0x9e3779b2u;
  x *= seed >> 15 | 1;
  x ^= x * 0x85ebca6cu;
  return x ^ (x * 0xc2b2ae36u);
}

// Point `index` of a scrambled Sobol sequence. Every aligned run of 2^k points is stratified.
REMORA_FN vec2 Sobol(uint32_t index, uint32_t seed) {
  uint32_t y = index;  // Times Pascal's triangle modulo 2.
  y ^= (y >> 1) & 0x55555555u;
  y ^= (y >> 2) & 0x33333333u;
  y ^= (y >> 4) & 0x0f0f0f0fu;
  y ^= (y >> 8) & 0x00ff00ffu;
  y ^= y >> 16;
  return {UnitFloat(ReverseBits(ScrambleUpwards(index, seed))),
          UnitFloat(ReverseBits(ScrambleUpwards(y, Hash(seed, 1))))};
}

// An orthonormal basis around a unit normal. It turns smoothly among the normals of one facing.
struct Basis {
  vec3 x, y, z;

  REMORA_FN explicit Basis(vec3 normal) : z(normal) {
    const vec3 a = abs(normal);
    x = normalize(a.y > a.x && a.y > a.z ? vec3(z.y, -z.x, 0) : vec3(z.z, 0, -z.x));
    y = cross(z, x);
  }

  [[nodiscard]] REMORA_FN vec3 ToWorld(vec3 v) const { return v.x * x + v.y * y + v.z * z; }
};

// The concentric map, which keeps areas and keeps strata compact.
REMORA_FN vec2 SampleDisk(vec2 u) {
  const vec2 p = 2.0f * u - 1.0f;
  const bool wide = fabsf(p.x) > fabsf(p.y);
  const float radius = wide ? p.x : p.y;
  if (radius == 0) return vec2(0);
  const float angle = kPi / 4 * (wide ? p.y : p.x) / radius;
  const vec2 d = radius * vec2(cosf(angle), sinf(angle));
  return wide ? d : vec2(d.y, d.x);
}

// Density cos / pi around +z.
REMORA_FN vec3 SampleCosine(vec2 u) {
  const vec2 d = SampleDisk(u);
  return {d, sqrtf(fmaxf(1 - dot(d, d), 1e-6f))};
}

// Uniform among the directions with z >= min_z. -1 gives the sphere.
REMORA_FN vec3 SampleCap(vec2 u, float min_z) {
  const float z = 1 - u.y * (1 - min_z);
  const float radius = sqrtf(fmaxf(1 - z * z, 0));
  const float angle = 2 * kPi * u.x - kPi;
  return {radius * cosf(angle), radius * sinf(angle), z};
}

// Uniform barycentric coordinates.
REMORA_FN vec2 SampleTriangle(vec2 u) { return u.x + u.y > 1 ? 1.0f - u : u; }

// The power heuristic's weight for a sample of density `own`.
REMORA_FN float MisWeight(float own, float other) { return 1 / (1 + Square(other / own)); }

struct CdfSample {
  uint32_t index;
  float probability;
  float remainder;  // Uniform in [0, 1) again.
};

// Inverts a cumulative distribution of `size` entries, the last of which is its total.
template <typename T>
REMORA_FN CdfSample SampleCdf(const T* cdf, uint32_t size, float u) {
  const auto total = static_cast<float>(cdf[size - 1]);
  const float target = u * total;
  uint32_t low = 0;
  for (uint32_t count = size; count > 1; count -= count / 2) {
    const uint32_t half = count / 2;
    if (static_cast<float>(cdf[low + half - 1]) <= target) low += half;
  }
  const float before = low == 0 ? 0.0f : static_cast<float>(cdf[low - 1]);
  const float width = static_cast<float>(cdf[low]) - before;
  return {low, width / total, fminf((target - before) / width, 0.999999f)};
}

}  // namespace remora
