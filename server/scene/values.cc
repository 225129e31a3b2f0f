#include "server/scene/values.h"

#include <numbers>

#include "absl/strings/str_cat.h"
#include "server/scene/limits.h"

namespace remora {
namespace {

// How far from 1 the length of a unit vector may be. Less would take rounding for an error, and a
// direction has been rounded to floats, where a rotation has not.
constexpr double kDirectionLengthTolerance = 1e-6;
constexpr double kRotationLengthTolerance = 1e-12;
// This bound only keeps products finite. How far things may reach is checked in the world.
constexpr double kMaxComponent = 1e50;
// A transform that scales volumes by less has no usable inverse.
constexpr double kMinVolumeScale = 1e-30;
// The largest channel of a light's colour. Times kMaxLightQuantity, it is still finite in a float.
constexpr float kMaxLightColor = 1e6f;

// Reads numbers, and remembers the first that was wrong.
class ValueReader {
 public:
  [[nodiscard]] const absl::Status& status() const { return status_; }

  void Require(bool holds, const char* otherwise) {
    if (!holds) status_.Update(absl::InvalidArgumentError(otherwise));
  }

  template <typename T>
  T Number(const char* field, T value, double low, double high) {
    if (value >= low && value <= high) return value;
    const std::string rule = !std::isfinite(value)   ? "must be finite"
                             : value < 0 && low == 0 ? "can't be negative"
                             : value < low           ? absl::StrCat("can't be below ", low)
                                                     : absl::StrCat("can't exceed ", high);
    status_.Update(absl::InvalidArgumentError(absl::StrCat(field, " ", rule, ", but is ", value)));
    return 0;
  }

  glm::vec3 Color(const char* field, const v1::Rgb& c, float high) {
    return {Number(field, c.r(), 0, high), Number(field, c.g(), 0, high),
            Number(field, c.b(), 0, high)};
  }

  glm::dvec3 Vector(const char* field, const v1::Vec3& v) {
    return {Signed(field, v.x()), Signed(field, v.y()), Signed(field, v.z())};
  }

  glm::dvec3 Direction(const v1::Vec3& message) {
    const glm::dvec3 v = Vector("direction", message);
    Require(glm::length(v) > 0, "direction can't be zero");
    return Unit(v, kDirectionLengthTolerance);
  }

  glm::dquat Rotation(const v1::Quat& message) {
    const glm::dquat q(Signed("rotation", message.w()), Signed("rotation", message.x()),
                       Signed("rotation", message.y()), Signed("rotation", message.z()));
    Require(glm::length(q) > 0, "rotation can't be zero");
    return Unit(q, kRotationLengthTolerance);
  }

 private:
  double Signed(const char* field, double value) {
    return Number(field, value, -kMaxComponent, kMaxComponent);
  }

  // Leaves alone what is a unit already, so that replaying an edit gives the same bits.
  template <typename T>
  static T Unit(T v, double tolerance) {
    return std::abs(glm::length(v) - 1) <= tolerance ? v : glm::normalize(v);
  }

  absl::Status status_;
};

void SetCone(ValueReader& read, Light& light, const v1::LightValues& values) {
  constexpr float kRightAngle = std::numbers::pi_v<float> / 2;
  if (values.has_outer_cone_rad()) {
    light.outer_cone_rad = read.Number("outer_cone_rad", values.outer_cone_rad(), 0, kRightAngle);
    light.inner_cone_rad = std::min(light.inner_cone_rad, light.outer_cone_rad);
  }
  if (values.has_inner_cone_rad()) {
    light.inner_cone_rad = read.Number("inner_cone_rad", values.inner_cone_rad(), 0, kRightAngle);
    read.Require(light.inner_cone_rad <= light.outer_cone_rad,
                 "inner_cone_rad can't exceed outer_cone_rad");
  }
}

void SetPlace(ValueReader& read, Light& light, const v1::LightValues& values,
              const v1::PlaceOnNode* on_node, const glm::dmat4& to_world) {
  if (values.has_position_m()) light.position_m = read.Vector("position_m", values.position_m());
  if (values.has_direction()) light.direction = read.Direction(values.direction());
  if (on_node != nullptr) {
    read.Require(light.node != 0, "on_node is for a light that moves with a node");
    light.local_position_m = read.Vector("position_m", on_node->position_m());
    if (on_node->has_direction()) light.local_direction = read.Direction(on_node->direction());
  } else if (light.node != 0 && (values.has_position_m() || values.has_direction())) {
    read.Require(std::abs(glm::determinant(to_world)) > kMinVolumeScale,
                 "the light can't be placed while its node is scaled to nothing");
    const glm::dmat4 to_node = glm::inverse(to_world);
    if (values.has_position_m()) light.local_position_m = to_node * glm::dvec4(light.position_m, 1);
    if (values.has_direction()) {
      light.local_direction = glm::normalize(glm::dmat3(to_node) * glm::dvec3(light.direction));
    }
  }
}

}  // namespace

absl::Status SetValues(Light& light, const v1::LightValues& values, const v1::PlaceOnNode* on_node,
                       const glm::dmat4& to_world) {
  ValueReader read;
  if (values.has_kind()) {
    read.Require(v1::LightKind_IsValid(values.kind()), "kind is not one that this server knows");
    light.type = values.kind() == v1::LIGHT_KIND_DIRECTIONAL ? LightType::kDirectional
                 : values.kind() == v1::LIGHT_KIND_SPOT      ? LightType::kSpot
                                                             : LightType::kPoint;
  }
  if (values.has_color()) light.color = read.Color("color", values.color(), kMaxLightColor);
  if (values.has_intensity()) {
    light.intensity = read.Number("intensity", values.intensity(), 0, kMaxLightQuantity);
  }
  if (values.has_range_m())
    light.range_m = read.Number("range_m", values.range_m(), 0, kMaxSceneReachM);
  if (values.has_baked()) light.baked = values.baked();
  SetCone(read, light, values);
  SetPlace(read, light, values, on_node, to_world);
  return read.status();
}

absl::Status SetValues(Node& node, const v1::NodeValues& values) {
  ValueReader read;
  Transform& transform = node.transform;
  if (values.has_translation_m()) {
    transform.translation_m = read.Vector("translation_m", values.translation_m());
  }
  if (values.has_rotation()) transform.rotation = read.Rotation(values.rotation());
  if (values.has_scale()) transform.scale = read.Vector("scale", values.scale());
  if (values.has_hidden()) node.hidden = values.hidden();
  return read.status();
}

absl::Status SetValues(Material& material, const v1::SetMaterial& edit) {
  ValueReader read;
  if (edit.has_base_color()) {
    material.base_color = {read.Color("base_color", edit.base_color(), 1), material.base_color.a};
  }
  if (edit.has_emission_nits()) {
    material.emission_nits = read.Color("emission_nits", edit.emission_nits(), kMaxLightQuantity);
  }
  return read.status();
}

absl::Status SetValues(Sky& sky, const v1::SetSky& edit, const Sky& loaded) {
  ValueReader read;
  if (edit.has_radiance_nits()) {
    sky.radiance_nits = read.Color("radiance_nits", edit.radiance_nits(), kMaxLightQuantity);
  }
  if (edit.has_panorama()) {
    read.Require(!edit.panorama() || loaded.panorama,
                 "the scene was loaded without --sky-panorama");
    sky.panorama = edit.panorama() ? loaded.panorama : nullptr;
  }
  return read.status();
}

}  // namespace remora
