#include "server/scene/editor.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "proto/files/edits_file.h"
#include "server/scene/difference.h"
#include "server/scene/draft.h"
#include "server/scene/fingerprint.h"
#include "server/scene/saved_cameras.h"

namespace remora {

absl::StatusOr<SceneEditor> SceneEditor::Create(Scene loaded, const SceneLimits& limits) {
  SceneEditor editor(std::move(loaded), limits);
  auto claimed = std::make_shared<IndexedScene>(*editor.loaded_);
  if (absl::Status status = claimed->Claim(limits, "the scene"); !status.ok()) return status;
  editor.loaded_ = editor.edited_ = std::move(claimed);
  return editor;
}

SceneEditor::SceneEditor(Scene loaded, const SceneLimits& limits)
    : fingerprint_(SceneFingerprint(loaded)),
      loaded_(std::make_shared<IndexedScene>(std::move(loaded))),
      edited_(loaded_),
      limits_(limits) {}

const Scene& SceneEditor::loaded() const { return loaded_->scene; }
const Scene& SceneEditor::scene() const { return edited_->scene; }
Bounds SceneEditor::bounds() const { return SceneBounds(scene(), edited_->extents); }
uint64_t SceneEditor::memory_bytes() const { return edited_->footprint.bytes(); }

std::vector<AssetRef> SceneEditor::Assets() const { return edited_->Assets(); }

absl::Status SceneEditor::Apply(const v1::EditBatch& batch, v1::EditResult* result) {
  EditContext context;
  return Apply(batch, context, result);
}

absl::Status SceneEditor::Apply(const v1::EditBatch& batch, EditContext& context,
                                v1::EditResult* result) {
  if (result != nullptr) result->Clear();
  Draft draft(*loaded_, *edited_, limits_, context);
  std::vector<uint32_t> ids;
  for (int i = 0; i < batch.edits_size(); ++i) {
    const absl::StatusOr<uint32_t> id = draft.Apply(batch, i);
    if (!id.ok()) {
      const std::string which =
          batch.edits_size() > 1 ? absl::StrCat("edit ", ids.size() + 1, ": ") : "";
      return {id.status().code(), absl::StrCat(which, id.status().message())};
    }
    ids.push_back(*id);
  }
  const std::vector<uint32_t> skipped = draft.skipped_nodes();
  absl::StatusOr<IndexedScene> edited = std::move(draft).Finish();
  if (!edited.ok()) return edited.status();

  if (result != nullptr) {
    result->mutable_ids()->Add(ids.begin(), ids.end());
    result->mutable_skipped_nodes()->Add(skipped.begin(), skipped.end());
  }
  if (result != nullptr && !batch.brief()) {
    *result->mutable_applied() = Difference(*loaded_, *edited_, *edited, CarriedLights::kReport);
    *result->mutable_undo() = Difference(*loaded_, *edited, *edited_, CarriedLights::kOmit);
  }
  edited_ = std::make_shared<IndexedScene>(*std::move(edited));
  return absl::OkStatus();
}

void SceneEditor::TakeOverLeases(const SceneEditor& other) {
  auto leased = std::make_shared<IndexedScene>(*edited_);
  leased->next_id = other.edited_->next_id;
  const SharedMap<Rights>& all = other.edited_->rights.all();
  for (auto rights = all.begin(); rights != all.end(); ++rights) {
    const Thing thing = Thing::OfKey(rights.key());
    if (!rights->lease.empty() && leased->NameOf(thing) != nullptr)
      leased->rights.Set(thing, *rights);
  }
  edited_ = std::move(leased);
}

void SceneEditor::SkipIds(uint32_t count) {
  auto skipped = std::make_shared<IndexedScene>(*edited_);
  skipped->next_id = kFirstAddedId + (skipped->next_id + count) % kFirstAddedId;
  edited_ = std::move(skipped);
}

bool SceneEditor::Vanish(absl::FunctionRef<bool(const std::string&)> has_ended) {
  const auto is_due = [&](const Rights& r) { return !r.lease.empty() && has_ended(r.lease); };
  if (std::ranges::none_of(edited_->rights.all(), is_due)) return false;
  EditContext context;
  Draft draft(*loaded_, *edited_, limits_, context);
  draft.Vanish(has_ended);
  absl::StatusOr<IndexedScene> edited = std::move(draft).Finish();
  if (!edited.ok()) return false;
  edited_ = std::make_shared<IndexedScene>(*std::move(edited));
  return true;
}

bool SceneEditor::has_transients() const {
  return std::ranges::any_of(edited_->rights.all(),
                             [](const Rights& r) { return !r.lease.empty(); });
}

SceneEditor SceneEditor::WithoutTransients() const {
  SceneEditor lasting = *this;
  lasting.Vanish([](const std::string& /*lease*/) { return true; });
  return lasting;
}

SceneEditor SceneEditor::WithoutEdits() const {
  SceneEditor unedited = *this;
  unedited.edited_ = loaded_;
  return unedited;
}

v1::EditBatch SceneEditor::EditsSince(const SceneEditor& earlier) const {
  return Difference(*loaded_, *earlier.edited_, *edited_, CarriedLights::kOmit);
}

v1::EditBatch SceneEditor::NetEdits() const {
  return Difference(*loaded_, *loaded_, *edited_, CarriedLights::kOmit);
}

std::string SceneEditor::NetEditsJson() const {
  v1::EditsFile file;
  file.set_version(kEditsFileVersion);
  // Cache files are told apart by this text, and saving a camera outdates no light.
  file.mutable_edits()->Swap(WithoutCameraEdits(NetEdits()).mutable_edits());
  std::string json;
  // Can't fail: every name is UTF-8, as it came through a JSON or protobuf parser.
  static_cast<void>(google::protobuf::util::MessageToJsonString(file, &json));
  return json;
}

}  // namespace remora
