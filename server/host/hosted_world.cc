#include "server/host/hosted_world.h"

#include <algorithm>
#include <future>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "remora/v1/scene.pb.h"
#include "server/host/log.h"
#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

// Edits that wait for a tick. More would hold memory and lengthen that tick; fewer would refuse a
// burst of edits during a slow one.
constexpr size_t kMaxQueuedChanges = 1024;

// A world that only waits, as for samples, returns from its ticks at once, so ticks start no closer
// than this. Shorter, such a world spins; longer, a fast GPU idles between ticks.
constexpr absl::Duration kShortestTick = absl::Milliseconds(4);

// Of uploaded assets that the scene does not use. Less drops those of a large batch before its
// edits come; more holds memory for undos that seldom do.
constexpr uint64_t kSpareAssetBytes = uint64_t{1} << 30;

uint64_t UnixMicroseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace

absl::StatusOr<std::shared_ptr<HostedWorld>> HostedWorld::Start(WorldSpec spec,
                                                                SharedDevice& device) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::shared_ptr<HostedWorld>> {
    auto world = std::make_shared<HostedWorld>(std::move(spec), device);
    if (absl::Status status = world->Load(); !status.ok()) return status;
    world->thread_ = std::thread(&HostedWorld::Run, world.get());
    return world;
  });
}

HostedWorld::HostedWorld(WorldSpec spec, SharedDevice& device)
    : budget_(spec, device),
      spec_(budget_.Apply(std::move(spec))),
      device_(device),
      assets_(kSpareAssetBytes, budget_.get()) {
  if (spec_.animate) animation_.emplace(spec_.scene_options.unit_scale);
}

HostedWorld::~HostedWorld() { Stop(); }

WorldOptions HostedWorld::OptionsFor(const Lattice* lattice) const {
  WorldOptions options;
  options.cells = spec_.cells;
  options.cell_size_m = spec_.cell_size_m.value_or(options.cell_size_m);
  options.trace = spec_.trace;
  if (lattice != nullptr) {
    options.origin_m = lattice->origin_m;
    options.cell_size_m = lattice->cell_size_m;
  }
  return options;
}

absl::Status HostedWorld::MakeWorld(const SceneEditor& editor, const CacheReader* file) {
  const WorldOptions options = OptionsFor(file != nullptr ? &file->info().lattice : nullptr);
  world_.reset();
  absl::StatusOr<std::unique_ptr<World>> world = device_.MakeWorld(editor.scene(), options);
  if (!world.ok()) return world.status();
  world_ = *std::move(world);
  lattice_ = world_->lattice();
  const auto on_failure = [this](const absl::Status& cause) {
    if (const std::lock_guard lock(mutex_); outage_.status().ok()) stream_failure_ = cause;
    Wake();
  };
  publisher_thread_ = std::make_unique<PublisherThread>(
      lattice_, [this] { Wake(); }, spec_.stream_threads, on_failure);
  return file != nullptr ? publisher().Restore(*file, *world_) : absl::OkStatus();
}

void HostedWorld::Announce(SceneSnapshot scene) {
  auto snapshot = std::make_shared<const SceneSnapshot>(std::move(scene));
  const auto state = [snapshot] {
    return snapshot->exporter.State(snapshot->editor, snapshot->revision).SerializeAsString();
  };
  publisher().SetScene(state, snapshot->revision);
  if (edit_saver_ && snapshot->revision > 0) edit_saver_->Offer(snapshot);
  const std::lock_guard lock(mutex_);
  if (snapshot->revision > 0) unsaved_ = catching_up_ = true;
  settled_ = false;
  scene_.swap(snapshot);
}

void HostedWorld::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

void HostedWorld::Run() {
  absl::Duration rest = absl::InfiniteDuration();
  std::unique_lock lock(mutex_);
  while (!changes_.empty() || !stopped_) {
    const auto wanted = [&] { return woken_ || stopped_ || !changes_.empty(); };
    if (rest == absl::InfiniteDuration()) wake_.wait(lock, wanted);
    if (rest > absl::ZeroDuration() && !wanted()) {
      wake_.wait_for(lock, absl::ToChronoMicroseconds(rest), wanted);
    }
    woken_ = false;
    std::vector<SceneUpdate> changes = std::exchange(changes_, {});
    const bool lost = !fault_.ok();
    lock.unlock();
    absl::StatusOr<absl::Duration> outcome = absl::InfiniteDuration();
    if (lost) {
      for (SceneUpdate& change : changes) change.done(absl::UnavailableError("the device failed"));
      direct_queries_.Close();
      reference_queries_.Close();
    } else {
      outcome = Step(changes);
    }
    changes.clear();
    lock.lock();
    fault_.Update(outcome.status());
    rest = outcome.value_or(absl::InfiniteDuration());
  }
}

