#include "server/host/world_cache.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/files/probe_pages.h"
#include "remora/v1/scene.pb.h"
#include "server/host/log.h"
#include "server/host/restore_edits.h"
#include "server/scene/saved_edits.h"
#include "server/stream/publisher.h"

namespace remora {
namespace {

// Present, and empty, if some of the light may belong to other edits than the file's.
constexpr std::string_view kOutdatedAttachment = "outdated";

bool HasEditsOf(const SceneEditor& editor, const CacheReader& file) {
  const std::string own = editor.NetEditsJson();
  if (file.ReadAttachment(kEditsAttachment).value_or("") == own) return true;
  // Another release may spell the same edits otherwise.
  const absl::StatusOr<SceneEditor> lit = WithAttachedEdits(editor, file);
  return lit.ok() && lit->NetEditsJson() == own;
}

}  // namespace

absl::StatusOr<WorldCache> WorldCache::Open(const WorldSpec& spec, const SceneEditor& started,
                                            StoreOrigin origin) {
  WorldCache cache;
  cache.world_ = spec.name;
  cache.path_ = spec.cache;
  cache.table_cells_ = spec.cells;
  cache.started_fingerprint_ = started.fingerprint();
  cache.origin_ = std::move(origin);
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
  outdated_ = file_->ReadAttachment(kOutdatedAttachment).ok() || !HasEditsOf(started, *file_) ||
              !HasSameGlass(started, *file_);
  has_preview_ = file_->ReadAttachment(kPreviewAttachment).ok();
  return absl::OkStatus();
}

absl::Status WorldCache::SetAside(const absl::Status& reason) {
  file_.reset();
  has_preview_ = false;
  std::error_code error;
  const std::string aside = AsideName(path_);
  std::filesystem::rename(path_, aside, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot set aside " + path_.string());
  Log(Severity::kWarning, world_,
      absl::StrCat(reason.message(), "; set aside as ", aside, ", and the light starts cold"));
  return absl::OkStatus();
}

// A baked file can hold more than the table, and reflections, which a server traces anew. Its light
// is right under the edits that it names.
absl::Status WorldCache::KeepWhatDidNotFit(CacheWriter& writer) const {
  if (absl::Status status = CopyProbes(*file_, writer); !status.ok()) return status;
  if (file_->cell_count() < table_cells_ / 2) return absl::OkStatus();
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
  if (file_ != nullptr && !outdated_ && HasEditsOf(scene.editor, *file_)) {
    if (absl::Status status = KeepWhatDidNotFit(writer); !status.ok()) return status;
  }
  const bool was_lit = is_lit();
  publisher.Save(writer);
  if (!was_lit || !is_lit()) writer.SetAttachment(kOutdatedAttachment, "");
  AttachEdits(scene.editor, writer);
  AttachOrigin(origin_, writer);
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
