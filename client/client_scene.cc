// The scene and its edits, between the API's structs and the protocol's messages.
#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

constexpr uint64_t kLightFields = kRemoraFieldKind | kRemoraFieldColor | kRemoraFieldIntensity |
                                  kRemoraFieldPosition | kRemoraFieldDirection | kRemoraFieldRange |
                                  kRemoraFieldInnerCone | kRemoraFieldOuterCone | kRemoraFieldBaked;
constexpr uint64_t kNodeFields =
    kRemoraFieldTranslation | kRemoraFieldRotation | kRemoraFieldScale | kRemoraFieldHidden;
constexpr uint64_t kMaterialFields = kRemoraFieldBaseColor | kRemoraFieldEmission;
constexpr uint64_t kSkyFields = kRemoraFieldRadiance | kRemoraFieldPanorama;

bool Changes(const RemoraEdit& edit, RemoraField field) { return (edit.fields & field) != 0; }

void Put(RemoraFloat3 color, v1::Rgb* out) {
  out->set_r(color.x);
  out->set_g(color.y);
  out->set_b(color.z);
}

template <typename Vector, typename Message>
void PutXyz(const Vector& v, Message* out) {
  out->set_x(v.x);
  out->set_y(v.y);
  out->set_z(v.z);
}

void Put(const RemoraEdit& edit, v1::Target* out) {
  out->set_id(edit.id);
  if (edit.name != nullptr) out->set_name(edit.name);
}

void Put(const RemoraEdit& edit, v1::LightValues* out) {
  const RemoraLightValues& light = edit.light;
  if (Changes(edit, kRemoraFieldKind)) out->set_kind(static_cast<v1::LightKind>(light.kind));
  if (Changes(edit, kRemoraFieldColor)) Put(light.color, out->mutable_color());
  if (Changes(edit, kRemoraFieldIntensity)) out->set_intensity(light.intensity);
  if (Changes(edit, kRemoraFieldPosition)) PutXyz(light.position_m, out->mutable_position_m());
  if (Changes(edit, kRemoraFieldDirection)) PutXyz(light.direction, out->mutable_direction());
  if (Changes(edit, kRemoraFieldRange)) out->set_range_m(light.range_m);
  if (Changes(edit, kRemoraFieldInnerCone)) out->set_inner_cone_rad(light.inner_cone_rad);
  if (Changes(edit, kRemoraFieldOuterCone)) out->set_outer_cone_rad(light.outer_cone_rad);
  if (Changes(edit, kRemoraFieldBaked)) out->set_baked(light.baked != 0);
}

void Put(const RemoraEdit& edit, v1::NodeValues* out) {
  const RemoraNodeValues& node = edit.node;
  if (Changes(edit, kRemoraFieldTranslation)) {
    PutXyz(node.translation_m, out->mutable_translation_m());
  }
  if (Changes(edit, kRemoraFieldRotation)) {
    PutXyz(node.rotation, out->mutable_rotation());
    out->mutable_rotation()->set_w(node.rotation.w);
  }
  if (Changes(edit, kRemoraFieldScale)) PutXyz(node.scale, out->mutable_scale());
  if (Changes(edit, kRemoraFieldHidden)) out->set_hidden(node.hidden != 0);
}

void Put(const RemoraEdit& edit, v1::SetMaterial* out) {
  const RemoraMaterialValues& material = edit.material;
  Put(edit, out->mutable_material());
  if (Changes(edit, kRemoraFieldBaseColor)) Put(material.base_color, out->mutable_base_color());
  if (Changes(edit, kRemoraFieldEmission))
    Put(material.emission_nits, out->mutable_emission_nits());
}

void Put(const RemoraEdit& edit, v1::SetSky* out) {
  if (Changes(edit, kRemoraFieldRadiance))
    Put(edit.sky.radiance_nits, out->mutable_radiance_nits());
  if (Changes(edit, kRemoraFieldPanorama)) out->set_panorama(edit.sky.panorama != 0);
}

// A value that is not flagged would be ignored in silence, so most kinds must flag one.
absl::Status CheckFields(const RemoraEdit& edit, uint64_t allowed, bool needs_one = true) {
  if ((edit.fields & ~allowed) != 0) {
    return absl::InvalidArgumentError("`fields` names a value that this kind of edit lacks");
  }
  if (needs_one && edit.fields == 0) return absl::InvalidArgumentError("`fields` names no value");
  return absl::OkStatus();
}

absl::Status PutEdit(const RemoraEdit& edit, v1::Edit* out) {
  const char* new_name = edit.new_name != nullptr ? edit.new_name : "";
  switch (edit.kind) {
    case kRemoraAddLight:
      out->mutable_add_light()->set_name(new_name);
      if (edit.id != 0 || edit.name != nullptr) Put(edit, out->mutable_add_light()->mutable_node());
      Put(edit, out->mutable_add_light()->mutable_values());
      return CheckFields(edit, kLightFields);
    case kRemoraSetLight:
      Put(edit, out->mutable_set_light()->mutable_light());
      Put(edit, out->mutable_set_light()->mutable_values());
      return CheckFields(edit, kLightFields);
    case kRemoraRemoveLight:
      Put(edit, out->mutable_remove_light()->mutable_light());
      return CheckFields(edit, 0, false);
    case kRemoraSetSky:
      Put(edit, out->mutable_set_sky());
      return CheckFields(edit, kSkyFields);
    case kRemoraSetNode:
      Put(edit, out->mutable_set_node()->mutable_node());
      Put(edit, out->mutable_set_node()->mutable_values());
      return CheckFields(edit, kNodeFields);
    case kRemoraCopyNode:
      out->mutable_copy_node()->set_name(new_name);
      Put(edit, out->mutable_copy_node()->mutable_node());
      Put(edit, out->mutable_copy_node()->mutable_values());
      return CheckFields(edit, kNodeFields, false);
    case kRemoraRemoveNode:
      Put(edit, out->mutable_remove_node()->mutable_node());
      return CheckFields(edit, 0, false);
    case kRemoraSetMaterial:
      Put(edit, out->mutable_set_material());
      return CheckFields(edit, kMaterialFields);
    default:
      return absl::InvalidArgumentError(absl::StrCat("no kind of edit has the number ", edit.kind));
  }
}

