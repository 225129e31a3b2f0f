// The sources of light, and how a point chooses among them.
#pragma once

#include "kernels/scene/punctual.h"
#include "kernels/scene/sky.h"
#include "kernels/scene/surface.h"

namespace remora {

// A binary tree of bounding spheres. The children of a node are neighbours.
struct alignas(16) LightNode {
  vec3 center;
  float radius;
  float power;
  uint32_t first_child;     // kNone in a leaf.
  uint32_t light_or_count;  // A leaf's light, or how many lights lie under any other node.
  uint32_t parent;

  [[nodiscard]] REMORA_FN float count() const {
    return static_cast<float>(first_child == kNone ? 1 : light_or_count);
  }
};

// Weighs nodes that lie in the world, by power and evenly. See kEvenShare.
struct WorldWeigher {
  const Receiver& receiver;

  REMORA_FN vec2 operator()(const LightNode& node) const {
    const vec3 to = node.center - receiver.position;
    return vec2(node.power, node.count()) *
           Importance(receiver, to, node.radius, dot(receiver.normal, to) + node.radius);
  }
};

REMORA_FN float FirstShare(float first, float second) {
  return first + second > 0 ? first / (first + second) : 0.5f;
}
REMORA_FN vec2 FirstShare(vec2 first, vec2 second) {
  return {FirstShare(first.x, second.x), FirstShare(first.y, second.y)};
}

// Draws one of two, and multiplies `probability` by its share. True for the first.
REMORA_FN bool DrawFirst(float first, Random& random, float& probability) {
  const bool is_first = random.Next() < first;
  probability *= is_first ? first : 1 - first;
  return is_first;
}
// Each way of choosing counts as much as it is likely to have come this far.
REMORA_FN bool DrawFirst(vec2 first, Random& random, vec2& probabilities) {
  const bool is_first =
      random.Next() * MixProbabilities(probabilities) < MixProbabilities(probabilities * first);
  probabilities *= is_first ? first : 1.0f - first;
  return is_first;
}

// A weigher gives a float or a pair, and the probability is of the same type.
struct LightTree {
  const LightNode* nodes = nullptr;  // The root is the first.

  // Descends towards the lights that weigh most, and multiplies `probability` by that of the one
  // which it returns. That may be 0.
  template <typename Weigher, typename Share>
  [[nodiscard]] REMORA_FN uint32_t Choose(const Weigher& weigh, Random& random,
                                          Share& probability) const {
    uint32_t node = 0;
    for (uint32_t child; (child = nodes[node].first_child) != kNone;) {
      node = DrawFirst(FirstChildShare(child, weigh), random, probability) ? child : child + 1;
    }
    return nodes[node].light_or_count;
  }

  template <typename Weigher>
  [[nodiscard]] REMORA_FN auto Probability(uint32_t leaf, const Weigher& weigh) const {
    decltype(weigh(*nodes)) probability(1);
    for (uint32_t node = leaf; node != 0; node = nodes[node].parent) {
      const uint32_t child = nodes[nodes[node].parent].first_child;
      const auto first = FirstChildShare(child, weigh);
      probability *= node == child ? first : 1.0f - first;
    }
    return probability;
  }

 private:
  template <typename Weigher>
  [[nodiscard]] REMORA_FN auto FirstChildShare(uint32_t child, const Weigher& weigh) const {
    return FirstShare(weigh(nodes[child]), weigh(nodes[child + 1]));
  }
};

// An emissive triangle, in its mesh's space.
struct Emitter {
  vec3 a, b, c;
  vec2 uv[3];
  uint32_t leaf;  // In its primitive's tree, or kNone if it has no area.
};

// An emissive primitive of one instance. All instances of a mesh share its emitters and their tree.
struct alignas(16) Glow {
  vec3 columns[3];  // Of the linear map from the mesh to the world.
  vec3 position;
  float scale;       // About how much that map enlarges the primitive.
  float skew;        // How much it magnifies rounding. 1 without a shear.
  float handedness;  // -1 in a mirror.
  uint32_t ends_at;  // See IsPresent.
  uint32_t first_facet;
  uint32_t first_emitter;
  uint32_t first_node;
  uint32_t leaf;   // In its set's tree.
  uint32_t salt;   // See TriangleName.
  bool no_shadow;  // No bounce ray meets it, so its samples count in full.

