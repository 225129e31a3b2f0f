// glTF's metallic-roughness material (glTF 2.0, appendix B): GGX with Smith's height-correlated
// masking and Schlick's Fresnel term, over a Lambertian base.
#pragma once

#include "kernels/core/sampling.h"

namespace remora {

// For one direction of view. All directions are unit vectors that point away from the surface.
class Brdf {
 public:
  REMORA_FN static Brdf Matte(vec3 albedo, vec3 normal) { return {albedo, normal}; }

  // The eye must be above the horizon of `normal`.
  REMORA_FN static Brdf Glossy(vec3 base_color, float metallic, float roughness, vec3 normal,
                               vec3 to_eye) {
    Brdf brdf(base_color * (1 - metallic), normal);
    brdf.to_eye_ = to_eye;
    brdf.f0_ = mix(vec3(kDielectricF0), base_color, metallic);
    brdf.alpha_ = fmaxf(Square(roughness), kLeastAlpha);
    const float specular = MaxComponent(Fresnel(brdf.f0_, dot(normal, to_eye)));
    brdf.specular_share_ =
        fmaxf(specular / fmaxf(specular + MaxComponent(brdf.albedo_), 1e-9f), kLeastSpecularShare);
    return brdf;
  }

  // The BRDF times the cosine.
  [[nodiscard]] REMORA_FN vec3 Reflect(vec3 to_light) const {
    const float cos_light = dot(normal_, to_light);
    if (!(cos_light > 0)) return vec3(0);
    if (specular_share_ == 0) return albedo_ * (cos_light / kPi);
    const float cos_eye = dot(normal_, to_eye_);
    const vec3 half = normalize(to_eye_ + to_light);
    const float cos_half = dot(half, to_eye_);
    const float visibility = 0.5f / (cos_light * Smith(cos_eye) + cos_eye * Smith(cos_light));
    const vec3 diffuse = albedo_ * (1.0f - Fresnel(vec3(kDielectricF0), cos_half)) / kPi;
    return (diffuse + Fresnel(f0_, cos_half) * (Ggx(half) * visibility)) * cos_light;
  }

  // `choice` picks the lobe. The direction may be below the horizon.
  [[nodiscard]] REMORA_FN vec3 Sample(float choice, vec2 u) const {
    const Basis basis(normal_);
    if (choice >= specular_share_) return basis.ToWorld(SampleCosine(u));
    // The visible normals, from a spherical cap (Dupuy and Benyoub, 2023).
    const vec3 stretch(alpha_, alpha_, 1);
    const vec3 eye = normalize(
        stretch * vec3(dot(basis.x, to_eye_), dot(basis.y, to_eye_), dot(basis.z, to_eye_)));
    const vec3 half = basis.ToWorld(normalize(stretch * (SampleCap(u, -eye.z) + eye)));
    return normalize(2 * dot(half, to_eye_) * half - to_eye_);
  }

  // Of Sample, for a direction above the horizon.
  [[nodiscard]] REMORA_FN float Density(vec3 to_light) const {
    const float diffuse = fmaxf(dot(normal_, to_light), 0) / kPi;
    if (specular_share_ == 0) return diffuse;
    const float cos_eye = dot(normal_, to_eye_);
    const float specular = Ggx(normalize(to_eye_ + to_light)) / (2 * (cos_eye + Smith(cos_eye)));
    return mix(diffuse, specular, specular_share_);
  }

 private:
  static constexpr float kDielectricF0 = 0.04f;
  // The square of the least roughness. Smaller, a lamp's highlight is too small to be found; larger
  // blurs a mirror.
  static constexpr float kLeastAlpha = 0.002f;
  // Of the rays. Smaller leaves the reflections in a polished floor noisy; larger, its colour.
  static constexpr float kLeastSpecularShare = 0.25f;

  REMORA_FN Brdf(vec3 albedo, vec3 normal) : albedo_(albedo), normal_(normal) {}

  REMORA_FN static vec3 Fresnel(vec3 f0, float cosine) {
    const float x = clamp(1 - cosine, 0.0f, 1.0f);
    return f0 + (1.0f - f0) * (Square(Square(x)) * x);
  }

  [[nodiscard]] REMORA_FN float Smith(float cosine) const {
    return sqrtf(Square(alpha_) + (1 - Square(alpha_)) * Square(cosine));
  }

  // The sine comes from a cross product, as 1 - cos^2 has no digits left in a narrow lobe.
  [[nodiscard]] REMORA_FN float Ggx(vec3 half) const {
    const vec3 across = cross(normal_, half);
    return Square(alpha_ / (dot(across, across) + Square(alpha_ * dot(normal_, half)))) / kPi;
  }

  vec3 albedo_;  // Of the diffuse lobe.
  vec3 normal_;
  vec3 to_eye_{0};
  vec3 f0_{0};
  float alpha_ = 1;
  float specular_share_ = 0;  // Of the samples. Zero on a matte surface.
};

}  // namespace remora