RemoraFloat3 Get(const v1::Rgb& color) { return {color.r(), color.g(), color.b()}; }
RemoraDouble3 Get(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }

RemoraSceneLight Get(const v1::SceneLight& light) {
  const v1::LightValues& values = light.values();
  return {.name = light.name().c_str(),
          .id = light.id(),
          .node = light.node(),
          .visible = light.visible(),
          .values = {static_cast<RemoraLightKind>(values.kind()), Get(values.color()),
                     values.intensity(), Get(values.position_m()), Get(values.direction()),
                     values.range_m(), values.inner_cone_rad(), values.outer_cone_rad(),
                     values.baked()}};
}

RemoraSceneNode Get(const v1::SceneNode& node) {
  const v1::NodeValues& values = node.values();
  const v1::Quat& q = values.rotation();
  RemoraSceneNode out{.name = node.name().c_str(),
                      .id = node.id(),
                      .parent = node.parent(),
                      .visible = node.visible(),
                      .values = {Get(values.translation_m()),
                                 {q.x(), q.y(), q.z(), q.w()},
                                 Get(values.scale()),
                                 values.hidden()}};
  std::copy_n(node.to_world().begin(), std::min(node.to_world_size(), 12), out.to_world);
  return out;
}

RemoraSceneMaterial Get(const v1::SceneMaterial& material) {
  return {.name = material.name().c_str(),
          .id = material.id(),
          .values = {Get(material.base_color()), Get(material.emission_nits())}};
}

// A RemoraScene with the memory that it points to.
struct OwnedScene : RemoraScene {
  explicit OwnedScene(std::shared_ptr<const v1::SceneState> from) : state(std::move(from)) {
    for (const auto& light : state->lights()) light_list.push_back(Get(light));
    for (const auto& node : state->nodes()) node_list.push_back(Get(node));
    for (const auto& material : state->materials()) material_list.push_back(Get(material));
    revision = state->revision();
    lights = light_list.data();
    light_count = light_list.size();
    nodes = node_list.data();
    node_count = node_list.size();
    materials = material_list.data();
    material_count = material_list.size();
    sky = {Get(state->sky().radiance_nits()), !state->sky().panorama().empty()};
  }

  std::shared_ptr<const v1::SceneState> state;
  std::vector<RemoraSceneLight> light_list;
  std::vector<RemoraSceneNode> node_list;
  std::vector<RemoraSceneMaterial> material_list;
};

}  // namespace

std::shared_ptr<const RemoraScene> Client::Impl::scene() {
  const std::lock_guard lock(scene_mutex_);
  std::shared_ptr<const v1::SceneState> state = session_->scene();
  if (state != nullptr && state != scene_state_) {
    scene_ = std::make_shared<OwnedScene>(state);
    scene_state_ = std::move(state);
  }
  return scene_;
}

void Client::Impl::NoteApplied(uint64_t epoch, uint64_t revision) {
  const std::lock_guard lock(scene_mutex_);
  applied_revision_ = epoch == applied_epoch_ ? std::max(applied_revision_, revision) : revision;
  applied_epoch_ = epoch;
}

uint64_t Client::Impl::applied_revision(uint64_t epoch) {
  const std::lock_guard lock(scene_mutex_);
  if (applied_epoch_ == 0) applied_epoch_ = epoch;
  return epoch == applied_epoch_ ? applied_revision_ : 0;
}

std::shared_ptr<const RemoraScene> Client::scene() const { return impl_->scene(); }

Result<uint64_t> Client::Apply(std::span<const RemoraEdit> edits, std::span<uint32_t> ids,
                               double timeout_s) {
  if (!ids.empty() && ids.size() != edits.size()) {
    return Status(kRemoraInvalidArgument, "`ids` must be empty or have a place for each edit");
  }
  v1::EditBatch batch;
  for (size_t i = 0; i < edits.size(); ++i) {
    if (const absl::Status status = PutEdit(edits[i], batch.add_edits()); !status.ok()) {
      return Status(kRemoraInvalidArgument, absl::StrCat("edits[", i, "]: ", status.message()));
    }
  }
  const std::shared_ptr<Connection> connection = impl_->session().connection();
  if (connection == nullptr) {
    return Status(kRemoraFailedPrecondition, "a baked file can't be edited: give an address");
  }
  const uint64_t epoch = impl_->session().state().epoch;
  v1::EditResult result;
  const absl::Status status = connection->Request("Edit", batch, &result, ToTimeout(timeout_s));
  if (!status.ok()) return ToPublic(status);
  std::copy_n(result.ids().begin(), std::min<size_t>(ids.size(), result.ids_size()), ids.begin());
  impl_->NoteApplied(epoch, result.revision());
  return result.revision();
}

}  // namespace remora
