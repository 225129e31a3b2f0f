#include "server/scene/values.h"

#include <numbers>
#include <utility>

#include <glm/gtc/type_ptr.hpp>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/scene/camera_limits.h"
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

constexpr float kMaxHaze = 100;

using FloatList = google::protobuf::RepeatedField<float>;

// Reads numbers, and remembers the first that was wrong.
class ValueReader {
 public:
  [[nodiscard]] const absl::Status& status() const { return status_; }

  void Require(bool holds, const char* otherwise) {
    if (!holds) status_.Update(absl::InvalidArgumentError(otherwise));
  }

  void Update(const absl::Status& status) { status_.Update(status); }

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

  glm::dvec3 Vector(const char* field, double x, double y, double z) {
    return {Signed(field, x), Signed(field, y), Signed(field, z)};
  }
  glm::dvec3 Vector(const char* field, const v1::Vec3& v) {
    return Vector(field, v.x(), v.y(), v.z());
  }

  glm::dvec3 Direction(const char* field, const v1::Vec3& message) {
    const glm::dvec3 v = Vector(field, message);
    if (!(glm::length(v) > 0))
      Update(absl::InvalidArgumentError(absl::StrCat(field, " can't be zero")));
    return Unit(v, kDirectionLengthTolerance);
  }

  glm::dquat Rotation(double x, double y, double z, double w) {
    const glm::dquat q(Signed("rotation", w), Signed("rotation", x), Signed("rotation", y),
                       Signed("rotation", z));
    Require(glm::length(q) > 0, "rotation can't be zero");
    return Unit(q, kRotationLengthTolerance);
  }

  std::vector<float> Floats(const char* field, const FloatList& numbers) {
    for (const float number : numbers) {
      if (status_.ok()) Number(field, number, -kMaxCoordinate, kMaxCoordinate);
    }
    return {numbers.begin(), numbers.end()};
  }

