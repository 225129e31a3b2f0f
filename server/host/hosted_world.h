// A world at work: its scene, its publisher, its files and the thread that ticks it.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "server/host/animation.h"
#include "server/host/asset_store.h"
#include "server/host/direct_queries.h"
#include "server/host/edit_saver.h"
#include "server/host/job_thread.h"
#include "server/host/outage.h"
#include "server/host/reference_queries.h"
#include "server/host/roster.h"
#include "server/host/scene_update.h"
#include "server/host/shared_device.h"
#include "server/host/world_budget.h"
#include "server/host/world_cache.h"
#include "server/host/world_spec.h"
#include "server/stream/publisher_thread.h"

namespace remora {

namespace v1 {
class Stats;
}  // namespace v1

// How long ticks have taken.
struct TickHistogram {
  static constexpr std::array<double, 10> kBoundsMs = {1, 2, 4, 8, 16, 33, 66, 125, 250, 1000};

  std::array<uint64_t, kBoundsMs.size() + 1> counts{};  // The last is for longer ticks.
  double total_ms = 0;
};

// Thread-safe.
class HostedWorld {
 public:
  // Loads the scene, the edits and the light. `device` must outlive Stop.
  static absl::StatusOr<std::shared_ptr<HostedWorld>> Start(WorldSpec spec, SharedDevice& device);

  HostedWorld(WorldSpec spec, SharedDevice& device);
  ~HostedWorld();

  [[nodiscard]] const WorldSpec& spec() const { return spec_; }
  [[nodiscard]] const Lattice& lattice() const { return lattice_; }
  [[nodiscard]] Publisher& publisher() const { return publisher_thread_->publisher(); }
  [[nodiscard]] std::shared_ptr<const SceneSnapshot> scene() const;
  [[nodiscard]] AssetStore& assets() { return assets_; }
  [[nodiscard]] const std::shared_ptr<MemoryBudget>& memory() const { return budget_.get(); }
  [[nodiscard]] Roster& roster() { return roster_; }
  [[nodiscard]] v1::Stats stats() const;
  void ListEditNotes(v1::Stats& stats) const;
  [[nodiscard]] TickHistogram tick_times() const;

  // Not OK once the device has failed. Nothing from the failed tick or after it is published.
  [[nodiscard]] absl::Status fault() const;
  // Why it serves no light: it has stopped, or is paused because its memory ran out in a tick.
  [[nodiscard]] absl::Status halt() const;
  [[nodiscard]] bool stopped() const { return !halt().ok(); }

  // Queues a change for the next tick. If that can't be, `done` runs at once.
  void Change(SceneUpdate change);

  // For a change that is done. See EditSaver::Acknowledge.
  void Acknowledge(uint64_t revision, bool wait_for_save, EditSaver::Acknowledgement acknowledge);

  // Blocks until the edits so far are on disk, or gives why they aren't.
  absl::Status AwaitSavedEdits();

  // See DirectQueries::Add and ReferenceQueries::Add.
  void MeasureDirect(const v1::DirectRequest& request, v1::DirectLight* light, QueryDone done);
  void TraceReference(const v1::ReferenceRequest& request, v1::ReferenceRows* rows, QueryDone done);

  // Call it often, after ending the streams of a halted world. It removes the transient things of
  // clients that have been away for `grace`, and has a paused world try to go on.
  void SweepClients(absl::Time now, absl::Duration grace);

  // Writes the cache file, if there is one and anything is new since the last time.
  absl::Status Save();

  // Applies the changes that are queued, saves the edits, ends the thread and frees the device's
  // memory.
  void Stop();

  // Stops, saves, and lets another world have the files. An error says that something is unsaved.
  absl::Status Close();

 private:
  absl::Status Load();
  absl::Status LoadLight(const SceneEditor& editor, StoreOrigin origin);
  absl::Status MakeWorld(const SceneEditor& editor, const CacheReader* file);
  [[nodiscard]] WorldOptions OptionsFor(const Lattice* lattice) const;
  void Announce(SceneSnapshot scene);

  void Prepare(const SceneUpdate& change);
  void Enqueue(SceneUpdate change);
  void Wake();
  void Run();
  void ApplyChanges(std::span<SceneUpdate> changes);
  absl::Status Commit(SceneSnapshot next);
  // Frees the device's memory and saves the light. Edits that add nothing still apply.
  void Pause(const absl::Status& cause);
  absl::Status Resume();
  // These give how long the thread may then rest, unless it is woken. Step's error is a fault.
  absl::StatusOr<absl::Duration> Step(std::vector<SceneUpdate>& changes);
  absl::StatusOr<absl::Duration> Tick(std::vector<SceneUpdate>& changes);

  WorldBudget budget_;
  const WorldSpec spec_;
  SharedDevice& device_;
  const absl::Time started_ = absl::Now();
  Lattice lattice_;
  // The tick thread's, which changes it under `mutex_`, but for World::Prepare. Null in an outage.
  std::shared_ptr<World> world_;
  std::optional<Animation> animation_;  // The tick thread's.

  AssetStore assets_;
  Roster roster_;
  std::atomic<bool> vanishing_is_due_ = false;
  DirectQueries direct_queries_;
  ReferenceQueries reference_queries_;
  JobThread preparer_;

  std::mutex save_mutex_;
  std::optional<WorldCache> cache_;
  std::optional<EditSaver> edit_saver_;  // With a cache.

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<const SceneSnapshot> scene_;
  std::vector<SceneUpdate> changes_;
  bool woken_ = false;
  bool stopped_ = false;
  bool unsaved_ = false;  // The light.
  absl::Status light_save_status_;
  uint64_t light_save_failures_ = 0;
  absl::Status fault_;
  Outage outage_;
  absl::Status stream_failure_;  // For the tick thread to pause the world by.
  WorldStats world_stats_;
  uint64_t lit_revision_ = 0;
  bool catching_up_ = false;  // The world has not been idle since its scene last changed.
  bool settled_ = false;      // For all clients, in the present scene.
  double last_tick_ms_ = 0;
  TickHistogram tick_times_;

  std::unique_ptr<PublisherThread> publisher_thread_;  // It calls Wake, so it is destroyed first.
  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace remora
