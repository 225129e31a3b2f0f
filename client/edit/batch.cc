#include "client/edit/batch.h"

#include <utf8cpp/utf8.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/camera_message.h"
#include "client/conversions.h"
#include "client/edit/assets.h"
#include "proto/transport/edit_limits.h"

namespace remora {
namespace {

constexpr uint64_t kLightFields =
    kRemoraFieldKind | kRemoraFieldColor | kRemoraFieldIntensity | kRemoraFieldPosition |
    kRemoraFieldDirection | kRemoraFieldRange | kRemoraFieldInnerCone | kRemoraFieldOuterCone |
    kRemoraFieldBaked | kRemoraFieldRadius | kRemoraFieldAngularDiameter | kRemoraFieldWidth |
    kRemoraFieldHeight | kRemoraFieldUp | kRemoraFieldNoShadow | kRemoraFieldMuted;
constexpr uint64_t kNodeFields = kRemoraFieldTranslation | kRemoraFieldRotation |
                                 kRemoraFieldScale | kRemoraFieldHidden | kRemoraFieldMesh |
                                 kRemoraFieldPose | kRemoraFieldNoShadow;
constexpr uint64_t kTextureFields = kRemoraFieldBaseColorTexture | kRemoraFieldNormalTexture |
                                    kRemoraFieldEmissionTexture |
                                    kRemoraFieldMetallicRoughnessTexture;
constexpr uint64_t kMaterialFields =
    kRemoraFieldBaseColor | kRemoraFieldEmission | kRemoraFieldAlpha | kRemoraFieldAlphaMode |
    kRemoraFieldAlphaCutoff | kRemoraFieldTransmission | kRemoraFieldDoubleSided |
    kRemoraFieldNormalScale | kRemoraFieldMetallic | kRemoraFieldRoughness | kTextureFields;
constexpr uint64_t kPhysicalSkyFields =
    kRemoraFieldPhysicalSky | kRemoraFieldHaze | kRemoraFieldGroundAlbedo;
constexpr uint64_t kSkyFields = kRemoraFieldRadiance | kRemoraFieldPanorama |
                                kRemoraFieldSkyRotation | kRemoraFieldPanoramaImage |
                                kRemoraFieldExtractSun | kPhysicalSkyFields;

// Stands for an asset's id until that is known, so that the batch has its final size.
constexpr std::string_view kUnnamedAsset = "0123456789abcdef";

// Writes one edit into a batch. It notes the first fault, and goes on.
class EditWriter {
 public:
  EditWriter(const RemoraEdit& edit, Batch& batch) : edit_(edit), batch_(batch) {}

  absl::Status Write() {
    v1::Edit& out = *batch_.message->add_edits();
    PutChange(out);
    out.set_transient(edit_.transient != 0);
    CheckAllIsRead();
    return fault_;
  }

