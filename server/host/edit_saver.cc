#include "server/host/edit_saver.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/host/log.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/edit_targets.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/replay.h"

namespace remora {
namespace {

// Between saves, while edits keep coming. Shorter wears the disk; longer leaves less of the
// promised second for the write.
constexpr absl::Duration kSaveInterval = absl::Milliseconds(200);
// Between tries after a failure. Shorter keeps a full disk busy; longer leaves edits unsaved.
constexpr absl::Duration kRetryInterval = absl::Milliseconds(500);
// Once an edit has been unsaved for this long, later ones are acknowledged only after their save.
// Shorter stalls a game's edits at each hiccup of the disk; longer breaks the promise more often.
constexpr absl::Duration kLongestLag = absl::Milliseconds(500);

// Edits up to this size are written whole each time, which leaves no trace of one that was undone.
// More would write much for each small change; less would append where that saves nothing.
constexpr uint64_t kSmallStoreBytes = 64 << 10;
// A change of more than this is acknowledged only after its save. More could take over a second on
// a slow disk; less would make ordinary edits wait.
constexpr uint64_t kLargeChangeBytes = 4 << 20;
constexpr uint64_t kRecordBytesOfThing = 200;  // About what a node or a light takes.

uint64_t CountThings(const IndexedScene& scene) {
  return scene.nodes.items().size() + scene.lights.items().size() + scene.copies;
}

// It takes time only for the meshes and textures that changed.
bool IsLargeChange(const SceneEditor& before, const SceneEditor& after) {
  const IndexedScene& from = before.indexed();
  const IndexedScene& to = after.indexed();
  if (&before.loaded() != &after.loaded() || from.panorama != to.panorama) return true;
  const auto [least, most] = std::minmax({CountThings(from), CountThings(to)});
  uint64_t bytes = (most - least) * kRecordBytesOfThing;
  for (const ThingKind kind : {ThingKind::kMesh, ThingKind::kTexture}) {
    ForEachDifference(from.ShelfOf(kind).catalog.items(), to.ShelfOf(kind).catalog.items(),
                      [&](uint64_t, const Content* /*old*/, const Content* content) {
                        if (content == nullptr) return;
                        for (const AssetRef& asset : content->assets) bytes += asset->frame.size();
                      });
  }
  return bytes > kLargeChangeBytes;
}

// In a new export, a removal and its undoing would not cancel out: the first may take more.
bool PutsBack(const v1::Edit& edit) {
  const uint32_t id = edit.add_node().id() | edit.add_light().id();
  return id != 0 && id < kFirstAddedId;
}

std::vector<AssetRef> AssetsNamedBy(const v1::EditBatch& batch, const SceneEditor& editor) {
  absl::flat_hash_set<std::string> ids;
  for (const v1::Edit& edit : batch.edits()) {
    for (std::string& id : AssetsOf(edit)) ids.insert(std::move(id));
  }
  if (ids.empty()) return {};
  std::vector<AssetRef> assets = editor.Assets();
  std::erase_if(assets, [&](const AssetRef& asset) { return !ids.contains(asset->id); });
  return assets;
}

}  // namespace

EditSaver::EditSaver(std::string world, std::unique_ptr<EditStore> store, StoreOrigin origin,
                     std::shared_ptr<const SceneSnapshot> first, bool is_blank)
    : world_(std::move(world)),
      store_(std::move(store)),
      origin_(std::move(origin)),
      latest_(std::move(first)) {
  std::unique_lock lock(mutex_);
  if (is_blank) {
    saved_ = latest_;
    stored_ = latest_->editor;
    stored_report_ = latest_->replayed;
  } else {
    SaveLatest(lock, false);
  }
  thread_ = std::thread(&EditSaver::Run, this);
}

EditSaver::~EditSaver() { Finish(); }

void EditSaver::Offer(std::shared_ptr<const SceneSnapshot> scene) {
  const std::lock_guard lock(mutex_);
  if (IsLargeChange((saved_ != nullptr ? saved_ : latest_)->editor, scene->editor)) is_slow_ = true;
  if (latest_ == saved_) wake_.notify_one();
  unsaved_since_ = std::min(unsaved_since_, absl::Now());
  latest_.swap(scene);
}

void EditSaver::Acknowledge(uint64_t revision, bool wait_for_save, Acknowledgement acknowledge) {
  std::unique_lock lock(mutex_);
  const bool is_behind = is_slow_ || absl::Now() - unsaved_since_ > kLongestLag;
  const bool waits = wait_for_save || (is_behind && state_.status.ok());
  if (waits && revision > state_.saved_revision && !finishing_) {
    waiting_.emplace(revision, std::move(acknowledge));
    return wake_.notify_one();
  }
  const absl::Status status = state_.status;
  lock.unlock();
  acknowledge(status);
}

EditSaver::State EditSaver::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void EditSaver::Finish() {
  std::call_once(joined_, [this] {
    std::unique_lock lock(mutex_);
    finishing_ = true;
    wake_.notify_one();
    lock.unlock();
    thread_.join();
  });
}

void EditSaver::Unlock() {
  Finish();
  store_.reset();
}

void EditSaver::Run() {
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last;) {
    wake_.wait(lock, [&] { return finishing_ || latest_ != saved_; });
    is_last = finishing_;
    const absl::Time start = absl::Now();
    if (latest_ != saved_) SaveLatest(lock, false);
    if (state_.status.ok() && (IsWorthCompacting() || (is_last && store_->appended_bytes() > 0))) {
      // What has been acknowledged is saved first, since it could not wait for a long write.
      is_slow_ = true;
      if (latest_ != saved_) SaveLatest(lock, false);
      is_slow_ = true;
      SaveLatest(lock, true);
    }
    const absl::Time next = start + (state_.status.ok() ? kSaveInterval : kRetryInterval);
    wake_.wait_for(lock, absl::ToChronoMicroseconds(next - absl::Now()),
                   [&] { return finishing_ || !waiting_.empty(); });
  }
}

