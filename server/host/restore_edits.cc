#include "server/host/restore_edits.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "proto/files/cache_file.h"
#include "proto/wording/wrong_kind.h"
#include "server/scene/open_scene.h"
#include "server/scene/overrides.h"

namespace remora {
namespace {

// A cache file's edits have no cameras, so those of the store that it replaces stay.
void KeepCameras(const SavedEdits& from, SavedEdits& to) {
  for (const v1::EditRecord& record : from.records) {
    for (const v1::Edit& edit : record.edits()) {
      if (edit.has_save_camera() || edit.has_remove_camera()) *to.records.back().add_edits() = edit;
    }
  }
}

constexpr std::string_view kStoreAttachment = "edit-store";
constexpr std::string_view kEditsFlagAttachment = "edits-flag";
// Earlier releases wrote this in place of the last: the net edits of --edits, as JSON.
constexpr std::string_view kStartedEditsAttachment = "started-edits";

absl::Status CheckCachePath(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::string name = "cannot keep a cache in " + path.string();
  const std::filesystem::path folder = std::filesystem::absolute(path, ignored).parent_path();
  if (access(folder.c_str(), W_OK) != 0) return absl::ErrnoToStatus(errno, name);
  if (!std::filesystem::exists(path, ignored)) return absl::OkStatus();
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return absl::InvalidArgumentError(name + ": it is not a file");
  }
  if (access(path.c_str(), R_OK) != 0) return absl::ErrnoToStatus(errno, name);
  if (!absl::IsInvalidArgument(CacheReader::Open(path).status())) return absl::OkStatus();
  // What a crash may leave is set aside later. A scene or a store is someone's work, and stays.
  std::string head(kFileKindBytes, 0);
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head.empty() ? absl::OkStatus() : NameWrongKind(path.string(), head, FileKind::kCache);
}

class Restorer {
 public:
  Restorer(const WorldSpec& spec, const SceneEditor& unedited, EditStore* store, EditsFlag flag)
      : spec_(spec), unedited_(unedited), store_(store), flag_(std::move(flag)) {
    from_flag_ = flag_.ApplyTo(flagged_);
  }

  absl::StatusOr<RestoredEdits> Run() && {
    if (store_ != nullptr) {
      absl::StatusOr<std::optional<EditStore::Contents>> stored = store_->Read();
      if (!stored.ok()) return stored.status();
      saved_ = *std::move(stored);
      if (absl::Status status = ImportFromCache(); !status.ok()) return status;
    }
    const bool flag_is_new =
        !flag_.digest().empty() && (!saved_ || saved_->origin.edits_flag != flag_.digest());
    return flag_is_new || !saved_ ? StartFromFlag() : StartFromSaved();
  }

 private:
  [[nodiscard]] bool IsWhatTheFlagGives(const SavedEdits& edits) const {
    if (flag_.digest().empty() || !from_flag_.ok()) return false;
    SceneEditor editor = unedited_;
    EditContext context;
    ReplayEdits(edits, editor, context);
    return editor.NetEditsJson() == flagged_.NetEditsJson();
  }

  [[nodiscard]] std::string FlagOf(const CacheReader& file, const SavedEdits& edits) const {
    if (auto digest = file.ReadAttachment(kEditsFlagAttachment); digest.ok()) return *digest;
    absl::StatusOr<SavedEdits> started = edits;
    if (const auto json = file.ReadAttachment(kStartedEditsAttachment); json.ok()) {
      started = ParseEdits(*json);
      if (!started.ok()) return "";
      started->records[0].set_scene_fingerprint(file.info().scene_fingerprint);
      started->assets = edits.assets;
    }
    return IsWhatTheFlagGives(*started) ? flag_.digest() : "";
  }

  absl::Status SetStoreAside(const std::string& successor) {
    if (!saved_ || saved_->edits.empty() || !saved_->origin.is_edited) return absl::OkStatus();
    const absl::StatusOr<std::filesystem::path> aside = store_->CopyAside();
    if (!aside.ok()) return aside.status();
    notes_.push_back(absl::StrCat("the edits of ", successor, " replace the saved ones, which are",
                                  " set aside as ", aside->filename().string()));
    return absl::OkStatus();
  }

