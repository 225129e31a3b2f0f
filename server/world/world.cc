#include "server/world/world.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/world/clock.h"
#include "server/world/device_cache.h"
#include "server/world/device_scene.h"
#include "server/world/direct_meter.h"
#include "server/world/edit_checker.h"
#include "server/world/focus_finder.h"
#include "server/world/interests.h"
#include "server/world/picture_tracer.h"
#include "server/world/probe_keeper.h"
#include "server/world/reserve_device.h"
#include "server/world/tick_planner.h"
#include "server/world/work_queues.h"
#include "server/world/world_memory.h"

namespace remora {
namespace {

constexpr uint32_t kMostCells = 1 << 28;
// What a world holds back on a GPU for its ticks. With less, a crowd that joins while the GPU is
// full stops the world; more lies idle in each.
constexpr size_t kGpuReserveBytes = 64 << 20;
// Samples past this many are dropped. Fewer lose those of a burst; more hold 44 bytes each.
constexpr size_t kMostQueuedSamples = 1 << 21;
// The most that one submitted sample weighs, against one drawn by the cosine. Smaller biases a
// client that aims its rays; larger lets one unlikely sample speak for a cell.
constexpr float kMostSampleWeight = 64;

// The least of a tick that is left to the cells after its checks. Smaller lets a stream of edits
// starve the light; larger lets the tick overrun.
constexpr double kLeastLightingShare = 0.25;
// The share of a tick that reflection probes may take while cells need paths, and while none does.
// Smaller makes reflections follow an edit later; larger, the light that they show.
constexpr double kProbeShare = 0.3;
constexpr double kProbeShareWhenCalm = 0.6;
// Paths are planned as long ones once an edit has put out this many of the cells that they end in,
// for each cell that was checked. Smaller, the next tick does too little; larger, it overruns.
constexpr double kUnlitShareForLongPaths = 0.5;
// A world that is stepped by counts of paths takes each tick for this long.
constexpr double kSteppedTickS = 1.0 / 60;
// The maps that only reference pictures read leave the device this long after the last. Sooner,
// they are uploaded again and again; later, they hold memory.
constexpr double kPictureMemoryS = 60;

// What the stages of one tick are given.
struct TickWork {
  TickPlan plan;
  SweepPiece piece;
  Stream<SurveyTask> surveys;  // Cut to the plan, like the jobs.
  Stream<Job> jobs;
  uint32_t seed;
  double budget_ms;
};

class TracedWorld final : public World {
 public:
  TracedWorld(std::unique_ptr<ReserveDevice> device, const Lattice& lattice,
              const WorldOptions& options)
      : device_(std::move(device)),
        lattice_(lattice),
        options_(options),
        settings_{Square(options.settled_error), options.trace, options.plain},
        scene_(*device_, lattice.origin_m),
        cache_(*device_, options.cells, lattice.cell_size_m),
        queues_(*device_, options.cells),
        foci_(*device_, cache_, queues_),
        checker_(*device_, scene_, cache_, foci_, settings_),
        interests_(*device_, lattice, options.cells),
        planner_(device_->speed(), queues_) {}

  absl::Status Start(const Scene& scene) {
    if (absl::Status status = device_->Finish(); !status.ok()) return status;
    const ReserveDevice::Sparing sparing(*device_);
    return scene_.Set(scene).status();
  }

  [[nodiscard]] const Lattice& lattice() const override { return lattice_; }

  [[nodiscard]] WorldStats stats() const override {
    WorldStats stats = stats_;
    stats.rays += probes_.rays();
    stats.capacity = options_.cells;
    stats.device_bytes = device_->allocated_bytes();
    return stats;
  }

