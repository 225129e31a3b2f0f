// The thread that keeps a world's edit store up with its scene.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/host/edit_store.h"
#include "server/host/scene_snapshot.h"
#include "server/scene/originals.h"

namespace remora {

// An edit is acknowledged before it is saved only while the save will follow within a second.
// Thread-safe.
class EditSaver {
 public:
  // Gets why the edits are not on disk, if saving them fails at present.
  using Acknowledgement = std::function<void(const absl::Status&)>;

  struct State {
    uint64_t saved_revision = 0;
    uint64_t failures = 0;
    absl::Status status;  // Of the last try.
  };

  // Saves `first` before it returns, unless `is_blank`: the store and the scene both have no edit.
  EditSaver(std::string world, std::unique_ptr<EditStore> store, StoreOrigin origin,
            std::shared_ptr<const SceneSnapshot> first, bool is_blank);
  ~EditSaver();

  // Each revision, before it is acknowledged.
  void Offer(std::shared_ptr<const SceneSnapshot> scene);

  // Runs `acknowledge` now, or on the saver's thread once the revision is saved or that has failed.
  void Acknowledge(uint64_t revision, bool wait_for_save, Acknowledgement acknowledge);

  [[nodiscard]] State state() const;

  // Saves the last revision and ends the thread. The store stays locked.
  void Finish();

  // Lets another world have the store.
  void Unlock();

 private:
  void Run();
  void SaveLatest(std::unique_lock<std::mutex>& lock, bool compact);
  absl::Status Save(const SceneSnapshot& scene, bool compact);
  [[nodiscard]] bool IsWorthCompacting() const;

  // The thread's.
  const std::string world_;
  std::unique_ptr<EditStore> store_;
  StoreOrigin origin_;
  std::optional<Originals> originals_;
  std::optional<SceneEditor> stored_;  // What the store's records come to.
  std::shared_ptr<const ReplayReport> stored_report_;
  bool has_put_back_ = false;  // An appended record puts back a thing of the file.

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<const SceneSnapshot> latest_;
  std::shared_ptr<const SceneSnapshot> saved_;        // Null while saving fails.
  std::multimap<uint64_t, Acknowledgement> waiting_;  // By revision.
  absl::Time unsaved_since_ = absl::InfiniteFuture();
  bool is_slow_ = false;  // The save that is under way, or the next, may take long.
  bool finishing_ = false;
  State state_;

  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace remora
