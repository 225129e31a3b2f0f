// How a HostedWorld starts from its files, and saves to them.
#include <algorithm>
#include <future>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/host/hosted_world.h"
#include "server/host/log.h"
#include "server/host/restore_edits.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/enclosures.h"
#include "server/scene/hierarchy.h"

namespace remora {
namespace {

// Of the notes on saved edits. More would bury the log; `remora stats` lists the rest.
constexpr size_t kMaxLoggedNotes = 100;

// Clients may still hold ids from before a restart, of things that were never saved. So each start
// goes on from somewhere else, and those name nothing.
SceneEditor WithFreshIds(SceneEditor editor) {
  editor.SkipIds(std::random_device()());
  return editor;
}

void LogNotes(const std::string& world, const std::vector<std::string>& notes) {
  const size_t logged = std::min(notes.size(), kMaxLoggedNotes);
  for (size_t i = 0; i < logged; ++i) Log(Severity::kWarning, world, notes[i]);
  if (logged == notes.size()) return;
  Log(Severity::kWarning, world,
      absl::StrCat(notes.size() - logged, " more notes on saved edits; `remora stats` lists them"));
}

}  // namespace

absl::Status HostedWorld::Load() {
  // The lock comes first, so that a second server is refused at once.
  absl::StatusOr<std::unique_ptr<EditStore>> store = nullptr;
  if (!spec_.cache.empty()) store = OpenStoreBeside(spec_.cache);
  if (!store.ok()) return store.status();
  if (absl::Status status = budget_.ClaimTable(spec_.cells); !status.ok()) return status;
  absl::StatusOr<LoadedScene> loaded = LoadScene(spec_.scene, spec_.scene_options);
  if (!loaded.ok()) return loaded.status();
  const absl::StatusOr<SceneEditor> unedited =
      SceneEditor::Create(std::move(loaded->scene), spec_.scene_options.limits);
  if (!unedited.ok()) return unedited.status();
  budget_.Settle(spec_.name);
  absl::StatusOr<RestoredEdits> restored = RestoreEdits(spec_, *unedited, store->get());
  if (!restored.ok()) return restored.status();

  const SceneEditor& editor = restored->editor;
  scene_ = std::make_shared<const SceneSnapshot>(
      SceneSnapshot{WithFreshIds(editor), SceneExporter(editor), spec_.scene.filename(), 0,
                    std::make_shared<const ReplayReport>(std::move(restored->report))});
  // Edits that came from the cache file are stored before that may be set aside.
  if (*store != nullptr) {
    edit_saver_.emplace(spec_.name, *std::move(store), restored->origin, scene_,
                        restored->is_blank);
    if (restored->is_imported && !edit_saver_->state().status.ok())
      return edit_saver_->state().status;
  }
  if (absl::Status status = LoadLight(editor, restored->origin); !status.ok()) return status;
  for (const AssetRef& asset : editor.Assets()) assets_.Keep(asset);
  Announce(*scene_);
  world_stats_ = world_->stats();

  for (const std::string& warning : loaded->warnings) Log(Severity::kWarning, spec_.name, warning);
  for (const std::string& hint : WarnOfEnclosures(editor))
    Log(Severity::kWarning, spec_.name, hint);
  LogNotes(spec_.name, scene_->replayed->notes);
  const char* unnamed = spec_.scene_options.empty ? "an empty scene" : "the built-in scene";
  Log(Severity::kInfo, spec_.name,
      absl::StrCat("serving ", spec_.scene.empty() ? unnamed : spec_.scene.string(), ", ",
                   CountTriangles(editor.scene()), " triangles"));
  return absl::OkStatus();
}

absl::Status HostedWorld::LoadLight(const SceneEditor& editor, StoreOrigin origin) {
  if (spec_.cache.empty()) return MakeWorld(editor, nullptr);
  absl::StatusOr<WorldCache> cache = WorldCache::Open(spec_, editor, std::move(origin));
  if (!cache.ok()) return cache.status();
  cache_ = *std::move(cache);
  if (cache_->file() == nullptr) return MakeWorld(editor, nullptr);

  absl::Status status = MakeWorld(editor, cache_->file());
  if (absl::IsDataLoss(status) || absl::IsInvalidArgument(status)) {
    status = cache_->SetAside(status);
    return status.ok() ? MakeWorld(editor, nullptr) : status;
  }
  if (!status.ok()) return status;
  Log(Severity::kInfo, spec_.name,
      absl::StrCat("starting warm with ", cache_->file()->cell_count(), " cells from ",
                   spec_.cache.string()));
  if (cache_->outdated()) {
    world_->Relight();
    catching_up_ = woken_ = true;
  }
  return status;
}

void HostedWorld::Acknowledge(uint64_t revision, bool wait_for_save,
                              EditSaver::Acknowledgement acknowledge) {
  if (!edit_saver_) return acknowledge(absl::OkStatus());
  edit_saver_->Acknowledge(revision, wait_for_save, std::move(acknowledge));
}

absl::Status HostedWorld::AwaitSavedEdits() {
  const auto saved = std::make_shared<std::promise<absl::Status>>();
  Acknowledge(scene()->revision, true, [saved](const absl::Status& s) { saved->set_value(s); });
  return saved->get_future().get();
}

absl::Status HostedWorld::Save() {
  const std::lock_guard saving(save_mutex_);
  if (!cache_) return absl::OkStatus();
  if (const std::lock_guard lock(mutex_); !std::exchange(unsaved_, false)) return absl::OkStatus();
  const std::shared_ptr<const SceneSnapshot> saved = scene();
  // A world that traces no paths never catches up with an edit.
  // And transient things are in the light, but not in the file.
  const bool can_be_lit = (spec_.trace || (saved->revision == 0 && !cache_->outdated())) &&
                          !saved->editor.has_transients();
  const auto is_lit = [&] {
    const std::lock_guard lock(mutex_);
    return can_be_lit && scene_ == saved && !catching_up_;
  };
  absl::Status status =
      CatchOutOfMemory([&] { return cache_->Save(*saved, lattice_, publisher(), is_lit); });
  const std::lock_guard lock(mutex_);
  unsaved_ |= !status.ok();
  light_save_status_ = status;
  light_save_failures_ += status.ok() ? 0 : 1;
  return status;
}

absl::Status HostedWorld::Close() {
  Stop();
  if (!edit_saver_) return absl::OkStatus();
  const EditSaver::State saves = edit_saver_->state();
  absl::Status status(saves.status.code(),
                      absl::StrCat("the edits after revision ", saves.saved_revision,
                                   " are lost: ", saves.status.message()));
  status.Update(Save());
  const std::lock_guard saving(save_mutex_);
  cache_.reset();
  edit_saver_->Unlock();
  return status;
}

}  // namespace remora