 private:
  void PutChange(v1::Edit& out) {
    switch (edit_.kind) {
      case kRemoraAddLight:
        return Put(out.mutable_add_light());
      case kRemoraSetLight:
        PutTarget(out.mutable_set_light()->mutable_light());
        return Put(out.mutable_set_light()->mutable_values());
      case kRemoraRemoveLight:
        return PutTarget(out.mutable_remove_light()->mutable_light());
      case kRemoraSetSky:
        return Put(out.mutable_set_sky());
      case kRemoraAddNode:
        return Put(out.mutable_add_node());
      case kRemoraAddModel:
        return Put(out.mutable_add_model());
      case kRemoraSetNode:
        NeedAField();
        PutTarget(out.mutable_set_node()->mutable_node());
        return Put(out.mutable_set_node()->mutable_values());
      case kRemoraCopyNode:
        out.mutable_copy_node()->set_name(Text(edit_.new_name));
        PutTarget(out.mutable_copy_node()->mutable_node());
        return Put(out.mutable_copy_node()->mutable_values());
      case kRemoraRemoveNode:
        out.mutable_remove_node()->set_with_content(edit_.with_content != 0);
        return PutTarget(out.mutable_remove_node()->mutable_node());
      case kRemoraAddMaterial:
        out.mutable_add_material()->set_name(Text(edit_.new_name));
        return Put(out.mutable_add_material()->mutable_values());
      case kRemoraSetMaterial:
        NeedAField();
        PutTarget(out.mutable_set_material()->mutable_material());
        return Put(out.mutable_set_material());
      case kRemoraRemoveMaterial:
        return PutTarget(out.mutable_remove_material()->mutable_target());
      case kRemoraAddTexture:
        out.mutable_add_texture()->set_name(Text(edit_.new_name));
        if (!HasImage()) return Refuse("a texture needs `pixels` or `file`");
        return PutImage(out.mutable_add_texture()->mutable_image());
      case kRemoraSetTexture:
        PutTarget(out.mutable_set_texture()->mutable_texture());
        return PutImage(out.mutable_set_texture()->mutable_image());
      case kRemoraRemoveTexture:
        return PutTarget(out.mutable_remove_texture()->mutable_target());
      case kRemoraAddMesh:
        out.mutable_add_mesh()->set_name(Text(edit_.new_name));
        if (edit_.part_count == 0) return Refuse("a mesh needs `parts` and their `part_count`");
        return PutParts(out.mutable_add_mesh()->mutable_parts());
      case kRemoraSetMesh:
        PutTarget(out.mutable_set_mesh()->mutable_mesh());
        return PutParts(out.mutable_set_mesh()->mutable_parts());
      case kRemoraRemoveMesh:
        return PutTarget(out.mutable_remove_mesh()->mutable_target());
      case kRemoraSetAccess:
        return Put(out.mutable_set_access());
      case kRemoraReset:
        out.mutable_reset();
        return;
      case kRemoraSaveCamera:
        return Put(out.mutable_save_camera());
      case kRemoraRemoveCamera:
        if (edit_.name == nullptr || edit_.id != 0) Refuse("a camera is known by its `name` alone");
        return out.mutable_remove_camera()->set_name(Text(edit_.name));
      default:
        return Refuse(absl::StrCat("no kind of edit has the number ", edit_.kind));
    }
  }

  void Put(v1::AddLight* out) {
    out->set_name(Text(edit_.new_name));
    if (HasTarget()) PutTarget(out->mutable_node());
    Put(out->mutable_values());
  }

  void Put(v1::LightValues* out) {
    NeedAField();
    allowed_fields_ = kLightFields;
    const RemoraLightValues& light = edit_.light;
    if (Changes(kRemoraFieldKind)) out->set_kind(static_cast<v1::LightKind>(light.kind));
    if (Changes(kRemoraFieldColor)) SetRgb(light.color, out->mutable_color());
    if (Changes(kRemoraFieldIntensity)) out->set_intensity(light.intensity);
    if (Changes(kRemoraFieldPosition)) SetXyz(light.position_m, out->mutable_position_m());
    if (Changes(kRemoraFieldDirection)) SetXyz(light.direction, out->mutable_direction());
    if (Changes(kRemoraFieldRange)) out->set_range_m(light.range_m);
    if (Changes(kRemoraFieldInnerCone)) out->set_inner_cone_rad(light.inner_cone_rad);
    if (Changes(kRemoraFieldOuterCone)) out->set_outer_cone_rad(light.outer_cone_rad);
    if (Changes(kRemoraFieldBaked)) out->set_baked(light.baked != 0);
    if (Changes(kRemoraFieldRadius)) out->set_radius_m(light.radius_m);
    if (Changes(kRemoraFieldAngularDiameter)) {
      out->set_angular_diameter_rad(light.angular_diameter_rad);
    }
    if (Changes(kRemoraFieldWidth)) out->set_width_m(light.width_m);
    if (Changes(kRemoraFieldHeight)) out->set_height_m(light.height_m);
    if (Changes(kRemoraFieldUp)) SetXyz(light.up, out->mutable_up());
    if (Changes(kRemoraFieldNoShadow)) out->set_no_shadow(light.no_shadow != 0);
    if (Changes(kRemoraFieldMuted)) out->set_muted(light.muted != 0);
  }

  void Put(v1::AddNode* out) {
    out->set_name(Text(edit_.new_name));
    if (HasTarget()) PutTarget(out->mutable_parent());
    Put(out->mutable_values());
    if (edit_.placements != nullptr) {
      PutAsset(CopyPlacements(*edit_.placements), out->mutable_placements());
    }
  }

  void Put(v1::AddModel* out) {
    out->set_name(Text(edit_.new_name));
    if (HasTarget()) PutTarget(out->mutable_parent());
    Put(out->mutable_values());
    PutAsset(CopyModel(edit_.file), out->mutable_model());
  }