  std::vector<glm::mat4x3> Matrices(const char* field, const FloatList& numbers) {
    if (numbers.size() % 12 != 0 || std::cmp_greater(numbers.size() / 12, edit_limits::kJoints)) {
      Update(absl::InvalidArgumentError(absl::StrCat(field, " needs twelve numbers for each of ",
                                                     edit_limits::kJoints,
                                                     " joints at most, but has ", numbers.size())));
    }
    const std::vector<float> checked = Floats(field, numbers);
    std::vector<glm::mat4x3> matrices(checked.size() / 12);
    for (size_t i = 0; i < matrices.size(); ++i) matrices[i] = glm::make_mat4x3(&checked[12 * i]);
    return matrices;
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

void SetSize(ValueReader& read, Light& light, const v1::LightValues& values) {
  const auto length = [&](const char* field, float value) {
    return read.Number(field, value, 0, kMaxLightSizeM);
  };
  if (values.has_radius_m()) light.radius_m = length("radius_m", values.radius_m());
  if (values.has_width_m()) light.width_m = length("width_m", values.width_m());
  if (values.has_height_m()) light.height_m = length("height_m", values.height_m());
  if (values.has_angular_diameter_rad()) {
    light.angular_diameter_rad = read.Number("angular_diameter_rad", values.angular_diameter_rad(),
                                             0, std::numbers::pi_v<float>);
  }
}

void SetPlace(ValueReader& read, Light& light, const v1::LightValues& values,
              const v1::PlaceOnNode* on_node, const glm::dmat4& to_world) {
  // A place on the node overrides it, and the server's own may be out of range for a hidden light.
  if (values.has_position_m() && on_node == nullptr)
    light.position_m = read.Vector("position_m", values.position_m());
  if (values.has_direction()) light.direction = read.Direction("direction", values.direction());
  if (values.has_up()) light.up = read.Direction("up", values.up());
  if (on_node != nullptr) {
    read.Require(light.node != 0, "on_node is for a light that moves with a node");
    light.local_position_m = read.Vector("position_m", on_node->position_m());
    if (on_node->has_direction()) {
      light.local_direction = read.Direction("direction", on_node->direction());
    }
    if (on_node->has_up()) light.local_up = read.Direction("up", on_node->up());
  } else if (light.node != 0 &&
             (values.has_position_m() || values.has_direction() || values.has_up())) {
    read.Require(std::abs(glm::determinant(to_world)) > kMinVolumeScale,
                 "the light can't be placed while its node is scaled to nothing");
    const glm::dmat4 to_node = glm::inverse(to_world);
    // What is kept must pass as an edit, or the saved edits would not load.
    if (values.has_position_m()) {
      const glm::dvec3 p = to_node * glm::dvec4(light.position_m, 1);
      light.local_position_m = read.Vector("position_m on the node", p.x, p.y, p.z);
    }
    const auto turned = [&](const char* field, glm::dvec3 direction) {
      const glm::dvec3 d = glm::normalize(glm::dmat3(to_node) * direction);
      return read.Vector(field, d.x, d.y, d.z);
    };
    if (values.has_direction()) {
      light.local_direction = turned("direction on the node", light.direction);
    }
    if (values.has_up()) light.local_up = turned("up on the node", light.up);
  }
}

// Null leaves that part of the pose as it is.
void SetDeformation(ValueReader& read, Node& node, const FloatList* joints,
                    const FloatList* weights) {
  if (joints == nullptr && weights == nullptr) return;
  Deformation pose = node.deformation != nullptr ? *node.deformation : Deformation();
  if (joints != nullptr) pose.joints = read.Matrices("joint_matrices", *joints);
  if (weights != nullptr) pose.morph_weights = read.Floats("morph_weights", *weights);
  read.Require(pose.morph_weights.size() <= edit_limits::kJoints,
               "there are too many morph_weights");
  node.deformation =
      pose == Deformation() ? nullptr : std::make_shared<Deformation>(std::move(pose));
}

Texture ReadUse(ValueReader& read, const v1::TextureUse& use, TextureFinder find) {
  Texture texture;
  if (use.texture().id() == 0 && use.texture().name().empty()) return texture;
  const absl::StatusOr<int> image = find(use.texture());
  read.Update(image.status());
  texture.image = image.value_or(-1);
  texture.uv_set = static_cast<int>(read.Number("uv_set", static_cast<double>(use.uv_set()), 0, 1));
  const std::vector<float> transform = read.Floats("uv_transform", use.uv_transform());
  read.Require(transform.empty() || transform.size() == 6, "uv_transform needs six numbers");
  if (transform.size() == 6) texture.uv_transform = glm::make_mat3x2(transform.data());
  read.Require(
      v1::TextureUse::Wrap_IsValid(use.wrap_u()) && v1::TextureUse::Wrap_IsValid(use.wrap_v()),
      "the wrap is not one that this server knows");
  texture.wrap_u = static_cast<Wrap>(use.wrap_u());
  texture.wrap_v = static_cast<Wrap>(use.wrap_v());
  return texture;
}

void SetOpacity(ValueReader& read, Material& material, const v1::SetMaterial& edit) {
  if (edit.has_alpha()) material.base_color.a = read.Number("alpha", edit.alpha(), 0, 1);
  if (edit.has_alpha_mode()) {
    read.Require(v1::SetMaterial::AlphaMode_IsValid(edit.alpha_mode()),
                 "alpha_mode is not one that this server knows");
    material.alpha_mode = static_cast<AlphaMode>(edit.alpha_mode());
  }
  if (edit.has_alpha_cutoff()) {
    material.alpha_cutoff = read.Number("alpha_cutoff", edit.alpha_cutoff(), 0, kMaxCoordinate);
  }
  if (edit.has_transmission()) {
    material.transmission = read.Number("transmission", edit.transmission(), 0, 1);
  }
}

void SetAtmosphere(ValueReader& read, Sky& sky, const v1::PhysicalSky& physical) {
  if (!physical.on()) return sky.atmosphere.reset();
  if (!sky.atmosphere) sky.radiance_nits = glm::vec3(1);
  Atmosphere atmosphere = sky.atmosphere.value_or(Atmosphere());
  if (physical.has_haze()) atmosphere.haze = read.Number("haze", physical.haze(), 0, kMaxHaze);
  if (physical.has_ground_albedo()) {
    atmosphere.ground_albedo = read.Color("ground_albedo", physical.ground_albedo(), 1);
  }
  sky.atmosphere = atmosphere;
  sky.panorama = nullptr;
}

}  // namespace

absl::Status SetValues(Light& light, const v1::LightValues& values, const v1::PlaceOnNode* on_node,
                       const glm::dmat4& to_world) {
  ValueReader read;
  if (values.has_kind()) {
    read.Require(v1::LightKind_IsValid(values.kind()), "kind is not one that this server knows");
    light.type = values.kind() == v1::LIGHT_KIND_DIRECTIONAL ? LightType::kDirectional
                 : values.kind() == v1::LIGHT_KIND_SPOT      ? LightType::kSpot
                 : values.kind() == v1::LIGHT_KIND_RECTANGLE ? LightType::kRectangle
                                                             : LightType::kPoint;
  }
  if (values.has_color()) light.color = read.Color("color", values.color(), kMaxLightColor);
  if (values.has_intensity()) {
    light.intensity = read.Number("intensity", values.intensity(), 0, kMaxLightQuantity);
  }
  if (values.has_range_m())
    light.range_m = read.Number("range_m", values.range_m(), 0, kMaxSceneReachM);
  if (values.has_baked()) light.baked = values.baked();
  if (values.has_no_shadow()) light.no_shadow = values.no_shadow();
  if (values.has_muted()) light.muted = values.muted();
  SetCone(read, light, values);
  SetSize(read, light, values);
  SetPlace(read, light, values, on_node, to_world);
  return read.status();
}

absl::Status SetValues(Node& node, const v1::NodeValues& values) {
  ValueReader read;
  Transform& transform = node.transform;
  if (values.has_translation_m()) {
    transform.translation_m = read.Vector("translation_m", values.translation_m());
  }
  if (const v1::Quat& q = values.rotation(); values.has_rotation()) {
    transform.rotation = read.Rotation(q.x(), q.y(), q.z(), q.w());
  }
  if (values.has_scale()) transform.scale = read.Vector("scale", values.scale());
  if (values.has_hidden()) node.hidden = values.hidden();
  if (values.has_no_shadow()) node.no_shadow = values.no_shadow();
  SetDeformation(read, node,
                 values.has_joint_matrices() ? &values.joint_matrices().values() : nullptr,
                 values.has_morph_weights() ? &values.morph_weights().values() : nullptr);
  return read.status();
}

absl::Status SetValues(Node& node, const v1::SetPose& edit) {
  ValueReader read;
  SetDeformation(read, node, edit.joint_matrices().empty() ? nullptr : &edit.joint_matrices(),
                 edit.morph_weights().empty() ? nullptr : &edit.morph_weights());
  return read.status();
}

absl::Status SetValues(Camera& camera, const v1::SaveCamera& edit) {
  ValueReader read;
  camera.position_m = read.Vector("position_m", edit.position_m());
  for (int axis = 0; axis < 3; ++axis) {
    read.Number("position_m", camera.position_m[axis], -kMaxSceneReachM, kMaxSceneReachM);
  }
  camera.forward = read.Direction("forward", edit.forward());
  const bool has_up = read.Vector("up", edit.up()) != glm::dvec3(0);
  if (has_up) camera.up = read.Direction("up", edit.up());
  camera.vertical_fov_rad =
      read.Number("vertical_fov_rad", edit.vertical_fov_rad(), kMinFovRad, kMaxFovRad);
  return read.status();
}

absl::Status SetValues(Skin& skin, const v1::NodeSkin& values) {
  ValueReader read;
  skin.root = values.root();
  const auto& m = values.root_to_node();
  read.Require(m.empty() || m.size() == 12, "root_to_node needs twelve numbers");
  for (int i = 0; m.size() == 12 && i < 12; i += 3) {
    skin.root_to_node[i / 3] = read.Vector("root_to_node", m[i], m[i + 1], m[i + 2]);
  }
  skin.joints.assign(values.joints().begin(), values.joints().end());
  skin.inverse_binds = read.Matrices("inverse_binds", values.inverse_binds());
  read.Require(skin.inverse_binds.size() == skin.joints.size(),
               "a skin needs an inverse bind matrix for each joint");
  return read.status();
}

absl::Status CheckLengths(const v1::SetTransforms& edit) {
  const auto fits = [&](int size, int width) {
    return size == 0 || size == width * edit.nodes_size();
  };
  if (fits(edit.translations_m_size(), 3) && fits(edit.rotations_size(), 4) &&
      fits(edit.scales_size(), 3)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a list of the transforms has not the length that its nodes need");
}

absl::Status SetValues(Transform& transform, const v1::SetTransforms& edit, int position) {
  ValueReader read;
  const int i = 3 * position;
  if (const auto& t = edit.translations_m(); !t.empty()) {
    transform.translation_m = read.Vector("translation_m", t[i], t[i + 1], t[i + 2]);
  }
  if (const auto& q = edit.rotations(); !q.empty()) {
    const int k = 4 * position;
    transform.rotation = read.Rotation(q[k], q[k + 1], q[k + 2], q[k + 3]);
  }
  if (const auto& s = edit.scales(); !s.empty()) {
    transform.scale = read.Vector("scale", s[i], s[i + 1], s[i + 2]);
  }
  return read.status();
}

absl::Status SetValues(Material& material, const v1::SetMaterial& edit, TextureFinder find) {
  ValueReader read;
  if (edit.has_base_color()) {
    material.base_color = {read.Color("base_color", edit.base_color(), 1), material.base_color.a};
  }
  if (edit.has_emission_nits()) {
    material.emission_nits = read.Color("emission_nits", edit.emission_nits(), kMaxLightQuantity);
  }
  SetOpacity(read, material, edit);
  if (edit.has_double_sided()) material.double_sided = edit.double_sided();
  if (edit.has_normal_scale()) {
    material.normal_scale =
        read.Number("normal_scale", edit.normal_scale(), -kMaxCoordinate, kMaxCoordinate);
  }
  if (edit.has_metallic()) material.metallic = read.Number("metallic", edit.metallic(), 0, 1);
  if (edit.has_roughness()) material.roughness = read.Number("roughness", edit.roughness(), 0, 1);
  if (edit.has_base_color_texture()) {
    material.base_color_texture = ReadUse(read, edit.base_color_texture(), find);
  }
  if (edit.has_normal_texture())
    material.normal_texture = ReadUse(read, edit.normal_texture(), find);
  if (edit.has_emission_texture()) {
    material.emission_texture = ReadUse(read, edit.emission_texture(), find);
  }
  if (edit.has_metallic_roughness_texture()) {
    material.metallic_roughness_texture = ReadUse(read, edit.metallic_roughness_texture(), find);
  }
  return read.status();
}

absl::Status SetValues(Sky& sky, const v1::SetSky& edit,
                       const std::shared_ptr<const Panorama>& panorama) {
  ValueReader read;
  const bool is_upload = !edit.panorama_asset().empty();
  const bool switches_on = edit.has_panorama() ? edit.panorama() : is_upload;
  read.Require(!switches_on || panorama, "the scene was loaded without --sky-panorama");
  read.Require(!switches_on || !edit.physical().on(), "a sky can't be a panorama and physical");
  read.Require(!edit.extract_sun() || panorama, "there is no panorama to take a sun from");
  sky.extract_sun = panorama && (edit.has_extract_sun() ? edit.extract_sun() : sky.extract_sun);
  if (switches_on) sky.atmosphere.reset();
  if (switches_on && is_upload) sky.radiance_nits = glm::vec3(1);
  if (edit.has_panorama() || is_upload || sky.panorama) {
    sky.panorama = switches_on || !edit.has_panorama() ? panorama : nullptr;
  }
  if (edit.has_physical()) SetAtmosphere(read, sky, edit.physical());
  if (edit.has_radiance_nits()) {
    sky.radiance_nits = read.Color("radiance_nits", edit.radiance_nits(), kMaxLightQuantity);
  }
  if (edit.has_rotation_rad()) {
    sky.rotation_rad =
        read.Number("rotation_rad", edit.rotation_rad(), -kMaxCoordinate, kMaxCoordinate);
  }
  return read.status();
}

}  // namespace remora
