// Edits: from the API's structs to the protocol's messages, to the server, and into a file.
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "client/scene/owned_scene.h"
#include "proto/files/edits_file.h"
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

absl::StatusOr<v1::EditBatch> MakeBatch(std::span<const RemoraEdit> edits) {
  v1::EditBatch batch;
  for (size_t i = 0; i < edits.size(); ++i) {
    if (const absl::Status status = PutEdit(edits[i], batch.add_edits()); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("edits[", i, "]: ", status.message()));
    }
  }
  return batch;
}

Result<EditReceipt> SendBatch(Client::Impl& client, const v1::EditBatch& batch, double timeout_s) {
  const std::shared_ptr<Connection> connection = client.session().connection();
  if (connection == nullptr) {
    return Status(kRemoraFailedPrecondition, "a baked file can't be edited: give an address");
  }
  const uint64_t epoch = client.session().state().epoch;
  v1::EditResult result;
  const absl::Status status = connection->Request("Edit", batch, &result, ToTimeout(timeout_s));
  if (!status.ok()) return ToPublic(status);
  client.NoteApplied(epoch, result.revision());
  return EditReceipt{
      .revision = result.revision(),
      .ids = {result.ids().begin(), result.ids().end()},
      .undo = std::make_shared<RemoraUndo>(RemoraUndo{result.undo().SerializeAsString()})};
}

}  // namespace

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

Result<uint64_t> Client::Apply(std::span<const RemoraEdit> edits, std::span<uint32_t> ids,
                               double timeout_s) {
  if (!ids.empty() && ids.size() != edits.size()) {
    return Status(kRemoraInvalidArgument, "`ids` must be empty or have a place for each edit");
  }
  const Result<EditReceipt> receipt = ApplyUndoable(edits, timeout_s);
  if (!receipt.ok()) return receipt.status();
  std::copy_n(receipt->ids.begin(), ids.size(), ids.begin());
  return receipt->revision;
}

Result<EditReceipt> Client::ApplyUndoable(std::span<const RemoraEdit> edits, double timeout_s) {
  const absl::StatusOr<v1::EditBatch> batch = MakeBatch(edits);
  if (!batch.ok()) return ToPublic(batch.status());
  Result<EditReceipt> receipt = SendBatch(*impl_, *batch, timeout_s);
  if (receipt.ok()) receipt->ids.resize(edits.size());
  return receipt;
}

Result<EditReceipt> Client::Undo(const RemoraUndo& undo, double timeout_s) {
  v1::EditBatch batch;
  if (!batch.ParseFromString(undo.batch)) {
    return Status(kRemoraInvalidArgument, "the undo record is damaged");
  }
  Result<EditReceipt> receipt = SendBatch(*impl_, batch, timeout_s);
  if (receipt.ok()) receipt->ids.clear();
  return receipt;
}

Status SaveEdits(const RemoraScene& scene, const char* path) {
  const OwnedScene* owned = OwnedScene::Of(scene);
  if (owned == nullptr) return ToPublic(ForeignScene());
  if (path == nullptr) return {kRemoraInvalidArgument, "the edits need a path to be saved at"};
  v1::EditsFile file;
  file.set_version(kEditsFileVersion);
  *file.mutable_edits() = owned->state().edits();
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(file, &json, options).ok()) {
    return {kRemoraInternal, "the edits can't be written as JSON"};
  }
  return ToPublic(WriteFileAtomically(path, json));
}

}  // namespace remora
