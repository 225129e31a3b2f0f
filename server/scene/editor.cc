#include "server/scene/editor.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "proto/files/edits_file.h"
#include "server/scene/difference.h"
#include "server/scene/draft.h"
#include "server/scene/files.h"
#include "server/scene/fingerprint.h"
#include "server/scene/text.h"

namespace remora {
namespace {

constexpr uint64_t kMaxEditsFileBytes = 256 << 20;

}  // namespace

SceneEditor::SceneEditor(Scene loaded, const SceneLimits& limits)
    : fingerprint_(SceneFingerprint(loaded)),
      loaded_(std::make_shared<IndexedScene>(std::move(loaded))),
      edited_(loaded_),
      limits_(limits) {}

const Scene& SceneEditor::loaded() const { return loaded_->scene; }
const Scene& SceneEditor::scene() const { return edited_->scene; }
Bounds SceneEditor::bounds() const { return SceneBounds(scene(), *edited_->mesh_bounds); }

absl::Status SceneEditor::Apply(const v1::EditBatch& batch, v1::EditResult* result) {
  if (result != nullptr) result->Clear();
  Draft draft(*loaded_, *edited_, limits_);
  std::vector<uint32_t> ids;
  for (const v1::Edit& edit : batch.edits()) {
    const absl::StatusOr<uint32_t> id = draft.Apply(edit);
    if (!id.ok()) {
      const std::string which =
          batch.edits_size() > 1 ? absl::StrCat("edit ", ids.size() + 1, ": ") : "";
      return {id.status().code(), absl::StrCat(which, id.status().message())};
    }
    ids.push_back(*id);
  }
  absl::StatusOr<IndexedScene> edited = std::move(draft).Finish();
  if (!edited.ok()) return edited.status();

  if (result != nullptr) {
    result->mutable_ids()->Add(ids.begin(), ids.end());
    *result->mutable_applied() = Difference(*loaded_, *edited_, *edited, CarriedLights::kReport);
    *result->mutable_undo() = Difference(*loaded_, *edited, *edited_, CarriedLights::kOmit);
  }
  edited_ = std::make_shared<IndexedScene>(*std::move(edited));
  return absl::OkStatus();
}

absl::Status SceneEditor::ApplyJson(std::string_view edits_file) {
  const absl::StatusOr<v1::EditBatch> batch = ParseEditsFile(edits_file);
  return batch.ok() ? Apply(*batch) : batch.status();
}

absl::Status SceneEditor::ApplyFile(const std::filesystem::path& path) {
  const auto text = ReadWholeFile(path, kMaxEditsFileBytes);
  const absl::Status status = text.ok() ? ApplyJson(**text) : text.status();
  return {status.code(), absl::StrCat("edits file ", Quoted(path.string()), text.ok() ? ": " : " ",
                                      status.message())};
}

v1::EditBatch SceneEditor::NetEdits() const {
  return Difference(*loaded_, *loaded_, *edited_, CarriedLights::kOmit);
}

std::string SceneEditor::NetEditsJson() const {
  v1::EditsFile file;
  file.set_version(kEditsFileVersion);
  file.mutable_edits()->Swap(NetEdits().mutable_edits());
  std::string json;
  // Can't fail: every name is UTF-8, as it came through a JSON or protobuf parser.
  static_cast<void>(google::protobuf::util::MessageToJsonString(file, &json));
  return json;
}

absl::StatusOr<OpenedScene> OpenScene(const std::filesystem::path& path,
                                      const SceneOptions& options) {
  absl::StatusOr<LoadedScene> loaded = LoadScene(path, options);
  if (!loaded.ok()) return loaded.status();
  OpenedScene opened{SceneEditor(std::move(loaded->scene), options.limits),
                     std::move(loaded->warnings)};
  if (!options.edits.empty()) {
    if (absl::Status status = opened.editor.ApplyFile(options.edits); !status.ok()) return status;
  }
  return opened;
}

}  // namespace remora
