// glTF's metallic-roughness material: the glossy layer of shaders/ggx.h over a Lambertian base.
#pragma once

#include "kernels/core/sampling.h"
#include "shaders/ggx.h"

namespace remora {

// For one direction of view. All directions are unit vectors that point away from the surface.
class Brdf {
 public:
  REMORA_FN static Brdf Matte(vec3 albedo, vec3 normal) { return {albedo, normal}; }

  // The eye must be above the horizon of `normal`.
  REMORA_FN static Brdf Glossy(vec3 base_color, float metallic, float roughness, vec3 normal,
                               vec3 to_eye) {
    const float alpha = Square(fmaxf(roughness, kLeastRoughness));
    const GlossLayer layer =
        MakeGlossLayer(base_color, metallic, GgxAlbedo(alpha, dot(normal, to_eye), kAlbedoFacets));
    Brdf brdf(base_color * layer.base_share, normal);
    brdf.to_eye_ = to_eye;
    brdf.head_on_ = layer.head_on;
    brdf.grazing_ = layer.grazing;
    brdf.alpha_ = alpha;
    const float specular = MaxComponent(layer.albedo);
    brdf.specular_share_ =
        fmaxf(specular / fmaxf(specular + MaxComponent(brdf.albedo_), 1e-9f), kLeastSpecularShare);
    return brdf;
  }

  // The BRDF times the cosine.
  [[nodiscard]] REMORA_FN vec3 Reflect(vec3 to_light) const {
    const float cos_light = dot(normal_, to_light);
    if (!(cos_light > 0)) return vec3(0);
    if (specular_share_ == 0) return albedo_ * (cos_light / kPi);
    const vec3 half = normalize(to_eye_ + to_light);
    const vec3 fresnel = mix(head_on_, grazing_, SchlickShare(dot(half, to_eye_)));
    const float visibility = SmithVisibility(alpha_, dot(normal_, to_eye_), cos_light);
    return (albedo_ / kPi + fresnel * (Ggx(half) * visibility)) * cos_light;
  }

  // `choice` picks the lobe. The direction may be below the horizon.
  [[nodiscard]] REMORA_FN vec3 Sample(float choice, vec2 u) const {
    const Basis basis(normal_);
    if (choice >= specular_share_) return basis.ToWorld(SampleCosine(u));
    const vec3 eye(dot(basis.x, to_eye_), dot(basis.y, to_eye_), dot(basis.z, to_eye_));
    const vec3 half = basis.ToWorld(SampleVisibleFacet(eye, alpha_, u));
    return normalize(2 * dot(half, to_eye_) * half - to_eye_);
  }

  // Of Sample, for a direction above the horizon.
  [[nodiscard]] REMORA_FN float Density(vec3 to_light) const {
    const float diffuse = fmaxf(dot(normal_, to_light), 0) / kPi;
    if (specular_share_ == 0) return diffuse;
    const float cos_eye = dot(normal_, to_eye_);
    const float specular =
        Ggx(normalize(to_eye_ + to_light)) / (2 * (cos_eye + SmithRoot(alpha_, cos_eye)));
    return mix(diffuse, specular, specular_share_);
  }

 private:
  // For the layer's albedo at each point. More take longer; fewer give rough metal the wrong
  // brightness.
  static constexpr int kAlbedoFacets = 64;
  // Of the rays. Smaller leaves the reflections in a polished floor noisy; larger, its colour.
  static constexpr float kLeastSpecularShare = 0.25f;

  REMORA_FN Brdf(vec3 albedo, vec3 normal) : albedo_(albedo), normal_(normal) {}

  // The sine comes from a cross product, as 1 - cos^2 has no digits left in a narrow lobe.
  [[nodiscard]] REMORA_FN float Ggx(vec3 half) const {
    const vec3 across = cross(normal_, half);
    return Square(alpha_ / (dot(across, across) + Square(alpha_ * dot(normal_, half)))) / kPi;
  }

  vec3 albedo_;  // Of the diffuse lobe.
  vec3 normal_;
  vec3 to_eye_{0};
  vec3 head_on_{0};
  vec3 grazing_{0};
  float alpha_ = 1;
  float specular_share_ = 0;  // Of the samples. Zero on a matte surface.
};

}  // namespace remora