  [[nodiscard]] REMORA_FN vec3 VectorToWorld(vec3 v) const {
    return columns[0] * v.x + columns[1] * v.y + columns[2] * v.z;
  }

  // The normal of an emitter's front, times its area.
  [[nodiscard]] REMORA_FN vec3 AreaOf(const Emitter& emitter) const {
    return cross(VectorToWorld(emitter.b - emitter.a), VectorToWorld(emitter.c - emitter.a)) *
           (handedness / 2);
  }
};

// Weighs the nodes of a glow's own tree, whose spheres are ellipsoids in the world.
class GlowWeigher {
 public:
  REMORA_FN GlowWeigher(const Glow& glow, const Receiver& receiver)
      : glow_(glow),
        receiver_(receiver),
        rise_(length(vec3(dot(glow.columns[0], receiver.normal),
                          dot(glow.columns[1], receiver.normal),
                          dot(glow.columns[2], receiver.normal)))) {}

  REMORA_FN float operator()(const LightNode& node) const {
    const vec3 to = glow_.position - receiver_.position + glow_.VectorToWorld(node.center);
    return node.power * Importance(receiver_, to, node.radius * glow_.scale,
                                   dot(receiver_.normal, to) + node.radius * rise_);
  }

 private:
  const Glow& glow_;
  const Receiver& receiver_;
  float rise_;  // Of the unit sphere, along the receiver's normal.
};

// Leads from a hit to its glow.
struct GlowKey {
  static constexpr uint64_t kMerged = ~uint64_t{0};

  uint64_t instance;  // Its id, or kMerged.
  uint32_t first_facet;
  uint32_t facets;
  uint32_t glow;
};

struct GlowSet {
  Array<const Glow> glows;
  Array<const GlowKey> keys;  // In the order of their instances, and then of their facets.
  LightTree tree;

  // Null if no glow of the set has the facet.
  [[nodiscard]] REMORA_FN const Glow* Find(uint64_t instance, uint32_t facet) const {
    if (keys.size == 0) return nullptr;
    const GlowKey* low = keys.data;
    for (uint32_t count = keys.size; count > 1; count -= count / 2) {
      const GlowKey* key = low + count / 2;
      if (key->instance == instance ? key->first_facet <= facet : key->instance < instance)
        low = key;
    }
    if (low->instance != instance || facet - low->first_facet >= low->facets) return nullptr;
    return &glows[low->glow];
  }
};

// Emitters and the sky are also met by bounce rays. Both ways of finding them are weighed by the
// power heuristic. `At` is a Receiver, or a kind of one with its own BounceDensity.
//
// In a scene with many glows, those that edits have touched are switched off in the main set and
// have a small one of their own. The main set is empty only if both are.
struct Emitters : GlowSet {
  GlowSet edited;
  const Emitter* emitters = nullptr;
  const LightNode* emitter_nodes = nullptr;
  uint32_t version = 0;  // See IsPresent.

  // It draws one number from `path_random`, however deep the chosen emitter lies.
  template <typename At>
  [[nodiscard]] REMORA_FN LightSample Sample(const SurfaceView& surfaces, const At& receiver,
                                             Random& path_random) const {
    if (glows.size == 0) return {};
    Random random(path_random.Bits());
    vec2 of_glow(1);
    const GlowSet& set = DrawFirst(EditedShare(receiver), random, of_glow) ? edited : *this;
    const Glow& glow = set.glows[set.tree.Choose(WorldWeigher{receiver}, random, of_glow)];
    if (!IsPresent(glow.ends_at, version)) return {};
    float probability = MixProbabilities(of_glow);
    const uint32_t index = TreeOf(glow).Choose(GlowWeigher(glow, receiver), random, probability);
    const Emitter& emitter = emitters[glow.first_emitter + index];
    const vec2 at = SampleTriangle(random.Next2());
    const vec3 offset = glow.VectorToWorld(Interpolate(emitter.a, emitter.b, emitter.c, at));
    const vec3 to = glow.position - receiver.position + offset;
    const float distance = fmaxf(length(to), 1e-6f);
    const vec3 direction = to / distance;
    const vec3 area = glow.AreaOf(emitter);
    const float facing_area = dot(area, direction);
    const float slant = fabsf(facing_area) / fmaxf(length(area), 1e-18f);
    const float cosine = receiver.Cosine(direction);
    if (slant < kLeastSlant || cosine * slant < 1e-9f) return {};
    const float density = probability * Square(distance) / fabsf(facing_area);
    const float rounding = 1e-5f + 1e-6f * (MaxComponent(abs(receiver.position)) +
                                            glow.skew * (distance + MaxComponent(abs(offset))));
    const Facet& facet = surfaces.facets[glow.first_facet + index];
    const float weight =
        surfaces.Opacity(facet, at) * (glow.no_shadow && !At::kMeetsShadowless
                                           ? 1
                                           : MisWeight(density, receiver.BounceDensity(direction)));
    return {direction, distance - rounding / slant,
            Radiance(surfaces, facet, emitter, at, facing_area) * (weight * cosine / density),
            TriangleName(glow.first_facet + index, glow.salt)};
  }