  void Put(v1::NodeValues* out) {
    allowed_fields_ = kNodeFields;
    const RemoraNodeValues& node = edit_.node;
    if (Changes(kRemoraFieldTranslation)) SetXyz(node.translation_m, out->mutable_translation_m());
    if (Changes(kRemoraFieldRotation)) {
      SetXyz(node.rotation, out->mutable_rotation());
      out->mutable_rotation()->set_w(node.rotation.w);
    }
    if (Changes(kRemoraFieldScale)) SetXyz(node.scale, out->mutable_scale());
    if (Changes(kRemoraFieldHidden)) out->set_hidden(node.hidden != 0);
    if (Changes(kRemoraFieldNoShadow)) out->set_no_shadow(node.no_shadow != 0);
    if (Changes(kRemoraFieldMesh)) PutTarget(node.mesh_id, node.mesh_name, out->mutable_mesh());
    if (Changes(kRemoraFieldPose)) PutPose(node.pose != nullptr ? *node.pose : RemoraPose{}, out);
  }

  void PutPose(const RemoraPose& pose, v1::NodeValues* out) {
    if (const absl::Status status = CheckPose(pose); !status.ok()) return fault_.Update(status);
    out->mutable_joint_matrices()->mutable_values()->Add(
        pose.joint_matrices, pose.joint_matrices + 12 * pose.joint_count);
    out->mutable_morph_weights()->mutable_values()->Add(
        pose.morph_weights, pose.morph_weights + pose.morph_weight_count);
  }

  void Put(v1::SetMaterial* out) {
    allowed_fields_ = kMaterialFields;
    const RemoraMaterialValues& material = edit_.material;
    if (Changes(kRemoraFieldBaseColor)) SetRgb(material.base_color, out->mutable_base_color());
    if (Changes(kRemoraFieldEmission)) SetRgb(material.emission_nits, out->mutable_emission_nits());
    if (Changes(kRemoraFieldAlpha)) out->set_alpha(material.alpha);
    if (Changes(kRemoraFieldAlphaMode)) {
      out->set_alpha_mode(static_cast<v1::SetMaterial::AlphaMode>(material.alpha_mode));
    }
    if (Changes(kRemoraFieldAlphaCutoff)) out->set_alpha_cutoff(material.alpha_cutoff);
    if (Changes(kRemoraFieldTransmission)) out->set_transmission(material.transmission);
    if (Changes(kRemoraFieldDoubleSided)) out->set_double_sided(material.double_sided != 0);
    if (Changes(kRemoraFieldNormalScale)) out->set_normal_scale(material.normal_scale);
    if (Changes(kRemoraFieldMetallic)) out->set_metallic(material.metallic);
    if (Changes(kRemoraFieldRoughness)) out->set_roughness(material.roughness);
    if (!Changes(kTextureFields)) return;
    if (edit_.textures == nullptr)
      return Refuse("`fields` names a texture, but `textures` is null");
    const RemoraMaterialTextures& uses = *edit_.textures;
    if (Changes(kRemoraFieldBaseColorTexture)) {
      Put(uses.base_color, out->mutable_base_color_texture());
    }
    if (Changes(kRemoraFieldNormalTexture)) Put(uses.normal, out->mutable_normal_texture());
    if (Changes(kRemoraFieldEmissionTexture)) Put(uses.emission, out->mutable_emission_texture());
    if (Changes(kRemoraFieldMetallicRoughnessTexture)) {
      Put(uses.metallic_roughness, out->mutable_metallic_roughness_texture());
    }
  }

  void Put(const RemoraTextureUse& use, v1::TextureUse* out) {
    if (use.id != 0 || use.name != nullptr) PutTarget(use.id, use.name, out->mutable_texture());
    out->set_uv_set(use.uv_set);
    if (std::ranges::any_of(use.uv_transform, [](float x) { return x != 0; })) {
      out->mutable_uv_transform()->Add(std::begin(use.uv_transform), std::end(use.uv_transform));
    }
    out->set_wrap_u(static_cast<v1::TextureUse::Wrap>(use.wrap_u));
    out->set_wrap_v(static_cast<v1::TextureUse::Wrap>(use.wrap_v));
  }