absl::StatusOr<absl::Duration> HostedWorld::Step(std::vector<SceneUpdate>& changes) {
  absl::StatusOr<absl::Duration> rest = CatchOutOfMemory([&] { return Tick(changes); });
  if (const std::lock_guard lock(mutex_); rest.ok() && !stream_failure_.ok()) {
    rest = std::exchange(stream_failure_, absl::OkStatus());
  }
  if (absl::IsResourceExhausted(rest.status())) {
    Pause(rest.status());
    rest = absl::InfiniteDuration();
  }
  if (!rest.ok() || world_ != nullptr) return rest;

  direct_queries_.Refuse(halt());
  reference_queries_.Refuse(halt());
  if (const std::lock_guard lock(mutex_); stopped_ || !outage_.is_due()) return rest;
  const absl::Status status = CatchOutOfMemory([&] { return Resume(); });
  if (absl::IsInternal(status)) return status;
  if (status.ok()) return absl::ZeroDuration();
  const std::lock_guard lock(mutex_);
  outage_.Begin(status);
  return rest;
}

void HostedWorld::Pause(const absl::Status& cause) {
  std::shared_ptr<World> lost;
  {
    const std::lock_guard lock(mutex_);
    lost.swap(world_);
    outage_.Begin(cause);
    world_stats_.device_bytes = 0;
    settled_ = false;
  }
  lost = nullptr;
  Log(Severity::kError, spec_.name, std::string(halt().message()));
  if (const absl::Status status = Save(); !status.ok()) {
    Log(Severity::kError, spec_.name, std::string(status.message()));
  }
}

absl::Status HostedWorld::Resume() {
  const std::shared_ptr<const SceneSnapshot> present = scene();
  const Scene& scene = present->editor.scene();
  absl::StatusOr<std::unique_ptr<World>> world = device_.MakeWorld(scene, OptionsFor(&lattice_));
  absl::Status status = world.ok() ? RestoreFromPublisher(publisher(), **world) : world.status();
  if (status.ok() && present->revision > 0) status = (*world)->SetScene(scene, present->revision);
  if (!status.ok()) return status;
  if (catching_up_) (*world)->Relight();
  Log(Severity::kInfo, spec_.name, "there is memory again, and the world goes on");
  const std::lock_guard lock(mutex_);
  world_ = *std::move(world);
  outage_.End();
  return status;
}

absl::StatusOr<absl::Duration> HostedWorld::Tick(std::vector<SceneUpdate>& changes) {
  absl::Time start = absl::Now();
  const bool watched = publisher().stats().subscribers > 0;
  if (animation_ && watched)
    std::ranges::move(animation_->Advance(start), std::back_inserter(changes));
  ApplyChanges(changes);
  if (world_ == nullptr) return absl::InfiniteDuration();
  if (absl::Status status = publisher().Feed(*world_); !status.ok()) return status;

  const absl::Time queued = absl::Now();
  std::optional<SharedDevice::Turn> turn(std::in_place, device_);
  start += absl::Now() - queued;
  if (direct_queries_.Answer(*world_, scene()->revision)) Wake();
  if (reference_queries_.Answer(*world_, scene()->revision, turn->budget_ms())) Wake();
  absl::StatusOr<TickResult> result = world_->Tick(turn->budget_ms());
  turn.reset();
  if (!result.ok()) return result.status();

  const bool changed = !result->changes.empty();
  const bool idle = result->idle;
  const bool settled = result->settled;
  const uint64_t lit_revision = result->lit_revision;
  publisher().Publish(*std::move(result), UnixMicroseconds());
  const WorldStats world_stats = world_->stats();
  const absl::Duration spent = absl::Now() - start;

  const std::lock_guard lock(mutex_);
  unsaved_ |= changed || (idle && catching_up_);
  settled_ = settled && lit_revision == scene_->revision;
  lit_revision_ = lit_revision;
  world_stats_ = world_stats;
  if (watched) outage_.NoteGoodTick();
  last_tick_ms_ = absl::ToDoubleMilliseconds(spent);
  const auto& bounds = TickHistogram::kBoundsMs;
  ++tick_times_.counts[std::ranges::lower_bound(bounds, last_tick_ms_) - bounds.begin()];
  tick_times_.total_ms += last_tick_ms_;
  // Even with no client an edit is seen through, or the cache would keep light that it made wrong.
  catching_up_ &= !idle;
  const bool needed = watched || catching_up_;
  if (needed && !idle) return kShortestTick - spent;
  return animation_ && watched ? animation_->next_frame() - absl::Now() : absl::InfiniteDuration();
}