bool EditSaver::IsWorthCompacting() const {
  return has_put_back_ || store_->appended_bytes() > store_->rewritten_bytes();
}

void EditSaver::SaveLatest(std::unique_lock<std::mutex>& lock, bool compact) {
  const std::shared_ptr<const SceneSnapshot> scene = latest_;
  const absl::Time taken = absl::Now();
  lock.unlock();
  absl::Status status = CatchOutOfMemory([&] { return Save(*scene, compact); });
  if (!status.ok()) {
    status = {status.code(),
              absl::StrCat("cannot save the edits to ", store_->path().filename().string(), ": ",
                           status.message())};
  }
  if (status != state().status) {
    status.ok() ? Log(Severity::kInfo, world_, "the edits are on disk again")
                : Log(Severity::kError, world_,
                      absl::StrCat(status.message(), " (", store_->path().string(), ")"));
  }

  lock.lock();
  state_.status = status;
  state_.failures += status.ok() ? 0 : 1;
  saved_ = status.ok() ? scene : nullptr;
  if (status.ok()) {
    state_.saved_revision = scene->revision;
    unsaved_since_ = latest_ == scene ? absl::InfiniteFuture() : taken;
    is_slow_ = IsLargeChange(scene->editor, latest_->editor);
  }
  std::vector<Acknowledgement> due;
  while (!waiting_.empty() && waiting_.begin()->first <= scene->revision) {
    due.push_back(std::move(waiting_.extract(waiting_.begin()).mapped()));
  }
  lock.unlock();
  for (const Acknowledgement& acknowledge : due) acknowledge(status);
  due.clear();
  lock.lock();
}

absl::Status EditSaver::Save(const SceneSnapshot& scene, bool compact) {
  const SceneEditor lasting = scene.editor.WithoutTransients();
  const bool is_same_export = stored_ && &stored_->loaded() == &lasting.loaded();
  if (!originals_ || &originals_->loaded() != &lasting.indexed_loaded())
    originals_.emplace(lasting);
  const bool is_same_list = is_same_export && stored_report_ == scene.replayed;
  v1::EditBatch batch = is_same_list ? lasting.EditsSince(*stored_) : v1::EditBatch();
  if (is_same_list && batch.edits().empty() && !compact) return absl::OkStatus();
  origin_.is_edited |= !batch.edits().empty() || (scene.revision > 0 && !is_same_list);

  const bool appends = is_same_list && !compact && store_->CanAppend() &&
                       store_->rewritten_bytes() > kSmallStoreBytes;
  if (!appends) batch = lasting.NetEdits();
  has_put_back_ = appends && (has_put_back_ || std::ranges::any_of(batch.edits(), PutsBack));
  SavedEdits edits;
  edits.assets = AssetsNamedBy(batch, lasting);
  edits.records.push_back(originals_->Record(std::move(*batch.mutable_edits())));
  // After a failure it is not known which of the two the store has.
  stored_.reset();
  absl::Status status = appends ? store_->Append(origin_, edits)
                                : store_->Rewrite(origin_, edits, scene.replayed->kept);
  if (!status.ok()) return status;
  stored_ = lasting;
  stored_report_ = scene.replayed;
  return status;
}

}  // namespace remora