  void PutImage(std::string* id) {
    if (HasImage()) PutAsset(CopyImage(edit_.pixels, edit_.file), id);
  }

  void PutParts(google::protobuf::RepeatedPtrField<v1::MeshPart>* out) {
    if (edit_.parts == nullptr && edit_.part_count != 0) return Refuse("`parts` is null");
    if (edit_.parts != nullptr && edit_.part_count == 0) return Refuse("`part_count` is zero");
    if (edit_.part_count > edit_limits::kBatchBytes / kUnnamedAsset.size()) {
      return fault_.Update(absl::OutOfRangeError(
          absl::StrCat(edit_.part_count, " parts, which is more than a batch can hold")));
    }
    for (size_t i = 0; i < edit_.part_count && fault_.ok(); ++i) {
      const RemoraMeshPart& part = edit_.parts[i];
      v1::MeshPart& added = *out->Add();
      PutAsset(CopyGeometry(part.geometry), added.mutable_geometry());
      if (part.material_id == 0 && part.material_name == nullptr) Refuse("it names no material");
      PutTarget(part.material_id, part.material_name, added.mutable_material());
      if (!fault_.ok())
        fault_ = {fault_.code(), absl::StrCat("parts[", i, "]: ", fault_.message())};
    }
  }

  void Put(v1::SetSky* out) {
    NeedAField();
    allowed_fields_ = kSkyFields;
    const RemoraSkyValues& sky = edit_.sky;
    if (Changes(kRemoraFieldRadiance)) SetRgb(sky.radiance_nits, out->mutable_radiance_nits());
    if (Changes(kRemoraFieldPanorama)) out->set_panorama(sky.panorama != 0);
    if (Changes(kRemoraFieldSkyRotation)) out->set_rotation_rad(sky.rotation_rad);
    if (Changes(kRemoraFieldExtractSun)) out->set_extract_sun(sky.extract_sun != 0);
    if (Changes(kRemoraFieldPanoramaImage)) {
      out->set_panorama_asset("");
      if (HasImage()) {
        PutAsset(CopyPanorama(edit_.pixels, edit_.file), out->mutable_panorama_asset());
      }
    }
    if (!Changes(kPhysicalSkyFields)) return;
    const RemoraPhysicalSky& air = edit_.physical_sky;
    v1::PhysicalSky& physical = *out->mutable_physical();
    physical.set_on(!Changes(kRemoraFieldPhysicalSky) || air.on != 0);
    if (Changes(kRemoraFieldHaze)) physical.set_haze(air.haze);
    if (Changes(kRemoraFieldGroundAlbedo)) {
      SetRgb(air.ground_albedo, physical.mutable_ground_albedo());
    }
  }

  void Put(v1::SaveCamera* out) {
    if (edit_.camera == nullptr) return Refuse("`camera` is null");
    if (HasTarget() || edit_.new_name != nullptr) Refuse("a camera's name goes in `camera`");
    out->set_name(Text(edit_.camera->name));
    SetCameraValues(*edit_.camera, out);
  }

  void Put(v1::SetAccess* out) {
    if (edit_.grant.player == nullptr) Refuse("`grant` names no player");
    PutTarget(out->mutable_target());
    out->set_kind(static_cast<v1::ThingKind>(edit_.grant.thing));
    out->set_player(Text(edit_.grant.player));
    out->set_access(static_cast<v1::SetAccess::Access>(edit_.grant.access));
  }

  void PutTarget(v1::Target* out) { PutTarget(edit_.id, edit_.name, out); }

  void PutTarget(uint32_t id, const char* name, v1::Target* out) {
    out->set_id(id);
    out->set_name(Text(name));
  }

  void PutAsset(absl::StatusOr<v1::Asset> asset, std::string* id) {
    if (!asset.ok()) return fault_.Update(asset.status());
    if (batch_.assets == nullptr) batch_.assets = std::make_shared<std::vector<OutgoingAsset>>();
    batch_.asset_bytes += asset->SpaceUsedLong();
    batch_.assets->emplace_back(*std::move(asset));
    batch_.id_fields.push_back(&id->assign(kUnnamedAsset));
  }

  const char* Text(const char* text) {
    if (text == nullptr) return "";
    // A message with any other text can't be parsed, and the server could not say which it was.
    if (utf8::is_valid(text)) return text;
    Refuse("a name is not UTF-8");
    return "";
  }