  // A cache file that was not saved beside this store may bring edits of its own: it was baked or
  // pulled, copied from another server, or saved by a release that had no store.
  absl::Status ImportFromCache() {
    const absl::StatusOr<std::unique_ptr<CacheReader>> opened = CacheReader::Open(spec_.cache);
    if (!opened.ok() && !absl::IsNotFound(opened.status()) && !saved_) {
      notes_.push_back(absl::StrCat("there is no edit store, and any edits in ",
                                    spec_.cache.filename().string(), " can't be read"));
    }
    if (!opened.ok()) return absl::OkStatus();
    const CacheReader& file = **opened;
    // A mark that is damaged was most likely ours.
    const absl::StatusOr<std::string> mark = file.ReadAttachment(kStoreAttachment);
    // A store that is lost or set aside may still be restored, and must then be the cache's own
    // again.
    new_id_ = saved_ ? saved_->origin.id : mark.value_or(new_id_);
    if (saved_ && (mark.ok() ? *mark == saved_->origin.id : !absl::IsNotFound(mark.status()))) {
      return absl::OkStatus();
    }
    absl::StatusOr<SavedEdits> edits = ReadAttachedEdits(file);
    if (!edits.ok()) {
      notes_.push_back(absl::StrCat("the edits in ", spec_.cache.filename().string(),
                                    " can't be read: ", edits.status().message()));
    }
    if (!edits.ok() || edits->empty()) return absl::OkStatus();
    const std::string digest = Sha256(edits->records[0].SerializeAsString());
    if (saved_ && saved_->origin.imported == digest) return absl::OkStatus();
    const bool is_flags = IsWhatTheFlagGives(*edits);
    if (saved_ && is_flags) return absl::OkStatus();

    absl::Status status = SetStoreAside(spec_.cache.filename().string());
    if (!status.ok()) return status;
    if (!saved_ && mark.ok()) {
      notes_.push_back(absl::StrCat(
          store_->path().filename().string(),
          " is missing or empty, so the edits are those of the last save of the light"));
    }
    StoreOrigin origin{new_id_, FlagOf(file, *edits), digest, !is_flags};
    if (saved_) KeepCameras(saved_->edits, *edits);
    saved_ = {std::move(origin), *std::move(edits)};
    is_imported_ = true;
    return status;
  }

  absl::StatusOr<RestoredEdits> StartFromFlag() {
    if (!from_flag_.ok()) return from_flag_.status();
    absl::Status status;
    if (is_imported_) status = store_->Rewrite(saved_->origin, saved_->edits, {});
    if (status.ok()) status = SetStoreAside("--edits");
    if (!status.ok()) return status;
    StoreOrigin origin = saved_ ? saved_->origin : StoreOrigin{new_id_, "", "", false};
    origin.is_edited = false;
    return Finish(flagged_, *std::move(from_flag_), std::move(origin));
  }

  absl::StatusOr<RestoredEdits> StartFromSaved() {
    SceneEditor editor = unedited_;
    EditContext context;
    ReplayReport report = ReplayEdits(saved_->edits, editor, context);
    for (std::string& line : OverriddenFlags(editor, spec_.scene_options)) {
      notes_.push_back(std::move(line));
    }
    if (!flag_.digest().empty() && saved_->origin.is_edited) {
      notes_.emplace_back(
          "the saved edits override --edits, which has not changed since they began");
    }
    return Finish(editor, std::move(report), saved_->origin);
  }

  RestoredEdits Finish(const SceneEditor& editor, ReplayReport report, StoreOrigin origin) {
    report.notes.insert(report.notes.begin(), notes_.begin(), notes_.end());
    if (!flag_.digest().empty()) origin.edits_flag = flag_.digest();
    return {editor, std::move(report), std::move(origin), is_imported_,
            !saved_ && flag_.digest().empty()};
  }

  const WorldSpec& spec_;
  const SceneEditor& unedited_;
  EditStore* store_;
  const EditsFlag flag_;
  SceneEditor flagged_ = unedited_;
  absl::StatusOr<ReplayReport> from_flag_;  // An error counts only if the flag's edits are needed.
  std::optional<EditStore::Contents> saved_;
  std::string new_id_ = RandomSecret();
  bool is_imported_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EditStore>> OpenStoreBeside(const std::filesystem::path& cache) {
  if (absl::Status status = CheckCachePath(cache); !status.ok()) return status;
  return EditStore::Open(cache.string() + ".edits");
}

absl::StatusOr<RestoredEdits> RestoreEdits(const WorldSpec& spec, const SceneEditor& unedited,
                                           EditStore* store) {
  absl::StatusOr<EditsFlag> flag = EditsFlag::Read(spec.scene_options.edits);
  if (!flag.ok()) return flag.status();
  return Restorer(spec, unedited, store, *std::move(flag)).Run();
}

void AttachOrigin(const StoreOrigin& origin, CacheWriter& file) {
  file.SetAttachment(kStoreAttachment, origin.id);
  file.SetAttachment(kEditsFlagAttachment, origin.edits_flag);
}

}  // namespace remora