  // The weighted radiance that a bounce ray from `receiver` finds on a triangle that emits.
  template <typename At>
  [[nodiscard]] REMORA_FN vec3 Meet(const SurfaceView& surfaces, const At& receiver, vec3 direction,
                                    const Hit& hit) const {
    const uint64_t instance =
        hit.instance == kNone ? GlowKey::kMerged : surfaces.instances[hit.instance].id;
    const Glow* found = edited.Find(instance, hit.triangle);
    const bool is_edited = found != nullptr;
    if (!is_edited) found = Find(instance, hit.triangle);
    if (found == nullptr || !IsPresent(found->ends_at, version)) return vec3(0);
    const Glow& glow = *found;
    const Emitter& emitter = emitters[glow.first_emitter + hit.triangle - glow.first_facet];
    if (emitter.leaf == kNone) return vec3(0);
    const float facing_area = dot(glow.AreaOf(emitter), direction);
    const vec2 edited_share = EditedShare(receiver);
    const vec2 of_glow =
        (is_edited ? edited_share : 1.0f - edited_share) *
        (is_edited ? edited.tree : tree).Probability(glow.leaf, WorldWeigher{receiver});
    const float density = MixProbabilities(of_glow) *
                          TreeOf(glow).Probability(emitter.leaf, GlowWeigher(glow, receiver)) *
                          Square(hit.distance) / fmaxf(fabsf(facing_area), 1e-29f);
    return Radiance(surfaces, surfaces.FacetOf(hit), emitter, hit.barycentric, facing_area) *
           MisWeight(fmaxf(receiver.BounceDensity(direction), 1e-6f), density);
  }

 private:
  // A shadow ray stops short of its emitter's plane, and so further from the emitter the more it
  // grazes that plane. None is cast below this cosine, which leaves out 0.002% of the light.
  // Smaller lets rays stop before a wall that hides the emitter; larger leaves out more.
  static constexpr float kLeastSlant = 1.0f / 256;

  [[nodiscard]] REMORA_FN LightTree TreeOf(const Glow& glow) const {
    return {emitter_nodes + glow.first_node};
  }

  [[nodiscard]] REMORA_FN vec2 EditedShare(const Receiver& receiver) const {
    if (edited.glows.size == 0) return vec2(0);
    const WorldWeigher weigh{receiver};
    return FirstShare(weigh(edited.tree.nodes[0]), weigh(tree.nodes[0]));
  }

  // `facing_area` is positive when the back is seen.
  REMORA_FN static vec3 Radiance(const SurfaceView& surfaces, const Facet& facet,
                                 const Emitter& emitter, vec2 at, float facing_area) {
    const MaterialView& material = surfaces.materials[facet.material];
    if (!material.double_sided && facing_area > 0) return vec3(0);
    return material.emission_nits * vec3(surfaces.Read(material.emission_texture, emitter.uv, at));
  }
};

struct LightsView {
  PunctualLights live;   // Clients draw their direct light.
  PunctualLights baked;  // Their direct light goes into the cache.
  Emitters emitters;
  SkyView sky;
};

}  // namespace remora
