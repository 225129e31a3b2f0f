// The sources of light, and how a point chooses among them.
#pragma once

#include "kernels/scene/surface.h"

namespace remora {

// A point that gathers light. In the air its normal is zero, and it gathers from all round.
struct Receiver {
  vec3 position;
  vec3 normal;

  [[nodiscard]] REMORA_FN bool in_air() const { return dot(normal, normal) == 0; }

  // The share of light from a direction that counts. In the air it is the mean over all normals.
  [[nodiscard]] REMORA_FN float Cosine(vec3 direction) const {
    return in_air() ? 0.25f : fmaxf(dot(normal, direction), 0);
  }
};

struct LightSample {
  vec3 direction{0};
  float distance = 0;
  vec3 irradiance{0};  // If nothing is in the way, over the sample's probability.
};

// A binary tree of bounding spheres. The children of a node are neighbours.
struct alignas(16) LightNode {
  vec3 center;
  float radius;
  float power;
  uint32_t first_child;  // kNone in a leaf.
  uint32_t light;        // In a leaf.
  uint32_t parent;
};

struct LightTree {
  Array<const LightNode> nodes;

  struct Choice {
    uint32_t light;
    float probability;
  };

  // Descends towards the lights that would give the receiver most. The probability may be 0.
  [[nodiscard]] REMORA_FN Choice Choose(const Receiver& receiver, Random& random) const {
    uint32_t node = 0;
    float probability = 1;
    for (uint32_t child; (child = nodes[node].first_child) != kNone;) {
      const float first = FirstChildShare(child, receiver);
      node = random.Next() < first ? child : child + 1;
      probability *= node == child ? first : 1 - first;
    }
    return {nodes[node].light, probability};
  }

  [[nodiscard]] REMORA_FN float Probability(uint32_t leaf, const Receiver& receiver) const {
    float probability = 1;
    for (uint32_t node = leaf; node != 0; node = nodes[node].parent) {
      const uint32_t child = nodes[nodes[node].parent].first_child;
      const float first = FirstChildShare(child, receiver);
      probability *= node == child ? first : 1 - first;
    }
    return probability;
  }

 private:
  // power x cosine / distance^2, with the cosine bounded over the sphere.
  REMORA_FN static float Importance(const LightNode& node, const Receiver& receiver) {
    const vec3 to = node.center - receiver.position;
    const float distance = fmaxf(length(to), fmaxf(node.radius, 1e-4f));
    const float height = receiver.in_air() ? distance : dot(receiver.normal, to) + node.radius;
    return node.power * clamp(height / distance, 0.0f, 1.0f) / Square(distance);
  }

  [[nodiscard]] REMORA_FN float FirstChildShare(uint32_t child, const Receiver& receiver) const {
    const float first = Importance(nodes[child], receiver);
    const float both = first + Importance(nodes[child + 1], receiver);
    return both > 0 ? first / both : 0.5f;
  }
};

struct Sun {
  vec3 towards;
  vec3 irradiance;
};

// A point or spot light, with glTF's cone and range windows.
struct Lamp {
  vec3 position;
  float inverse_range;
  vec3 intensity_cd;
  float cone_scale;
  vec3 direction;
  float cone_offset;
};

struct PunctualLights {
  Array<const Sun> suns;
  Array<const Lamp> lamps;
  LightTree tree;

  [[nodiscard]] REMORA_FN LightSample SampleSun(const Receiver& receiver, Random& random) const {
    LightSample sample{vec3(0), kFar, vec3(0)};
    float total = 0;
    for (uint32_t i = 0; i < suns.size; ++i) {  // A reservoir of one, by what each would give.
      const vec3 irradiance = suns[i].irradiance * receiver.Cosine(suns[i].towards);
      const float weight = RemoraLuminance(irradiance);
      total += weight;
      if (random.Next() * total < weight) sample = {suns[i].towards, kFar, irradiance / weight};
    }
    sample.irradiance *= total;
    return sample;
  }

  [[nodiscard]] REMORA_FN LightSample SampleLamp(const Receiver& receiver, Random& random) const {
    if (lamps.size == 0) return {};
    const auto [light, probability] = tree.Choose(receiver, random);
    const Lamp& lamp = lamps[light];
    const vec3 to = lamp.position - receiver.position;
    const float distance = fmaxf(length(to), 1e-4f);
    const vec3 direction = to / distance;
    const float cone = lamp.cone_offset - lamp.cone_scale * dot(lamp.direction, direction);
    const float window = Square(clamp(cone, 0.0f, 1.0f)) *
                         fmaxf(1 - Square(Square(distance * lamp.inverse_range)), 0);
    return {direction, distance,
            lamp.intensity_cd *
                (window * receiver.Cosine(direction) / (Square(distance) * probability))};
  }
};

// An emissive triangle.
struct Emitter {
  vec3 a, b, c;
  vec2 uv[3];
  float area;
  uint32_t triangle;
  uint32_t leaf;  // In the tree.
};

// Emitters and the sky are also met by bounce rays, whose density is cosine / pi. Both ways of
// finding them are weighed by the power heuristic.
struct Emitters {
  Array<const Emitter> emitters;  // In the order of their triangles.
  LightTree tree;