  absl::StatusOr<TickResult> Tick(double budget_ms) override {
    const Clock::time_point start = Clock::now();
    if (!failure_.ok()) return failure_;
    ++calls_;
    if (Seconds() - last_picture_s_ > kPictureMemoryS) picture_tracer_ = nullptr;
    const double check_ms = CheckEdits(budget_ms);
    LetMoversRest();
    if (checker_.EndStreamIfPaused(Seconds())) StartOver();
    if (!scene_.is_loaded()) return scene_.loss();
    if (!HasWork()) {
      stats_.busy_ms += check_ms;
      if (absl::Status status = device_->Finish(); !status.ok()) return status;
      return Report(true);
    }

    const absl::StatusOr<double> probe_ms = KeepProbes(budget_ms);
    if (!probe_ms.ok()) return probe_ms.status();
    const double before_ms = check_ms + *probe_ms;
    const TickWork work =
        BeginTick(std::max(budget_ms - before_ms, kLeastLightingShare * budget_ms));
    FindWantedCells(work);
    AdmitNewCells(work);
    ShareOutWork(work);
    SurveyAndTrace(work);
    ResolveLight(work);
    FindRareLight(work);

    const TickCounters done = Collect();
    interests_.Collect(checker_.checked_revision());
    if (absl::Status status = device_->Finish(); !status.ok()) return status;
    return EndTick(work, done, before_ms, MillisecondsSince(start));
  }

  absl::Status SetScene(const Scene& scene, uint64_t revision) override {
    const ReserveDevice::Sparing sparing(*device_);
    if (absl::Status status = checker_.Reserve(); !status.ok()) return status;
    const absl::StatusOr<std::optional<SceneChange>> change = scene_.Set(scene, Seconds());
    if (!change.ok()) {
      // The last scene was loaded anew, and the states under comparison are gone.
      Follow(checker_.revision(), SceneChange{true, true, {}});
      return change.status();
    }
    Follow(revision, *change);
    return device_->Finish();
  }

  std::shared_ptr<const void> Prepare(const Scene& from, const Scene& to) override {
    return scene_.Prepare(from, to, options_.cpu_threads);
  }

  void SetInterest(uint64_t client, Interest interest) override {
    probes_.SetWish(client, std::exchange(interest.probes, {}));
    interests_.Set(client, std::move(interest), checker_.revision());
  }

  absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) override {
    if (!scene_.is_loaded()) return scene_.loss();
    std::vector<Ray> local;
    local.reserve(rays.size());
    for (const SubmittedRay& ray : rays) {
      local.push_back({vec3(ray.origin_m - lattice_.origin_m), kFar, ray.direction, false});
    }
    rays_.Assign(*device_, local);
    if (landings_.size() < rays.size()) landings_ = Buffer<SpotView>(*device_, 2 * rays.size());
    device_->Run(CastRays{scene_.view(), rays_.view(), landings_.data()});
    const std::vector<SpotView> landings = landings_.Download(rays.size());
    if (absl::Status status = device_->Finish(); !status.ok()) return status;

    stats_.rays += rays.size();
    std::vector<std::optional<Spot>> spots(rays.size());
    for (size_t i = 0; i < rays.size(); ++i) {
      if (landings[i].normal == vec3(0)) continue;
      spots[i] = {lattice_.origin_m + dvec3(landings[i].position), landings[i].normal,
                  rays[i].footprint_m};
    }
    return spots;
  }

  absl::StatusOr<std::vector<vec3>> MeasureDirect(std::span<const Spot> points) override {
    if (!scene_.is_loaded()) return scene_.loss();
    return direct_meter_.Measure(scene_.view(), points, stats_.rays);
  }

  absl::Status TraceReference(ReferenceJob& job, double budget_ms) override {
    if (!scene_.is_loaded()) return scene_.loss();
    const ReserveDevice::Sparing sparing(*device_);
    std::unique_ptr<PictureTracer> tracer = std::move(picture_tracer_);
    if (tracer == nullptr) tracer = std::make_unique<PictureTracer>(*device_, lattice_.origin_m);
    absl::Status status =
        tracer->Advance(scene_.source(), scene_.view(), job, budget_ms, stats_.rays);
    if (status.ok()) picture_tracer_ = std::move(tracer);
    last_picture_s_ = Seconds();
    return status;
  }

