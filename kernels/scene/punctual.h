// Suns and lamps, and how a point chooses among them.
#pragma once

#include "kernels/core/sampling.h"
#include "kernels/scene/light_shapes.h"
#include "kernels/scene/receiver.h"
#include "kernels/scene/surface.h"

namespace remora {

struct Sun {
  vec3 towards;
  vec3 irradiance;
  // Two states of a scene that are compared choose alike: by the brighter sun and the higher.
  vec3 other_towards;
  float weight;       // Its power, mixed with the mean of all suns' by kEvenShare.
  float sine;         // Of its angular radius.
  float widest_sine;  // In either state.
  bool casts_shadow;

  [[nodiscard]] REMORA_FN bool has_size() const { return sine > 0; }

  // Not zero if any of its disc is over the receiver's horizon in either state.
  [[nodiscard]] REMORA_FN float Weigh(const Receiver& receiver) const {
    if (receiver.in_air()) return weight;
    const float cosine = fmaxf(dot(receiver.normal, towards), dot(receiver.normal, other_towards));
    return weight * fmaxf(cosine + widest_sine, 0);
  }

  // `u` picks a point of it.
  [[nodiscard]] REMORA_FN LightSample Shine(const Receiver& receiver, vec2 u) const {
    const ShapeSample shape =
        has_size() ? SampleSunDisc(towards, sine, u) : ShapeSample{towards, kFar, 1};
    return {shape.direction, casts_shadow ? kFar : 0,
            irradiance * (shape.lux * receiver.Cosine(shape.direction))};
  }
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

// A point light, a spot light or a rectangular panel.
struct Lamp {
  vec3 position;
  vec3 intensity_cd;
  Beam beam;     // A panel's cone only bounds it: it lets through all on the panel's axis.
  float radius;  // Of a sphere around it.
  vec3 up;       // Along a panel's height.
  vec2 size;     // Its width and height.
  bool is_panel;
  bool casts_shadow;

  [[nodiscard]] REMORA_FN bool has_size() const { return radius > 0; }

  // `u` picks a point of it. The cone and the range go by its centre.
  [[nodiscard]] REMORA_FN LightSample Shine(const Receiver& receiver, vec2 u) const {
    const vec3 to = position - receiver.position;
    const float distance = fmaxf(length(to), 1e-4f);
    const vec3 towards = to / distance;
    const float window = beam.Window(is_panel ? 1 : -dot(beam.direction, towards), distance);
    ShapeSample shape{towards, distance, 1 / Square(distance)};
    if (is_panel) {
      shape = SamplePanel(receiver.position, position, beam.direction, up, size, u);
    } else if (has_size()) {
      shape = SampleSphere(distance > 1e-4f ? towards : beam.direction, distance, radius, u);
    }
    return {shape.direction, casts_shadow ? shape.distance : 0,
            intensity_cd * (window * shape.lux * receiver.Cosine(shape.direction))};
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

  // Exact for one lamp without a size. Zero only if no lamp of the node gives the receiver
  // anything.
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
  uint32_t with_size = 0;           // How many of the suns and lamps have one.

  // A sun or a lamp, and one over the probability of having chosen it. That is 0 for none.
  struct Choice {
    uint32_t index = 0;
    float weight = 0;
  };

  [[nodiscard]] REMORA_FN LightSample SampleSun(const Receiver& receiver, Random& random) const {
    Choice choice;
    float total = 0;
    for (uint32_t i = 0; i < suns.size; ++i) {  // A reservoir of one, by what each would give.
      const float weight = suns[i].Weigh(receiver);
      total += weight;
      if (random.Next() * total < weight) choice = {i, weight};
    }
    if (choice.weight > 0) choice.weight = total / choice.weight;
    return SampleChosen(suns, choice, receiver, random.Fork(0));
  }

  [[nodiscard]] REMORA_FN LightSample SampleLamp(const Receiver& receiver, Random& random) const {
    const Choice choice = ChooseLamp(receiver, random, 0);
    return SampleChosen(lamps, choice, receiver, random.Fork(0));
  }

  // One of the lamps under the node `top`.
  [[nodiscard]] REMORA_FN Choice ChooseLamp(const Receiver& receiver, Random& random,
                                            uint32_t top) const {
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
    return {node->first, 1 / MixProbabilities(probabilities)};
  }

 private:
  template <typename Source>
  REMORA_FN static LightSample SampleChosen(Array<const Source> sources, Choice choice,
                                            const Receiver& receiver, Random random) {
    if (choice.weight == 0) return {};
    LightSample sample = sources[choice.index].Shine(receiver, random.Next2());
    sample.irradiance *= choice.weight;
    // A name of nothing. Without it, all rays from one point would have the same luck in glass.
    sample.target = TriangleName(random.Bits(), 0);
    return sample;
  }
};

}  // namespace remora
