// A scene's small values as edit.proto spells them.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/scene.h"

namespace remora {

inline void Fill(v1::Vec3* out, glm::dvec3 v) {
  out->set_x(v.x);
  out->set_y(v.y);
  out->set_z(v.z);
}

inline void Fill(v1::Rgb* out, glm::vec3 color) {
  out->set_r(color.r);
  out->set_g(color.g);
  out->set_b(color.b);
}

// `Message` is a SaveCamera or a SceneCamera.
template <typename Message>
void Fill(Message* out, const Camera& camera) {
  out->set_name(camera.name);
  Fill(out->mutable_position_m(), camera.position_m);
  Fill(out->mutable_forward(), camera.forward);
  Fill(out->mutable_up(), camera.up);
  out->set_vertical_fov_rad(camera.vertical_fov_rad);
}

// `T` is made of floats alone.
template <typename T>
void AddFloats(google::protobuf::RepeatedField<float>* out, const std::vector<T>& values) {
  const auto* floats = reinterpret_cast<const float*>(values.data());
  out->Add(floats, floats + values.size() * sizeof(T) / sizeof(float));
}

void Fill(v1::NodeSkin* out, const Skin& skin);
void Fill(v1::PhysicalSky* out, const Atmosphere& atmosphere);

// Fills in what differs from `before`. `aim` names the texture that has an image's index.
void Fill(v1::SetMaterial* out, const Material& material, const Material& before,
          absl::FunctionRef<void(v1::Target*, int image)> aim);

// These two fill in what differs from `before`, or everything if that is null. They leave out a
// node's mesh and pose. Without `before`, they also leave out sizes, `up`, `no_shadow` and `muted`
// where those have their defaults: saved edits know a thing by these bytes, also in files from
// releases that lacked such fields.
void Fill(v1::LightValues* out, const Light& light, const Light* before = nullptr);
void Fill(v1::NodeValues* out, const Node& node, const Node* before = nullptr);
// The position and the direction, and `up` by the same rule.
void Fill(v1::PlaceOnNode* out, const Light& light, const Light* before = nullptr);

}  // namespace remora