  [[nodiscard]] REMORA_FN LightSample Sample(const SurfaceView& surfaces, const Receiver& receiver,
                                             Random& random) const {
    if (emitters.size == 0) return {};
    const auto [light, probability] = tree.Choose(receiver, random);
    const Emitter& emitter = emitters[light];
    const vec2 at = SampleTriangle(random.Next2());
    const vec3 to = Interpolate(emitter.a, emitter.b, emitter.c, at) - receiver.position;
    const float distance = fmaxf(length(to), 1e-6f);
    const vec3 direction = to / distance;
    const Facet& facet = surfaces.FacetOf(emitter.triangle);
    const float slant = fabsf(dot(facet.normal, direction));
    const float cosine = receiver.Cosine(direction);
    if (cosine * slant < 1e-9f) return {};
    const float density = probability * Square(distance) / (slant * emitter.area);
    const float rounding = 1e-5f + 1e-6f * (MaxComponent(abs(receiver.position)) + distance);
    const float weight = surfaces.Opacity(facet, at) * MisWeight(density, cosine / kPi);
    return {direction, distance - rounding / slant,
            Radiance(surfaces, emitter, at, direction) * (weight * cosine / density)};
  }

  // The weighted radiance that a bounce ray from `receiver` finds on a triangle that emits.
  [[nodiscard]] REMORA_FN vec3 Meet(const SurfaceView& surfaces, const Receiver& receiver,
                                    vec3 direction, const Hit& hit) const {
    uint32_t low = 0;
    for (uint32_t count = emitters.size; count > 1; count -= count / 2) {
      if (emitters[low + count / 2].triangle <= hit.triangle) low += count / 2;
    }
    if (emitters.size == 0 || emitters[low].triangle != hit.triangle) return vec3(0);
    const Emitter& emitter = emitters[low];
    const float slant = fmaxf(fabsf(dot(surfaces.FacetOf(hit.triangle).normal, direction)), 1e-9f);
    const float density =
        tree.Probability(emitter.leaf, receiver) * Square(hit.distance) / (slant * emitter.area);
    return Radiance(surfaces, emitter, hit.barycentric, direction) *
           MisWeight(fmaxf(receiver.Cosine(direction), 1e-6f) / kPi, density);
  }

 private:
  REMORA_FN static vec3 Radiance(const SurfaceView& surfaces, const Emitter& emitter, vec2 at,
                                 vec3 direction) {
    const Facet& facet = surfaces.FacetOf(emitter.triangle);
    const MaterialView& material = surfaces.materials[facet.material];
    if (!material.double_sided && dot(facet.normal, direction) > 0) return vec3(0);
    return material.emission_nits * vec3(surfaces.Read(material.emission_texture, emitter.uv, at));
  }
};

// A uniform radiance, times an equirectangular panorama if there is one.
struct SkyView {
  vec3 radiance_nits{0};
  const vec3* texels = nullptr;
  const float* row_cdf = nullptr;     // Of luminance x solid angle.
  const float* column_cdf = nullptr;  // One for each row.
  uint32_t width = 0;
  uint32_t height = 0;

  [[nodiscard]] REMORA_FN LightSample Sample(const Receiver& receiver, Random& random) const {
    if (texels == nullptr) return {};
    const uint32_t row = SampleCdf(row_cdf, height, random.Next()).index;
    const uint32_t column = SampleCdf(column_cdf + row * width, width, random.Next()).index;
    const vec2 uv = (vec2(column, row) + random.Next2()) / vec2(width, height);
    const float around = 2 * kPi * (uv.x - 0.5f);
    const float sine = sinf(kPi * uv.y);
    const vec3 direction(sine * sinf(around), cosf(kPi * uv.y), -sine * cosf(around));
    const float cosine = receiver.Cosine(direction);
    const float density = Density(column, row, sine);
    if (cosine * density <= 0) return {};
    return {direction, kFar,
            radiance_nits * texels[row * width + column] *
                (MisWeight(density, cosine / kPi) * cosine / density)};
  }

  // The weighted radiance that a bounce ray from `receiver` finds when it leaves the scene.
  [[nodiscard]] REMORA_FN vec3 Meet(const Receiver& receiver, vec3 direction) const {
    if (texels == nullptr) return radiance_nits;
    const float y = clamp(direction.y, -1.0f, 1.0f);
    const vec2 uv(0.5f + atan2f(direction.x, -direction.z) / (2 * kPi), acosf(y) / kPi);
    const uvec2 at = min(uvec2(max(uv, 0.0f) * vec2(width, height)), uvec2(width, height) - 1u);
    return radiance_nits * texels[at.y * width + at.x] *
           MisWeight(fmaxf(receiver.Cosine(direction), 1e-6f) / kPi,
                     Density(at.x, at.y, sqrtf(1 - y * y)));
  }

 private:
  REMORA_FN static float Share(const float* cdf, uint32_t size, uint32_t i) {
    return (cdf[i] - (i == 0 ? 0 : cdf[i - 1])) / cdf[size - 1];
  }

  [[nodiscard]] REMORA_FN float Density(uint32_t column, uint32_t row, float sine) const {
    return Share(row_cdf, height, row) * Share(column_cdf + row * width, width, column) *
           static_cast<float>(width * height) / (2 * kPi * kPi * fmaxf(sine, 1e-6f));
  }
};

struct LightsView {
  PunctualLights live;   // Clients draw their direct light.
  PunctualLights baked;  // Their direct light goes into the cache.
  Emitters emitters;
  SkyView sky;
};

}  // namespace remora
