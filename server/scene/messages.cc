#include "server/scene/messages.h"

namespace remora {

void Fill(v1::LightValues* out, const Light& light, const Light* before) {
  const auto differs = [&](auto field) {
    return before == nullptr || before->*field != light.*field;
  };
  constexpr v1::LightKind kKinds[] = {v1::LIGHT_KIND_DIRECTIONAL, v1::LIGHT_KIND_POINT,
                                      v1::LIGHT_KIND_SPOT};
  if (differs(&Light::type)) out->set_kind(kKinds[static_cast<int>(light.type)]);
  if (differs(&Light::color)) Fill(out->mutable_color(), light.color);
  if (differs(&Light::intensity)) out->set_intensity(light.intensity);
  if (differs(&Light::position_m)) Fill(out->mutable_position_m(), light.position_m);
  if (differs(&Light::direction)) Fill(out->mutable_direction(), light.direction);
  if (differs(&Light::range_m)) out->set_range_m(light.range_m);
  if (differs(&Light::inner_cone_rad) || differs(&Light::outer_cone_rad)) {
    out->set_inner_cone_rad(light.inner_cone_rad);
    out->set_outer_cone_rad(light.outer_cone_rad);
  }
  if (differs(&Light::baked)) out->set_baked(light.baked);
}

void Fill(v1::NodeValues* out, const Node& node, const Node* before) {
  const Transform& t = node.transform;
  const auto differs = [&](auto field) {
    return before == nullptr || before->transform.*field != t.*field;
  };
  if (differs(&Transform::translation_m)) Fill(out->mutable_translation_m(), t.translation_m);
  if (differs(&Transform::rotation)) {
    v1::Quat* rotation = out->mutable_rotation();
    rotation->set_x(t.rotation.x);
    rotation->set_y(t.rotation.y);
    rotation->set_z(t.rotation.z);
    rotation->set_w(t.rotation.w);
  }
  if (differs(&Transform::scale)) Fill(out->mutable_scale(), t.scale);
  if (before == nullptr || before->hidden != node.hidden) out->set_hidden(node.hidden);
}

}  // namespace remora
