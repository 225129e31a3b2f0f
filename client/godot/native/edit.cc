#include "client/godot/native/edit.h"

namespace remora::godot {
namespace {

RemoraEditKind EditKindOf(const Variant& word) {
  return Choose<RemoraEditKind>(word, {{"add_light", kRemoraAddLight},
                                       {"set_light", kRemoraSetLight},
                                       {"remove_light", kRemoraRemoveLight},
                                       {"set_sky", kRemoraSetSky},
                                       {"add_node", kRemoraAddNode},
                                       {"set_node", kRemoraSetNode},
                                       {"remove_node", kRemoraRemoveNode},
                                       {"add_material", kRemoraAddMaterial},
                                       {"set_material", kRemoraSetMaterial},
                                       {"remove_material", kRemoraRemoveMaterial},
                                       {"add_texture", kRemoraAddTexture},
                                       {"remove_texture", kRemoraRemoveTexture},
                                       {"add_mesh", kRemoraAddMesh},
                                       {"remove_mesh", kRemoraRemoveMesh}});
}

Key TextureInto(std::string_view name, RemoraTextureUse& use) {
  const auto read_transform = [&use](const Variant& value) {
    std::ranges::copy(value.To<Transform2D>().columns, use.uv_transform);
  };
  const auto read_repeat = [&use](const Variant& value) {
    use.wrap_u = use.wrap_v = value.ToBool() ? kRemoraWrapRepeat : kRemoraWrapClamp;
  };
  return {name, [=, &use](const Variant& values) {
            ReadKeys(values, {Into("id", use.id),
                              Into("uv_set", use.uv_set),
                              {"uv_transform", read_transform},
                              {"repeat", read_repeat}});
          }};
}

}  // namespace

Edit::Edit(const Variant& dictionary) {
  ReadKeys(dictionary, {{"kind", [&](const Variant& word) { edit_.kind = EditKindOf(word); }},
                        Into("id", edit_.id),
                        Into("new_name", new_name_),
                        Into("transient", edit_.transient),
                        {"light", std::bind_front(&Edit::ReadLight, this)},
                        {"node", std::bind_front(&Edit::ReadNode, this)},
                        {"material", std::bind_front(&Edit::ReadMaterial, this)},
                        {"sky", std::bind_front(&Edit::ReadSky, this)},
                        {"parts", std::bind_front(&Edit::ReadParts, this)},
                        {"placements", std::bind_front(&Edit::ReadPlacements, this)},
                        {"pixels", [&](const Variant& pixels) { ReadPixels(pixels, false); }}});
  edit_.new_name = new_name_.c_str();
}

Key Edit::Field(RemoraField field, Key key) {
  return {key.name, [this, field, read = std::move(key.read)](const Variant& value) {
            edit_.fields |= field;
            read(value);
          }};
}

void Edit::ReadLight(const Variant& values) {
  RemoraLightValues& light = edit_.light;
  const auto read_kind = [&](const Variant& word) {
    light.kind = Choose<RemoraLightKind>(word, {{"point", kRemoraPointLight},
                                                {"directional", kRemoraDirectionalLight},
                                                {"spot", kRemoraSpotLight}});
  };
  ReadKeys(values, {Field(kRemoraFieldKind, {"kind", read_kind}),
                    Field(kRemoraFieldColor, Into("color", light.color)),
                    Field(kRemoraFieldIntensity, Into("intensity", light.intensity)),
                    Field(kRemoraFieldPosition, Into("position", light.position_m)),
                    Field(kRemoraFieldDirection, Into("direction", light.direction)),
                    Field(kRemoraFieldRange, Into("range", light.range_m)),
                    Field(kRemoraFieldInnerCone, Into("inner_cone", light.inner_cone_rad)),
                    Field(kRemoraFieldOuterCone, Into("outer_cone", light.outer_cone_rad)),
                    Field(kRemoraFieldRadius, Into("radius", light.radius_m)),
                    Field(kRemoraFieldAngularDiameter,
                          Into("angular_diameter", light.angular_diameter_rad)),
                    Field(kRemoraFieldMuted, Into("muted", light.muted))});
}

void Edit::ReadNode(const Variant& values) {
  RemoraNodeValues& node = edit_.node;
  ReadKeys(values, {Field(kRemoraFieldTranslation, Into("translation", node.translation_m)),
                    Field(kRemoraFieldRotation, Into("rotation", node.rotation)),
                    Field(kRemoraFieldScale, Into("scale", node.scale)),
                    Field(kRemoraFieldHidden, Into("hidden", node.hidden)),
                    Field(kRemoraFieldNoShadow, Into("no_shadow", node.no_shadow)),
                    Field(kRemoraFieldMesh, Into("mesh", node.mesh_id))});
}

void Edit::ReadMaterial(const Variant& values) {
  RemoraMaterialValues& material = edit_.material;
  const auto read_mode = [&](const Variant& word) {
    material.alpha_mode = Choose<RemoraAlphaMode>(
        word,
        {{"opaque", kRemoraAlphaOpaque}, {"mask", kRemoraAlphaMask}, {"blend", kRemoraAlphaBlend}});
  };
  ReadKeys(
      values,
      {Field(kRemoraFieldBaseColor, Into("base_color", material.base_color)),
       Field(kRemoraFieldEmission, Into("emission", material.emission_nits)),
       Field(kRemoraFieldAlpha, Into("alpha", material.alpha)),
       Field(kRemoraFieldAlphaMode, {"alpha_mode", read_mode}),
       Field(kRemoraFieldAlphaCutoff, Into("alpha_cutoff", material.alpha_cutoff)),
       Field(kRemoraFieldDoubleSided, Into("double_sided", material.double_sided)),
       Field(kRemoraFieldBaseColorTexture, TextureInto("base_color_texture", textures_.base_color)),
       Field(kRemoraFieldEmissionTexture, TextureInto("emission_texture", textures_.emission))});
  if ((edit_.fields & (kRemoraFieldBaseColorTexture | kRemoraFieldEmissionTexture)) != 0) {
    edit_.textures = &textures_;
  }
}

void Edit::ReadSky(const Variant& values) {
  RemoraSkyValues& sky = edit_.sky;
  ReadKeys(values, {Field(kRemoraFieldRadiance, Into("radiance", sky.radiance_nits)),
                    Field(kRemoraFieldPanorama, Into("panorama", sky.panorama)),
                    Field(kRemoraFieldSkyRotation, Into("rotation", sky.rotation_rad)),
                    Field(kRemoraFieldExtractSun, Into("extract_sun", sky.extract_sun)),
                    Field(kRemoraFieldPhysicalSky, Into("physical", edit_.physical_sky.on)),
                    Field(kRemoraFieldPanoramaImage,
                          {"pixels", [&](const Variant& pixels) { ReadPixels(pixels, true); }})});
}

void Edit::ReadParts(const Variant& parts) {
  for (const Variant& values : parts.Items()) {
    RemoraMeshPart& part = parts_.emplace_back();
    const auto read_geometry = [&](const Variant& arrays) {
      part.geometry = geometries_.emplace_back(arrays).get();
    };
    ReadKeys(values, {{"geometry", read_geometry}, Into("material", part.material_id)});
  }
  edit_.parts = parts_.data();
  edit_.part_count = parts_.size();
}

void Edit::ReadPlacements(const Variant& placements) {
  matrices_ = PlacementsOf(placements);
  placements_ = {.to_node = matrices_.data(), .count = matrices_.size() / 12};
  edit_.placements = &placements_;
}

// The data of an Image of the format RGBA8 or, for a panorama, RGBF.
void Edit::ReadPixels(const Variant& pixels, bool is_panorama) {
  Variant data;
  ReadKeys(pixels,
           {Into("width", pixels_.width), Into("height", pixels_.height), Into("data", data)});
  const std::span<const uint8_t> bytes = data.Bytes();
  const size_t texel_bytes = is_panorama ? 3 * sizeof(float) : 4;
  if (bytes.size() / texel_bytes != uint64_t{pixels_.width} * pixels_.height) {
    throw std::invalid_argument("the data's length does not fit the width and the height");
  }
  if (is_panorama) {
    pixels_.rgb = reinterpret_cast<const float*>(bytes.data());
  } else {
    pixels_.rgba = bytes.data();
  }
  edit_.pixels = &pixels_;
}

}  // namespace remora::godot
