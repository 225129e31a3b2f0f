#include "server/scene/messages.h"

namespace remora {

void Fill(v1::PlaceOnNode* out, const Light& light, const Light* before) {
  Fill(out->mutable_position_m(), light.local_position_m);
  Fill(out->mutable_direction(), light.local_direction);
  if (light.local_up != Light().local_up ||
      (before != nullptr && before->local_up != light.local_up)) {
    Fill(out->mutable_up(), light.local_up);
  }
}

void Fill(v1::NodeSkin* out, const Skin& skin) {
  out->set_root(skin.root);
  for (int i = 0; i < 12; ++i) out->add_root_to_node(skin.root_to_node[i / 3][i % 3]);
  out->mutable_joints()->Add(skin.joints.begin(), skin.joints.end());
  AddFloats(out->mutable_inverse_binds(), skin.inverse_binds);
}

void Fill(v1::PhysicalSky* out, const Atmosphere& atmosphere) {
  out->set_on(true);
  out->set_haze(atmosphere.haze);
  Fill(out->mutable_ground_albedo(), atmosphere.ground_albedo);
}

void Fill(v1::SetMaterial* out, const Material& material, const Material& before,
          absl::FunctionRef<void(v1::Target*, int)> aim) {
  const auto differs = [&](auto field) { return before.*field != material.*field; };
  const auto fill_use = [&](v1::TextureUse* use, const Texture& texture) {
    if (texture.image < 0) return;
    aim(use->mutable_texture(), texture.image);
    use->set_uv_set(texture.uv_set);
    for (int i = 0; i < 6; ++i) use->add_uv_transform(texture.uv_transform[i / 2][i % 2]);
    use->set_wrap_u(static_cast<v1::TextureUse::Wrap>(texture.wrap_u));
    use->set_wrap_v(static_cast<v1::TextureUse::Wrap>(texture.wrap_v));
  };
  if (glm::vec3(before.base_color) != glm::vec3(material.base_color)) {
    Fill(out->mutable_base_color(), material.base_color);
  }
  if (before.base_color.a != material.base_color.a) out->set_alpha(material.base_color.a);
  if (differs(&Material::emission_nits)) Fill(out->mutable_emission_nits(), material.emission_nits);
  if (differs(&Material::alpha_mode)) {
    out->set_alpha_mode(static_cast<v1::SetMaterial::AlphaMode>(material.alpha_mode));
  }
  if (differs(&Material::alpha_cutoff)) out->set_alpha_cutoff(material.alpha_cutoff);
  if (differs(&Material::transmission)) out->set_transmission(material.transmission);
  if (differs(&Material::double_sided)) out->set_double_sided(material.double_sided);
  if (differs(&Material::normal_scale)) out->set_normal_scale(material.normal_scale);
  if (differs(&Material::metallic)) out->set_metallic(material.metallic);
  if (differs(&Material::roughness)) out->set_roughness(material.roughness);
  if (differs(&Material::base_color_texture)) {
    fill_use(out->mutable_base_color_texture(), material.base_color_texture);
  }
  if (differs(&Material::normal_texture)) {
    fill_use(out->mutable_normal_texture(), material.normal_texture);
  }
  if (differs(&Material::emission_texture)) {
    fill_use(out->mutable_emission_texture(), material.emission_texture);
  }
  if (differs(&Material::metallic_roughness_texture)) {
    fill_use(out->mutable_metallic_roughness_texture(), material.metallic_roughness_texture);
  }
}

void Fill(v1::LightValues* out, const Light& light, const Light* before) {
  const auto differs = [&](auto field) {
    return before == nullptr || before->*field != light.*field;
  };
  constexpr v1::LightKind kKinds[] = {v1::LIGHT_KIND_DIRECTIONAL, v1::LIGHT_KIND_POINT,
                                      v1::LIGHT_KIND_SPOT, v1::LIGHT_KIND_RECTANGLE};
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
  const Light plain;
  const Light& old = before != nullptr ? *before : plain;
  if (old.radius_m != light.radius_m) out->set_radius_m(light.radius_m);
  if (old.angular_diameter_rad != light.angular_diameter_rad) {
    out->set_angular_diameter_rad(light.angular_diameter_rad);
  }
  if (old.width_m != light.width_m) out->set_width_m(light.width_m);
  if (old.height_m != light.height_m) out->set_height_m(light.height_m);
  if (old.up != light.up) Fill(out->mutable_up(), light.up);
  if (old.no_shadow != light.no_shadow) out->set_no_shadow(light.no_shadow);
  if (old.muted != light.muted) out->set_muted(light.muted);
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
  if ((before != nullptr && before->no_shadow) != node.no_shadow)
    out->set_no_shadow(node.no_shadow);
}

}  // namespace remora