void HostedWorld::ApplyChanges(std::span<SceneUpdate> changes) {
  if (changes.empty()) return;
  SceneSnapshot next = *scene();
  const uint64_t last_revision = next.revision;
  std::vector<absl::StatusOr<uint64_t>> outcomes;
  for (SceneUpdate& change : changes) {
    const absl::Status status = CatchOutOfMemory([&] { return change.apply(next); });
    outcomes.push_back(status.ok() ? absl::StatusOr<uint64_t>(++next.revision) : status);
  }
  if (next.revision != last_revision) {
    const absl::Status status = Commit(std::move(next));
    if (!status.ok() && changes.size() == 1) {
      outcomes[0] = status;
    } else if (!status.ok()) {
      // One change that the device has no room for must not take the others with it.
      for (size_t i = 0; i < changes.size(); ++i) ApplyChanges(changes.subspan(i, 1));
      return;
    }
  }
  for (size_t i = 0; i < changes.size(); ++i) changes[i].done(outcomes[i]);
}

absl::Status HostedWorld::Commit(SceneSnapshot next) {
  if (world_ == nullptr && next.editor.memory_bytes() > scene()->editor.memory_bytes()) {
    return halt();
  }
  absl::Status refusal;
  absl::Status status = CatchOutOfMemory([&] {
    if (world_ != nullptr) refusal = world_->SetScene(next.editor.scene(), next.revision);
    if (refusal.ok()) Announce(std::move(next));
    return absl::OkStatus();
  });
  if (status.ok()) return refusal;
  Pause(status);  // The device may have either scene.
  return status;
}

void HostedWorld::Change(SceneUpdate change) {
  if (!change.brings_content) return Enqueue(std::move(change));
  if (preparer_.Post([this, change] { Prepare(change); }, kMaxQueuedChanges)) return;
  change.done(absl::UnavailableError("the world is stopping, or has too much content to prepare"));
}

// It waits for the tick, so that the next change is tried on a scene that has this one.
void HostedWorld::Prepare(const SceneUpdate& change) {
  const std::shared_ptr<const SceneSnapshot> before = scene();
  SceneSnapshot after = *before;
  std::shared_ptr<const void> prepared;
  const absl::Status status = CatchOutOfMemory([&] {
    absl::Status tried = change.apply(after);
    std::unique_lock lock(mutex_);
    const std::shared_ptr<World> world = world_;
    lock.unlock();
    if (tried.ok() && world)
      prepared = world->Prepare(before->editor.scene(), after.editor.scene());
    return tried;
  });
  if (!status.ok()) return change.done(status);
  const auto outcome = std::make_shared<std::promise<absl::StatusOr<uint64_t>>>();
  Enqueue({change.apply, [outcome](const auto& revision) { outcome->set_value(revision); }});
  change.done(outcome->get_future().get());
}

void HostedWorld::Enqueue(SceneUpdate change) {
  std::unique_lock lock(mutex_);
  if (!stopped_ && changes_.size() < kMaxQueuedChanges) {
    changes_.push_back(std::move(change));
    wake_.notify_one();
    return;
  }
  const bool stopped = stopped_;
  lock.unlock();
  change.done(stopped ? absl::UnavailableError("the world is stopping")
                      : absl::ResourceExhaustedError(absl::StrCat(
                            "the limit of ", kMaxQueuedChanges, " waiting edits is reached")));
}

void HostedWorld::MeasureDirect(const v1::DirectRequest& request, v1::DirectLight* light,
                                QueryDone done) {
  direct_queries_.Add(request, light, std::move(done));
  Wake();
}

void HostedWorld::TraceReference(const v1::ReferenceRequest& request, v1::ReferenceRows* rows,
                                 QueryDone done) {
  reference_queries_.Add(request, rows, std::move(done));
  Wake();
}

void HostedWorld::SweepClients(absl::Time now, absl::Duration grace) {
  if (const std::lock_guard lock(mutex_); outage_.Poll(now)) {
    woken_ = true;
    wake_.notify_one();
  }
  if (!roster_.Sweep(now, grace) && !vanishing_is_due_.exchange(false)) return;
  const auto vanish = [this](SceneSnapshot& scene) {
    const auto has_left = [this](const std::string& lease) { return roster_.HasLeft(lease); };
    return scene.editor.Vanish(has_left) ? absl::OkStatus() : absl::NotFoundError("nothing left");
  };
  Enqueue({vanish, [this](const absl::StatusOr<uint64_t>& revision) {
             if (absl::IsResourceExhausted(revision.status())) vanishing_is_due_ = true;
           }});
}

void HostedWorld::Stop() {
  preparer_.Finish();
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    wake_.notify_one();
  }
  std::call_once(joined_, [this] {
    if (thread_.joinable()) thread_.join();
    direct_queries_.Close();
    reference_queries_.Close();
    if (edit_saver_) edit_saver_->Finish();
    world_.reset();
    budget_.Release();
  });
}

std::shared_ptr<const SceneSnapshot> HostedWorld::scene() const {
  const std::lock_guard lock(mutex_);
  return scene_;
}

absl::Status HostedWorld::fault() const {
  const std::lock_guard lock(mutex_);
  return fault_;
}

absl::Status HostedWorld::halt() const {
  const std::lock_guard lock(mutex_);
  return stopped_ ? absl::UnavailableError("the world has stopped") : outage_.status();
}

}  // namespace remora
