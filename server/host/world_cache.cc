#include "server/host/world_cache.h"

#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"
#include "server/host/log.h"
#include "server/scene/saved_edits.h"
#include "server/stream/publisher.h"

namespace remora {
namespace {

// The edits that --edits gave the server that wrote the file, in the form of kEditsAttachment.
constexpr std::string_view kStartedEditsAttachment = "started-edits";

// Present, and empty, if some of the light may belong to other edits than the file's.
constexpr std::string_view kOutdatedAttachment = "outdated";

absl::Status CheckCachePath(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::string name = "cannot keep a cache in " + path.string();
  const std::filesystem::path folder = std::filesystem::absolute(path, ignored).parent_path();
  if (access(folder.c_str(), W_OK) != 0) return absl::ErrnoToStatus(errno, name);
  if (!std::filesystem::exists(path, ignored)) return absl::OkStatus();
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return absl::InvalidArgumentError(name + ": it is not a file");
  }
  return access(path.c_str(), R_OK) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, name);
}

}  // namespace

absl::StatusOr<WorldCache> WorldCache::Open(const WorldSpec& spec, const SceneEditor& started) {
  if (absl::Status status = CheckCachePath(spec.cache); !status.ok()) return status;
  WorldCache cache;
  cache.world_ = spec.name;
  cache.path_ = spec.cache;
  cache.table_cells_ = spec.cells;
  cache.started_fingerprint_ = started.fingerprint();
  cache.started_edits_ = started.NetEditsJson();
  if (const absl::Status unusable = cache.Read(spec, started); !unusable.ok()) {
    if (absl::Status status = cache.SetAside(unusable); !status.ok()) return status;
  }
  return cache;
}

absl::Status WorldCache::Read(const WorldSpec& spec, const SceneEditor& started) {
  absl::StatusOr<std::unique_ptr<CacheReader>> file = CacheReader::Open(path_);
  if (!file.ok()) return absl::IsNotFound(file.status()) ? absl::OkStatus() : file.status();
  file_ = *std::move(file);
  if (absl::Status status = file_->CheckScene(started.fingerprint()); !status.ok()) return status;
  if (absl::Status status = file_->Verify(); !status.ok()) return status;
  const float cell_size_m = file_->info().lattice.cell_size_m;
  if (spec.cell_size_m.value_or(cell_size_m) != cell_size_m) {
    return absl::FailedPreconditionError(absl::StrCat(path_.string(), " has cells of ", cell_size_m,
                                                      " m, not ", *spec.cell_size_m, " m"));
  }
  outdated_ = file_->ReadAttachment(kOutdatedAttachment).ok();
  has_preview_ = file_->ReadAttachment(kPreviewAttachment).ok();

  absl::StatusOr<SceneEditor> lit_scene = WithAttachedEdits(started, *file_);
  if (!lit_scene.ok()) return lit_scene.status();
  lit_scene_ = *std::move(lit_scene);
  const std::string earlier =
      file_->ReadAttachment(kStartedEditsAttachment).value_or(lit_scene_->NetEditsJson());
  edits_superseded_ = !spec.scene_options.edits.empty() && earlier != started_edits_;
  return absl::OkStatus();
}

absl::Status WorldCache::SetAside(const absl::Status& reason) {
  file_.reset();
  has_preview_ = false;
  std::error_code error;
  std::string aside = path_.string() + ".aside";
  for (int n = 2; std::filesystem::exists(aside, error); ++n) {
    aside = absl::StrCat(path_.string(), ".aside", n);
  }
  std::filesystem::rename(path_, aside, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot set aside " + path_.string());
  Log(Severity::kWarning, world_,
      absl::StrCat(reason.message(), "; set aside as ", aside, ", and the cache starts cold"));
  return absl::OkStatus();
}

// A baked file can hold more than the table. Its light is right for as long as nothing is edited.
absl::Status WorldCache::KeepWhatDidNotFit(CacheWriter& writer) const {
  if (file_ == nullptr || file_->cell_count() < table_cells_ / 2) return absl::OkStatus();
  for (const RegionId region : file_->regions()) {
    const absl::StatusOr<std::vector<KeyedCell>> cells = file_->ReadCells(region);
    if (!cells.ok()) return cells.status();
    writer.AddCells(*cells);
  }
  return absl::OkStatus();
}

absl::Status WorldCache::Save(const SceneSnapshot& scene, const Lattice& lattice,
                              Publisher& publisher, const std::function<bool()>& is_lit) {
  const std::string& fingerprint = scene.editor.fingerprint();
  if (started_fingerprint_.value_or(fingerprint) != fingerprint) {
    absl::Status status = SetAside(absl::FailedPreconditionError(
        path_.string() + " belongs to the scene that an upload has replaced"));
    if (!status.ok() && !absl::IsNotFound(status)) return status;
    started_fingerprint_.reset();
  }

  CacheWriter writer({lattice, fingerprint, scene.name});
  if (scene.revision == 0 && !outdated_) {
    if (absl::Status status = KeepWhatDidNotFit(writer); !status.ok()) return status;
  }
  const bool was_lit = is_lit();
  publisher.Save(writer);
  if (!was_lit || !is_lit()) writer.SetAttachment(kOutdatedAttachment, "");
  AttachEdits(scene.editor, writer);
  writer.SetAttachment(kStartedEditsAttachment, started_edits_);
  if (has_preview_) {
    const absl::StatusOr<v1::PackedScene> preview =
        scene.exporter.PackAll(scene.editor.WithoutTransients(), 0);
    if (!preview.ok()) return preview.status();
    writer.SetAttachment(kPreviewAttachment, preview->SerializeAsString());
  }
  if (absl::Status status = writer.Commit(path_); !status.ok()) return status;
  Log(Severity::kInfo, world_,
      absl::StrCat("saved ", writer.cell_count(), " cells to ", path_.string()));
  return absl::OkStatus();
}

}  // namespace remora
