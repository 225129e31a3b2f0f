#include "server/scene/editor.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "server/scene/difference.h"
#include "server/scene/draft.h"
#include "server/scene/files.h"
#include "server/scene/fingerprint.h"
#include "server/scene/text.h"

namespace remora {
namespace {

constexpr uint32_t kEditsFileVersion = 1;
constexpr uint64_t kMaxEditsFileBytes = 256 << 20;

absl::StatusOr<v1::EditsFile> ParseEditsFile(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const auto parse = [&](v1::EditsFile& file, bool ignore_unknown_fields) {
    google::protobuf::util::JsonParseOptions options;
    options.ignore_unknown_fields = ignore_unknown_fields;
    return google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &file, options);
  };
  // A misspelt field is an error, but a later version's fields are no reason to hide its number.
  v1::EditsFile file;
  const auto strict = parse(file, false);
  if (!strict.ok() && (!parse(file, true).ok() || file.version() <= kEditsFileVersion)) {
    return absl::InvalidArgumentError("not an edits file: " +
                                      Quoted(std::string(strict.message())));
  }
  if (file.version() == 0) return absl::InvalidArgumentError("\"version\": 1 is missing");
  if (file.version() > kEditsFileVersion) {
    return absl::UnimplementedError(absl::StrCat("it has version ", file.version(),
                                                 ", and this release reads ", kEditsFileVersion));
  }
  return file;
}

}  // namespace

SceneEditor::SceneEditor(Scene loaded, const SceneLimits& limits)
    : mesh_bounds_(std::make_shared<std::vector<Bounds>>(MeshBounds(loaded))),
      fingerprint_(SceneFingerprint(loaded)),
      limits_(limits),
      next_id_(kFirstAddedId) {
  for (Node& node : loaded.nodes) node.like = node.id;
  scene_ = loaded_ = std::make_shared<Scene>(std::move(loaded));
}

absl::Status SceneEditor::Apply(const v1::EditBatch& batch, v1::EditResult* result) {
  if (result != nullptr) result->Clear();
  Draft draft(*loaded_, *scene_, next_id_, limits_);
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
  const uint32_t next_id = draft.next_id();
  auto edited = std::make_shared<Scene>(std::move(draft).Finish());
  if (auto status = PlaceWithinLimits(*edited, *mesh_bounds_, limits_); !status.ok()) return status;

  if (result != nullptr) {
    result->mutable_ids()->Add(ids.begin(), ids.end());
    *result->mutable_applied() = Difference(*loaded_, *scene_, *edited, CarriedLights::kReport);
    *result->mutable_undo() = Difference(*loaded_, *edited, *scene_, CarriedLights::kOmit);
  }
  scene_ = std::move(edited);
  next_id_ = next_id;
  return absl::OkStatus();
}

absl::Status SceneEditor::ApplyJson(std::string_view edits_file) {
  absl::StatusOr<v1::EditsFile> file = ParseEditsFile(edits_file);
  if (!file.ok()) return file.status();
  v1::EditBatch batch;
  batch.mutable_edits()->Swap(file->mutable_edits());
  return Apply(batch);
}

absl::Status SceneEditor::ApplyFile(const std::filesystem::path& path) {
  const auto text = ReadWholeFile(path, kMaxEditsFileBytes);
  const absl::Status status = text.ok() ? ApplyJson(**text) : text.status();
  return {status.code(), absl::StrCat("edits file ", Quoted(path.string()), text.ok() ? ": " : " ",
                                      status.message())};
}

v1::EditBatch SceneEditor::NetEdits() const {
  return Difference(*loaded_, *loaded_, *scene_, CarriedLights::kOmit);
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