  void Submit(std::span<const SubmittedSample> samples) override {
    for (const SubmittedSample& sample : samples) {
      const float cosine = dot(sample.normal, sample.direction);
      if (!(cosine > 0) || queued_samples_.size() == kMostQueuedSamples) continue;
      queued_samples_.push_back(
          {vec3(sample.position_m - lattice_.origin_m), sample.normal, sample.footprint_m,
           kPi * clamp(sample.radiance_nits, 0.0f, 1e9f),
           std::min(cosine / (kPi * sample.density_per_sr), kMostSampleWeight)});
    }
  }

  void Relight() override {
    failure_ = checker_.Reserve();
    if (!failure_.ok()) return;
    checker_.OutdateAll();
    StartOver();
  }

  absl::Status Restore(std::span<const KeyedCell> cells) override {
    // With the seed that made the saved light, its own paths would be traced again and pass for
    // new ones. A sum does not depend on the cells' order.
    for (const auto& [key, cell] : cells) options_.seed += Hash(cell.light.x, cell.light.y);
    absl::Status status = RestoreSome(cells, false);
    return status.ok() ? RestoreSome(cells, true) : status;
  }

 private:
  // Either the tints, or all the others.
  absl::Status RestoreSome(std::span<const KeyedCell> cells, bool tints) {
    const Stream<KeyedCell> changes = queues_.changes();
    Buffer<KeyedCell> batch;
    for (size_t next = 0; next < cells.size();) {
      std::vector<KeyedCell> chosen;
      for (; next < cells.size() && chosen.size() < changes.items.size; ++next) {
        if (IsTintKey(cells[next].key) == tints) chosen.push_back(cells[next]);
      }
      batch.Assign(*device_, chosen);
      queues_.Clear();
      device_->Run(RestoreCells{batch.view(), settings_.settled_variance, interests_.sweep(),
                                cache_.cells(), cache_.light(), changes});
      Collect();
      if (absl::Status status = device_->Finish(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  [[nodiscard]] bool is_stepped() const { return options_.paths_per_tick > 0; }

  [[nodiscard]] double Seconds() const {
    return is_stepped() ? static_cast<double>(calls_) * kSteppedTickS
                        : MillisecondsSince(created_) / 1000;
  }

  [[nodiscard]] bool HasWork() const {
    return has_awake_cells_ || interests_.has_work() || !checker_.is_done() ||
           !queued_samples_.empty() || probes_.has_work();
  }

  // Cells have forgotten all their paths.
  void StartOver() {
    planner_.ExpectLongPaths();
    probes_.NoteRestart();
    is_calm_ = false;
    has_awake_cells_ = true;
    ++restarts_;
  }

  void Follow(uint64_t revision, const std::optional<SceneChange>& change) {
    checker_.NoteEdit(revision, change, Seconds());
    if (!change) return;
    if (change->is_new_scene) StartOver();
    probes_.NoteEdit(revision, Seconds());
    if (change->is_new_scene || !change->resting.empty()) NoteRestingGeometry();
    if (change->has_moved) interests_.NoteMotion();
    queued_samples_.clear();
  }

  void LetMoversRest() {
    const std::optional<SceneChange> change = scene_.Rest(Seconds());
    if (!change) return;
    if (change->is_new_scene) return Follow(checker_.revision(), change);
    checker_.NoteRestingChange(change->resting);
    NoteRestingGeometry();
  }

  void NoteRestingGeometry() {
    interests_.NoteNewGeometry();
    probes_.NoteNewGeometry();
  }

  // Returns the milliseconds that it took.
  double CheckEdits(double budget_ms) {
    if (checker_.is_done()) return 0;
    const Clock::time_point start = Clock::now();
    const double rays = is_stepped() ? planner_.RaysForPaths(options_.paths_per_tick)
                                     : planner_.RaysForTime(budget_ms);
    const auto [counters, has_moved] = checker_.Advance({rays, has_awake_cells_ && is_busy_},
                                                        interests_.sweep(), Seeded(stats_.ticks));
    stats_.rays += counters.rays;
    restarts_ += counters.forgotten;
    is_calm_ &= counters.forgotten == 0;
    has_awake_cells_ |= counters.forgotten + counters.differing > 0;
    if (counters.unlit > kUnlitShareForLongPaths * counters.cells) planner_.ExpectLongPaths();
    if (has_moved && counters.changed > 0) interests_.NoteNewGeometry();
    return MillisecondsSince(start);
  }

  // Returns the milliseconds that it took.
  absl::StatusOr<double> KeepProbes(double budget_ms) {
    const double share = is_calm_ ? kProbeShareWhenCalm : kProbeShare;
    probe_debt_ms_ = is_stepped() ? 0 : std::max(probe_debt_ms_ - share * budget_ms, 0.0);
    if (!probes_.has_work() || probe_debt_ms_ > share * budget_ms) return 0;
    const Clock::time_point start = Clock::now();
    const absl::Status status =
        probes_.Advance({scene_.view(), scene_.resting_view(), checker_.checked_revision(),
                         is_calm_, settings_.trace, Seconds(), is_stepped() ? 0 : share * budget_ms,
                         options_.paths_per_tick});
    if (!status.ok()) return status;
    const double spent_ms = MillisecondsSince(start);
    probe_debt_ms_ += spent_ms;
    return spent_ms;
  }

  TickWork BeginTick(double budget_ms) {
    const TickPlan plan =
        is_stepped() ? planner_.ForPaths(options_.paths_per_tick) : planner_.ForTime(budget_ms);
    UploadSamples(static_cast<size_t>(plan.discovery_rays) + 1);
    TickWork work{plan,
                  interests_.Advance(plan.discovery_rays, is_busy_, checker_.checked_revision()),
                  queues_.surveys(),
                  queues_.jobs(),
                  Seeded(stats_.ticks),
                  budget_ms};
    work.surveys.items.size = plan.most_surveys;
    work.jobs.items.size = plan.most_jobs;
    queues_.Clear();
    return work;
  }

  // Cells keep the low bits of a revision.
  [[nodiscard]] uint32_t CheckedRevisionBits() const {
    return static_cast<uint32_t>(checker_.checked_revision());
  }

  void FindWantedCells(const TickWork& work) {
    const SweepPiece& piece = work.piece;
    CellMarker marker{cache_.cells(), queues_.requests(),  piece.sweep,
                      piece.marks,    cache_.light().past, CheckedRevisionBits()};
    if (piece.is_shared) marker.requests_of_tier = queues_.counters()->requests_of_tier;
    const uint32_t seed = Seeded(piece.seed);
    uint64_t* rays = &queues_.counters()->discovery_rays;
    device_->Run(LookAround{scene_.view(), piece.viewer_rays, seed, marker, piece.findings, rays});
    device_->Run(VisitSpots{scene_.view(), piece.spot_visits, seed, marker, piece.findings, rays});
    marker.marks = true;
    marker.requests_of_tier = nullptr;  // Samples come last, and may have what is left.
    device_->Run(WantSampledCells{samples_.view(), marker});
  }

  void AdmitNewCells(const TickWork& work) {
    const Stream<Request> requests = queues_.requests();
    const EvictionRequests full = queues_.eviction_requests();
    device_->Run(InsertRequests{work.piece.sweep, requests, full, cache_.cells(), cache_.light()});
    device_->Run(Evict{work.piece.sweep, work.piece.is_shared, requests.items.data, full,
                       cache_.cells(), cache_.light(), queues_.changes(),
                       &queues_.counters()->evictions, &queues_.counters()->is_overfull});
    queues_.ClearRequests();
  }

  void ShareOutWork(const TickWork& work) {
    TickCounters* counters = queues_.counters();
    const CellTable cells = cache_.cells();
    device_->Run(WeighCells{settings_, work.piece.sweep, work.seed, CheckedRevisionBits(),
                            work.plan.reads_to_survey, cells, queues_.weights(), &counters->totals,
                            &counters->awake, &counters->survey, cache_.light(), queues_.changes(),
                            &counters->detail_changed});
    device_->Run(QueueSurveys{work.plan.fewest_surveys, cells, work.surveys, &counters->survey});
    device_->Run(AllocatePaths{queues_.weights(), &counters->totals, &counters->awake,
                               probes_.waits_for_cells(), work.plan.offered_jobs, work.seed,
                               cache_.light().counts, cells.state, cache_.guides(), work.jobs});
    if (scene_.has_movers()) {
      device_->Run(FindMovers{checker_.TracedView(), queues_.weights(), work.seed, cells,
                              cache_.surfaces(), &counters->discovery_rays});
    }
  }

  void SurveyAndTrace(const TickWork& work) {
    TickCounters* counters = queues_.counters();
    const CellTable cells = cache_.cells();
    const CellLight light = cache_.light();
    SceneView scene = checker_.TracedView();
    scene.foci = foci_.view();
    device_->RunTogether(
        SurveyCells{scene_.resting_view(), cells.grid, work.surveys, &counters->survey_rays},
        TraceCells{scene, work.jobs, cache_.surfaces().points, light.past, settings_.plain,
                   work.piece.sweep, Seeded(restarts_), cells, cache_.guides(), light.fresh,
                   light.at_points, queues_.requests(), foci_.glints(), &counters->path_rays});
    device_->Run(ApplySurveys{settings_, work.surveys, cells, cache_.surfaces(), light,
                              queues_.changes(), &counters->survey});
    device_->Run(FitGuides{cache_.guides()});
  }

  void ResolveLight(const TickWork& work) {
    const CellTable cells = cache_.cells();
    const CellLight light = cache_.light();
    device_->Run(
        DepositSamples{samples_.view(), light.published, work.seed, cells, light.submitted});
    device_->Run(SmoothRows{cells, cache_.surfaces().middle, light.history, light.fresh,
                            light.counts, settings_.plain, light.row});
    device_->Run(Resolve{settings_, cache_.surfaces(), foci_.paths_to_find_light(), cells, light,
                         queues_.changes()});
    device_->Run(FlagDetail{settings_, work.piece.sweep, cache_.surfaces(), light, cells,
                            &queues_.counters()->detail_changed});
  }

  void FindRareLight(const TickWork& work) {
    foci_.Advance(checker_.TracedView(), checker_.checked_revision(), work.plan.rays, work.seed);
  }

  TickCounters Collect() {
    stats_.cells = cache_.CountCells();
    return queues_.Collect(changes_);
  }

  // Counts from a start that each seed has to itself.
  [[nodiscard]] uint32_t Seeded(uint64_t count) const {
    return static_cast<uint32_t>(count) + options_.seed * 0x9e3779b9u;
  }

  void UploadSamples(size_t most) {
    if (!queued_samples_.empty()) {
      cache_.AllowSubmittedSamples();
      // Samples only help. A device with no room for them goes on without.
      if (absl::IsResourceExhausted(device_->Finish())) queued_samples_.clear();
    }
    const size_t count = std::min(most, queued_samples_.size());
    samples_.Assign(*device_, std::span(queued_samples_).last(count));
    queued_samples_.resize(queued_samples_.size() - count);
  }

  TickResult EndTick(const TickWork& work, const TickCounters& done, double before_ms,
                     double spent_ms) {
    const TickPlan& plan = work.plan;
    planner_.Record(plan, done, work.budget_ms, spent_ms - before_ms);
    ++stats_.ticks;
    stats_.rays += done.rays();
    stats_.paths += uint64_t{std::min(done.jobs, plan.most_jobs)} * kPathsPerJob;
    stats_.evictions += done.evictions;
    stats_.awake_cells = done.awake.unsettled + done.awake.others;
    stats_.busy_ms += spent_ms;
    stats_.last_tick_ms = spent_ms;

    restarts_ += done.survey.forgotten + done.foci.restarted;
    const bool were_put_off = done.surveys == 0 && done.survey.wanted != 0;
    if (done.is_overfull != 0) interests_.NoteOverfullTable();
    if (done.surveys > plan.most_surveys || were_put_off) interests_.NoteBacklog();
    if (done.detail_changed != 0) interests_.NoteDetail();
    if (done.survey.paused > 0) interests_.NotePausedSurveys();
    bool is_calm = done.awake.unsettled + done.survey.paused + samples_.size() == 0;
    if (foci_.Collect(done, is_calm)) is_calm = false;
    is_busy_ = done.jobs > plan.most_jobs / 2;
    has_awake_cells_ =
        !is_calm || done.awake.others > 0 || done.changes > queues_.changes().items.size;
    lag_ = done.awake.lag;
    is_calm_ = is_calm;
    return Report(is_calm);
  }

  // `is_calm` says that no cell which is wanted is unsettled.
  TickResult Report(bool is_calm) {
    const uint64_t checked = checker_.checked_revision();
    lit_revision_ =
        std::max(lit_revision_, std::min(checked - lag_, interests_.ExploredRevision(checked)));
    const bool all_settled = is_calm && interests_.is_explored();
    const bool is_at_rest =
        checker_.is_done() && !checker_.is_in_stream() && lag_ == 0 && !scene_.has_movers();
    TickResult result{std::exchange(changes_, {}),
                      lit_revision_,
                      all_settled && is_at_rest,
                      is_at_rest && !HasWork(),
                      interests_.Progress(lit_revision_, all_settled),
                      checker_.keeps_changing_light()};
    probes_.Report(result);
    return result;
  }

  std::unique_ptr<ReserveDevice> device_;
  Lattice lattice_;
  WorldOptions options_;
  Settings settings_;
  DeviceScene scene_;
  DeviceCache cache_;
  WorkQueues queues_;
  FocusFinder foci_;
  EditChecker checker_;
  Interests interests_;
  TickPlanner planner_;
  ProbeKeeper probes_{*this, *device_, cache_, queues_};
  DirectMeter direct_meter_{*device_, lattice_.origin_m};
  std::unique_ptr<PictureTracer> picture_tracer_;
  double last_picture_s_ = 0;

  std::vector<SampleView> queued_samples_;
  Buffer<SampleView> samples_;
  Buffer<Ray> rays_;
  Buffer<SpotView> landings_;
  std::vector<KeyedCell> changes_;

  const Clock::time_point created_ = Clock::now();
  uint64_t calls_ = 0;     // Of Tick, with or without work.
  uint32_t restarts_ = 0;  // The times that some cells have begun to count their paths again.
  uint64_t lit_revision_ = 0;
  uint32_t lag_ = 0;  // These four are as the last tick left them.
  bool is_calm_ = false;
  bool is_busy_ = false;
  bool has_awake_cells_ = false;
  double probe_debt_ms_ = 0;  // What probes have taken beyond their share, and must wait for.
  WorldStats stats_;
  absl::Status failure_;  // Of Relight, for the next tick to report.
};

}  // namespace

absl::StatusOr<std::string> FindCudaDevice() { return CudaDeviceName(); }

absl::StatusOr<std::unique_ptr<World>> World::Create(const Scene& scene,
                                                     const WorldOptions& options) {
  if (options.cells > kMostCells) {
    return absl::InvalidArgumentError(absl::StrCat("a table holds ", kMostCells, " cells at most"));
  }
  if (!(options.cell_size_m >= 1e-4f && options.cell_size_m <= 1e3f)) {
    return absl::InvalidArgumentError("the cell size must lie between 0.0001 and 1000 m");
  }
  absl::StatusOr<std::unique_ptr<Device>> device =
      options.backend == Backend::kCuda ? MakeCudaDevice() : MakeCpuDevice(options.cpu_threads);
  if (!device.ok()) return device.status();
  const size_t reserve_bytes = options.backend == Backend::kCuda ? kGpuReserveBytes : 0;
  return CreateWorldOn(*std::move(device), reserve_bytes, scene, options);
}

absl::StatusOr<std::unique_ptr<World>> CreateWorldOn(std::unique_ptr<Device> device,
                                                     size_t reserve_bytes, const Scene& scene,
                                                     const WorldOptions& options) {
  WorldOptions rounded = options;
  rounded.cells = RoundCells(options.cells);
  const Lattice lattice{options.origin_m.value_or(ChooseOrigin(scene, options.cell_size_m)),
                        options.cell_size_m};
  auto world = std::make_unique<TracedWorld>(
      std::make_unique<ReserveDevice>(std::move(device), reserve_bytes), lattice, rounded);
  if (absl::Status status = world->Start(scene); !status.ok()) return status;
  return world;
}

}  // namespace remora
