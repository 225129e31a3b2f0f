#include "server/scene/draft.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "server/scene/assets/model.h"
#include "server/scene/difference.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/saved_cameras.h"
#include "server/scene/values.h"

namespace remora {

Draft::Draft(const IndexedScene& loaded, const IndexedScene& before, const SceneLimits& limits,
             EditContext& context)
    : loaded_(loaded),
      before_(before),
      edited_(before),
      limits_(limits),
      context_(context),
      meter_(limits, before.footprint.bytes()),
      registrar_(edited_, context.actor),
      content_(loaded, edited_, registrar_, meter_, context, limits),
      nodes_(loaded, edited_, registrar_, meter_, content_, limits) {}

absl::StatusOr<IndexedScene> Draft::Finish() && {
  absl::Status status = only_moved_ ? absl::OkStatus() : registrar_.CheckQuota(before_);
  if (status.ok() && !only_moved_) {
    edited_.footprint.Follow(loaded_, before_, edited_);
    meter_.Release();
    status = edited_.Claim(limits_, "the edits");
  }
  if (status.ok()) status = nodes_.Finish();
  if (!status.ok()) return status;
  content_.Finish();
  return std::move(edited_);
}

absl::StatusOr<uint32_t> Draft::Apply(const v1::EditBatch& batch, int index) {
  const v1::Edit& edit = batch.edits(index);
  if (edit.has_copy_node() && (index == 0 || !batch.edits(index - 1).has_copy_node())) {
    if (absl::Status status = nodes_.ForeseeCopies(batch, index); !status.ok()) return status;
  }
  only_moved_ &= edit.has_set_transforms();
  if (absl::Status status = registrar_.SetTransient(edit.transient()); !status.ok()) return status;
  return Dispatch(edit);
}

absl::StatusOr<uint32_t> Draft::Dispatch(const v1::Edit& edit) {
  switch (edit.change_case()) {
    case v1::Edit::kAddLight:
      return nodes_.AddLight(edit.add_light());
    case v1::Edit::kSetLight:
      return nodes_.SetLight(edit.set_light());
    case v1::Edit::kRemoveLight:
      return nodes_.RemoveLight(edit.remove_light());
    case v1::Edit::kSetSky:
      return SetSky(edit.set_sky());
    case v1::Edit::kAddNode:
      return nodes_.AddNode(edit.add_node());
    case v1::Edit::kSetNode:
      return nodes_.SetNode(edit.set_node());
    case v1::Edit::kCopyNode:
      return nodes_.CopyNode(edit.copy_node());
    case v1::Edit::kRemoveNode:
      return nodes_.RemoveNode(edit.remove_node());
    case v1::Edit::kSetTransforms:
      return nodes_.SetTransforms(edit.set_transforms());
    case v1::Edit::kSetPose:
      return nodes_.SetPose(edit.set_pose());
    case v1::Edit::kAddMaterial:
      return content_.AddMaterial(edit.add_material());
    case v1::Edit::kSetMaterial:
      return content_.SetMaterial(edit.set_material());
    case v1::Edit::kRemoveMaterial:
      return content_.Remove(ThingKind::kMaterial, edit.remove_material().target());
    case v1::Edit::kAddTexture:
      return content_.AddTexture(edit.add_texture());
    case v1::Edit::kSetTexture:
      return content_.SetTexture(edit.set_texture());
    case v1::Edit::kRemoveTexture:
      return content_.Remove(ThingKind::kTexture, edit.remove_texture().target());
    case v1::Edit::kAddMesh:
      return content_.AddMesh(edit.add_mesh());
    case v1::Edit::kSetMesh:
      return SetMesh(edit.set_mesh());
    case v1::Edit::kRemoveMesh:
      return content_.Remove(ThingKind::kMesh, edit.remove_mesh().target());
    case v1::Edit::kAddModel:
      return AddModel(edit.add_model());
    case v1::Edit::kReset:
      return Reset();
    case v1::Edit::kSetAccess:
      return SetAccess(edit.set_access());
    case v1::Edit::kSaveCamera:
    case v1::Edit::kRemoveCamera:
      return EditCameras(edit);
    case v1::Edit::CHANGE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("the edit is empty, or of a kind that this server predates");
}

absl::StatusOr<uint32_t> Draft::SetSky(const v1::SetSky& edit) {
  if (absl::Status status = registrar_.RequireEditor("change the sky"); !status.ok()) return status;
  if (edit.has_panorama_asset()) edited_.panorama = nullptr;
  if (!edit.panorama_asset().empty()) {
    const auto asset = content_.FindAsset<Panorama>("a panorama", edit.panorama_asset());
    if (!asset.ok()) return asset.status();
    edited_.panorama = *asset;
  }
  Sky& sky = edited_.scene.sky;
  const Sky before = sky;
  absl::Status status = SetValues(sky, edit,
                                  edited_.panorama != nullptr ? edited_.panorama->As<Panorama>()
                                                              : WholePanoramaOf(loaded_.scene.sky));
  if (status.ok() && sky.extract_sun && sky.panorama)
    status = TakeOutSun(before, edit.extract_sun());
  if (!status.ok()) return status;
  nodes_.SetPanoramaSun(before, sky);
  return 0;
}

// The sky has its whole panorama. One with no sun stays so, unless this very edit asks for its sun.
absl::Status Draft::TakeOutSun(const Sky& before, bool is_asked_for) {
  Sky& sky = edited_.scene.sky;
  for (const auto& known : {SunlessOf(loaded_.scene.sky), SunlessOf(before), context_.sunless}) {
    if (known == nullptr || known->whole != sky.panorama) continue;
    sky.panorama = known;
    return absl::OkStatus();
  }
  absl::Status status = meter_.Spend(sizeof(glm::vec3) * sky.panorama->texels.size());
  if (!status.ok()) return status;
  const auto sunless = ExtractSun(sky.panorama);
  sky.extract_sun = sunless.ok();
  if (sunless.ok()) sky.panorama = context_.sunless = *sunless;
  return is_asked_for ? sunless.status() : absl::OkStatus();
}

absl::StatusOr<uint32_t> Draft::SetMesh(const v1::SetMesh& edit) {
  const auto id = registrar_.Find(ThingKind::kMesh, edit.mesh(), Right::kChange);
  if (!id.ok()) return id.status();
  const absl::Status status =
      nodes_.Withdraw(static_cast<int>(edited_.meshes.catalog.ById(*id).index));
  if (!status.ok()) return status;
  return content_.SetMesh(*id, edit.parts());
}

absl::StatusOr<uint32_t> Draft::SetAccess(const v1::SetAccess& edit) {
  absl::StatusOr<uint32_t> id = registrar_.SetAccess(edit);
  if (id.ok() && !registrar_.is_player())
    nodes_.PlaceAgain({static_cast<ThingKind>(edit.kind()), *id});
  return id;
}

absl::StatusOr<uint32_t> Draft::AddModel(const v1::AddModel& edit) {
  const absl::StatusOr<AssetRef> asset = content_.FindAsset<Model>("a model", edit.model());
  if (!asset.ok()) return asset.status();
  const Model& model = *(*asset)->As<Model>();
  content_.Offer(model.Parts());

  // The model's names get a number where they are taken, so that the scene's stay unambiguous.
  absl::flat_hash_map<std::pair<const void*, std::string>, uint32_t> numbers;
  const auto make_fresh = [&](const auto& catalog, std::string* name) {
    if (!catalog.Has(*name)) return;
    *name = catalog.FreshName(*name, numbers[std::pair<const void*, std::string>(&catalog, *name)]);
  };
  v1::AddNode top;
  top.set_name(edit.name().empty() ? model.name : edit.name());
  if (edit.name().empty()) make_fresh(edited_.nodes, top.mutable_name());
  *top.mutable_values() = edit.values();
  if (edit.has_parent()) *top.mutable_parent() = edit.parent();
  absl::StatusOr<uint32_t> root = nodes_.AddNode(top);
  if (!root.ok()) return root;

  v1::EditBatch parts = SpellOut(model, *root, [&] { return registrar_.NewId(); });
  for (v1::Edit& part : *parts.mutable_edits()) {
    if (part.has_add_node()) make_fresh(edited_.nodes, part.mutable_add_node()->mutable_name());
    if (part.has_add_light()) make_fresh(edited_.lights, part.mutable_add_light()->mutable_name());
    if (part.has_add_material()) {
      make_fresh(edited_.materials.catalog, part.mutable_add_material()->mutable_name());
    }
    if (const absl::StatusOr<uint32_t> id = Dispatch(part); !id.ok()) return id.status();
  }
  return root;
}

absl::StatusOr<uint32_t> Draft::EditCameras(const v1::Edit& edit) {
  absl::Status status = registrar_.RequireEditor("save or remove a camera");
  if (!status.ok()) return status;
  if (edit.transient()) return absl::InvalidArgumentError("a saved camera can't be transient");
  status = edit.has_save_camera() ? SaveCamera(edit.save_camera(), edited_.scene.cameras)
                                  : RemoveCamera(edit.remove_camera(), edited_.scene.cameras);
  if (!status.ok()) return status;
  return 0;
}

absl::StatusOr<uint32_t> Draft::Reset() {
  if (absl::Status status = registrar_.RequireEditor("reset the world"); !status.ok())
    return status;
  const v1::EditBatch back = Difference(loaded_, edited_, loaded_, CarriedLights::kOmit);
  meter_.set_off(true);  // The loaded scene keeps its claim.
  for (const v1::Edit& edit : back.edits()) {
    if (const absl::StatusOr<uint32_t> id = Dispatch(edit); !id.ok()) return id.status();
  }
  meter_.set_off(false);
  edited_.rights = {};
  return 0;
}

void Draft::Vanish(absl::FunctionRef<bool(const std::string&)> has_ended) {
  only_moved_ = false;
  // In this order, each goes before what it may use.
  for (const ThingKind kind : {ThingKind::kNode, ThingKind::kLight, ThingKind::kMesh,
                               ThingKind::kMaterial, ThingKind::kTexture}) {
    const SharedMap<Rights> all = edited_.rights.all();
    for (auto entry = all.LowerBound(Thing{kind, 0}.key());
         entry != all.end() && Thing::OfKey(entry.key()).kind == kind; ++entry) {
      const Thing thing = Thing::OfKey(entry.key());
      if (entry->lease.empty() || !has_ended(entry->lease) || edited_.NameOf(thing) == nullptr) {
        continue;
      }
      if (kind == ThingKind::kNode) {
        nodes_.EraseNode(thing.id);
      } else if (kind == ThingKind::kLight) {
        nodes_.EraseLight(thing.id);
      } else if (content_.IsRemovable(thing)) {
        content_.Erase(thing);
      } else {
        const std::string lease =
            edited_.rights.Of(content_.FirstUser(thing).value_or(Thing())).lease;
        edited_.rights.Set(thing, {entry->owner, lease, entry->grants});
      }
    }
  }
}

}  // namespace remora