  // What the edit does not read would be ignored in silence.
  void CheckAllIsRead() {
    const auto is = [&](auto... kinds) { return ((edit_.kind == kinds) || ...); };
    const auto lacks = [&](bool given, bool read, const char* what) {
      if (given && !read) Refuse(absl::StrCat("this kind of edit lacks ", what));
    };
    if ((edit_.fields & ~allowed_fields_) != 0) {
      Refuse("`fields` names a value that this kind of edit lacks");
    }
    if (is(kRemoraSetSky) && HasImage() && !Changes(kRemoraFieldPanoramaImage)) {
      Refuse("a panorama needs kRemoraFieldPanoramaImage in `fields`");
    }
    if (edit_.textures != nullptr && !Changes(kTextureFields)) {
      Refuse("`textures` is set, but `fields` names none of them");
    }
    const bool takes_image = is(kRemoraAddTexture, kRemoraSetTexture, kRemoraSetSky);
    lacks(edit_.parts != nullptr, is(kRemoraAddMesh, kRemoraSetMesh), "`parts`");
    lacks(edit_.placements != nullptr, is(kRemoraAddNode), "`placements`");
    lacks(edit_.pixels != nullptr, takes_image, "`pixels`");
    lacks(IsGiven(edit_.file), takes_image || is(kRemoraAddModel), "`file`");
    lacks(edit_.grant.player != nullptr, is(kRemoraSetAccess), "`grant`");
    lacks(edit_.camera != nullptr, is(kRemoraSaveCamera), "`camera`");
    lacks(edit_.with_content != 0, is(kRemoraRemoveNode), "`with_content`");
    lacks(HasTarget(), !is(kRemoraAddMaterial, kRemoraAddTexture, kRemoraAddMesh, kRemoraReset),
          "a target; what is added is called `new_name`");
  }

  void NeedAField() {
    if (edit_.fields == 0) Refuse("`fields` names no value");
  }

  void Refuse(const std::string& cause) { fault_.Update(absl::InvalidArgumentError(cause)); }

  [[nodiscard]] bool Changes(uint64_t fields) const { return (edit_.fields & fields) != 0; }
  [[nodiscard]] bool HasTarget() const { return edit_.id != 0 || edit_.name != nullptr; }
  [[nodiscard]] bool HasImage() const { return edit_.pixels != nullptr || IsGiven(edit_.file); }

  const RemoraEdit& edit_;
  Batch& batch_;
  uint64_t allowed_fields_ = 0;
  absl::Status fault_;
};

}  // namespace

absl::Status CheckPose(const RemoraPose& pose) {
  if (pose.joint_count > 0 && pose.joint_matrices == nullptr) {
    return absl::InvalidArgumentError("`joint_matrices` is null");
  }
  if (pose.morph_weight_count > 0 && pose.morph_weights == nullptr) {
    return absl::InvalidArgumentError("`morph_weights` is null");
  }
  // At these counts a pose still fits one message.
  if (std::max(pose.joint_count, pose.morph_weight_count) > edit_limits::kJoints) {
    return absl::OutOfRangeError(absl::StrCat("a pose has ", edit_limits::kJoints,
                                              " joints and as many morph weights at most"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Batch> MakeBatch(std::span<const RemoraEdit> edits) {
  if (edits.data() == nullptr && !edits.empty()) {
    return absl::InvalidArgumentError("`edits` is null");
  }
  if (edits.size() > edit_limits::kBatchEdits) {
    return absl::OutOfRangeError(
        absl::StrCat(edits.size(), " edits, where a batch may have ", edit_limits::kBatchEdits));
  }
  Batch batch;
  for (size_t i = 0; i < edits.size(); ++i) {
    if (const absl::Status status = EditWriter(edits[i], batch).Write(); !status.ok()) {
      return absl::Status(status.code(), absl::StrCat("edits[", i, "]: ", status.message()));
    }
  }
  batch.message_bytes = batch.message->ByteSizeLong();
  if (batch.message_bytes > edit_limits::kBatchBytes) {
    return absl::OutOfRangeError(
        absl::StrCat("the edits take ", batch.message_bytes, " bytes, where a batch has 4 MiB"));
  }
  return batch;
}

}  // namespace remora
