#include "server/world/world.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/world/device_cache.h"
#include "server/world/device_scene.h"
#include "server/world/interests.h"
#include "server/world/tick_planner.h"
#include "server/world/work_queues.h"

namespace remora {
namespace {

constexpr uint32_t kMostCells = 1 << 28;
// Samples past this many are dropped. Fewer lose those of a burst; more hold 44 bytes each.
constexpr size_t kMostQueuedSamples = 1 << 21;
// The most that one submitted sample weighs, against one drawn by the cosine. Smaller biases a
// client that aims its rays; larger lets one unlikely sample speak for a cell.
constexpr float kMostSampleWeight = 64;

// The relative error that a run of slight edits is taken to leave behind. Smaller, their lag stays
// in the settled light; larger, the light is noisy once they end.
constexpr float kLagOfSlightEdits = 0.04f;
// After an edit that keeps less than this share of the past, paths are planned as long ones.
// Smaller, the next tick overruns; larger, it does too little.
constexpr float kSimilarityForShortPaths = 0.25f;
// An edit that keeps more than this share counts as slight. Smaller relights for nothing when edits
// end; larger lets their lag stay.
constexpr float kSimilarityOfSlightEdits = 0.01f;

// What the stages of one tick are given.
struct TickWork {
  TickPlan plan;
  SweepPiece piece;
  Stream<SurveyTask> surveys;  // Cut to the plan, like the jobs.
  Stream<Job> jobs;
  uint32_t seed;
  // Around a node that moves before every tick, cells would never get a path if they had to wait
  // for the tick after their survey.
  bool surveys_first;
};

class TracedWorld final : public World {
 public:
  TracedWorld(std::unique_ptr<Device> device, const Lattice& lattice, const WorldOptions& options)
      : device_(std::move(device)),
        lattice_(lattice),
        options_(options),
        settings_{Square(options.settled_error), options.trace, options.plain},
        scene_(*device_, lattice.origin_m),
        cache_(*device_, options.cells, lattice.cell_size_m),
        queues_(*device_, options.cells),
        interests_(*device_, lattice.origin_m),
        planner_(device_->speed(), queues_) {}

  absl::Status Start(const Scene& scene) {
    if (absl::Status status = device_->Finish(); !status.ok()) return status;
    return scene_.Set(scene).status();
  }

  [[nodiscard]] const Lattice& lattice() const override { return lattice_; }

  [[nodiscard]] WorldStats stats() const override {
    WorldStats stats = stats_;
    stats.capacity = options_.cells;
    stats.device_bytes = device_->allocated_bytes();
    return stats;
  }

  absl::StatusOr<TickResult> Tick(double budget_ms) override {
    if (is_idle_ && interests_.is_explored() && queued_samples_.empty()) {
      return TickResult{std::exchange(changes_, {}), revision_, true, true};
    }
    const auto start = std::chrono::steady_clock::now();
    const TickWork work = BeginTick(budget_ms);

    FindWantedCells(work);
    AdmitNewCells(work);
    ShareOutWork(work);
    SurveyAndTrace(work);
    ResolveLight(work);

    const TickCounters done = Collect();
    if (absl::Status status = device_->Finish(); !status.ok()) return status;
    const std::chrono::duration<double, std::milli> spent =
        std::chrono::steady_clock::now() - start;
    return EndTick(work.plan, done, budget_ms, spent.count());
  }

  absl::Status SetScene(const Scene& scene, uint64_t revision) override {
    const absl::StatusOr<std::optional<SceneChange>> change = scene_.Set(scene);
    if (!change.ok()) return change.status();
    revision_ = revision;
    if (!change->has_value()) return absl::OkStatus();

    // Movers report no boxes.
    const Aabb everywhere{vec3(-kFar), vec3(kFar)};
    const bool has_moved = (*change)->has_moved;
    Outdate(std::span(&everywhere, has_moved ? 1 : 0), 0, 0);
    interests_.NoteEdit();
    queued_samples_.clear();
    return device_->Finish();
  }

  void SetInterest(uint64_t client, Interest interest) override {
    interests_.Set(client, std::move(interest));
  }

  absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) override {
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
    device_->Run(
        OutdateCells{{}, 0, 0, settings_.settled_variance, cache_.cells(), cache_.light()});
    interests_.NoteEdit();
  }

  absl::Status Restore(std::span<const KeyedCell> cells) override {
    // With the seed that made the saved light, its own paths would be traced again and pass for
    // new ones. A sum does not depend on the cells' order.
    for (const auto& [key, cell] : cells) options_.seed += Hash(cell.light.x, cell.light.y);
    const Stream<KeyedCell> changes = queues_.changes();
    Buffer<KeyedCell> batch;
    for (; !cells.empty(); cells = cells.subspan(batch.size())) {
      batch.Assign(*device_, cells.first(std::min<size_t>(cells.size(), changes.items.size)));
      queues_.Clear();
      device_->Run(RestoreCells{batch.view(), settings_.settled_variance, interests_.sweep(),
                                cache_.cells(), cache_.light(), changes});
      Collect();
      if (absl::Status status = device_->Finish(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

 private:
  TickWork BeginTick(double budget_ms) {
    const TickPlan plan = options_.paths_per_tick > 0 ? planner_.ForPaths(options_.paths_per_tick)
                                                      : planner_.ForTime(budget_ms);
    UploadSamples(static_cast<size_t>(plan.discovery_rays) + 1);
    TickWork work{plan,
                  interests_.Advance(plan.discovery_rays),
                  queues_.surveys(),
                  queues_.jobs(),
                  Seeded(stats_.ticks),
                  std::exchange(has_moved_, false)};
    work.surveys.items.size = plan.most_surveys;
    work.jobs.items.size = plan.most_jobs;
    queues_.Clear();
    return work;
  }

  void FindWantedCells(const TickWork& work) {
    const CellMarker marker{cache_.cells(), queues_.requests(), work.piece.sweep};
    uint64_t* rays = &queues_.counters()->discovery_rays;
    device_->Run(LookAround{scene_.view(), work.piece.viewer_rays, work.seed, marker, rays});
    device_->Run(VisitSpots{scene_.view(), work.piece.spot_visits, work.seed, marker, rays});
    device_->Run(WantSampledCells{samples_.view(), marker});
  }

  void AdmitNewCells(const TickWork& work) {
    const Stream<Request> requests = queues_.requests();
    const EvictionRequests full = queues_.eviction_requests();
    device_->Run(InsertRequests{work.piece.sweep, requests, full, cache_.cells(), cache_.light()});
    device_->Run(Evict{work.piece.sweep, requests.items.data, full, cache_.cells(), cache_.light(),
                       queues_.changes(), &queues_.counters()->evictions});
    queues_.ClearRequests();
  }

  void ShareOutWork(const TickWork& work) {
    TickCounters* counters = queues_.counters();
    device_->Run(WeighCells{settings_, work.piece.sweep, work.seed, work.surveys_first,
                            cache_.cells(), queues_.weights(), &counters->totals, &counters->awake,
                            &counters->survey});
    device_->Run(QueueSurveys{cache_.cells(), work.surveys, &counters->survey});
  }

  void SurveyAndTrace(const TickWork& work) {
    TickCounters* counters = queues_.counters();
    const CellTable cells = cache_.cells();
    const CellLight light = cache_.light();
    const SurveyCells survey{scene_.view(), cells.grid, work.surveys_first, work.surveys,
                             &counters->survey_rays};
    const ApplySurveys apply{work.surveys,     cells, cache_.surfaces(), light, queues_.changes(),
                             &counters->survey};
    const AllocatePaths allocate{queues_.weights(), &counters->totals, work.plan.offered_jobs,
                                 work.seed,         cells.state,       cache_.guides(),
                                 work.jobs};
    const TraceCells trace{scene_.view(),   work.jobs,          cache_.surfaces().points,
                           settings_.plain, work.piece.sweep,   Seeded(edits_),
                           cells,           cache_.guides(),    light.fresh,
                           light.at_points, queues_.requests(), &counters->path_rays};
    if (work.surveys_first) {
      device_->Run(survey);
      device_->Run(apply);
      device_->Run(allocate);
      device_->Run(trace);
    } else {
      device_->Run(allocate);
      device_->RunTogether(survey, trace);
      device_->Run(apply);
    }
    device_->Run(FitGuides{cache_.guides()});
  }

  void ResolveLight(const TickWork& work) {
    const CellTable cells = cache_.cells();
    const CellLight light = cache_.light();
    device_->Run(
        DepositSamples{samples_.view(), light.published, work.seed, cells, light.submitted});
    device_->Run(SmoothRows{cells, cache_.surfaces().middle, light.history, light.fresh,
                            settings_.plain, light.row});
    device_->Run(Resolve{settings_, cache_.surfaces(), cells, light, queues_.changes()});
  }

  TickCounters Collect() {
    stats_.cells = cache_.CountCells();
    return queues_.Collect(changes_);
  }

  // Counts from a start that each seed has to itself.
  [[nodiscard]] uint32_t Seeded(uint64_t count) const {
    return static_cast<uint32_t>(count) + options_.seed * 0x9e3779b9u;
  }

  void Outdate(std::span<const Aabb> moved, float similarity, float added_error) {
    moved_boxes_.Assign(*device_, moved);
    device_->Run(OutdateCells{moved_boxes_.view(), similarity, added_error,
                              settings_.settled_variance, cache_.cells(), cache_.light()});
    device_->Run(OutdateGuides{similarity, cache_.guides()});
    if (similarity < kSimilarityForShortPaths) planner_.ExpectLongPaths();
    holds_earlier_paths_ = similarity > kSimilarityOfSlightEdits;
    has_moved_ |= !moved.empty();
    ++edits_;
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

  TickResult EndTick(const TickPlan& plan, const TickCounters& done, double budget_ms,
                     double spent_ms) {
    planner_.Record(plan, done, budget_ms, spent_ms);
    ++stats_.ticks;
    stats_.rays += done.rays();
    stats_.paths += uint64_t{std::min(done.jobs, plan.most_jobs)} * kPathsPerJob;
    stats_.evictions += done.evictions;
    stats_.awake_cells = done.awake.unsettled + done.awake.unchecked;
    stats_.busy_ms += spent_ms;
    stats_.last_tick_ms = spent_ms;

    if (done.surveys > plan.most_surveys) interests_.NoteBacklog();
    if (done.survey.paused > 0) interests_.NotePausedSurveys();
    if (interests_.is_explored_since_edit() && done.awake.unlit == 0) lit_revision_ = revision_;
    bool settled = interests_.is_explored() && done.awake.unsettled + done.survey.paused == 0 &&
                   samples_.size() == 0;
    if (settled && holds_earlier_paths_) {  // Slight edits have ended. Their lag must not stay.
      Outdate({}, 0, kLagOfSlightEdits);
      settled = false;
    }
    is_idle_ = settled && done.awake.unchecked == 0 && done.changes <= queues_.changes().items.size;
    return {std::exchange(changes_, {}), lit_revision_, settled, is_idle_};
  }

  std::unique_ptr<Device> device_;
  Lattice lattice_;
  WorldOptions options_;
  Settings settings_;
  DeviceScene scene_;
  DeviceCache cache_;
  WorkQueues queues_;
  Interests interests_;
  TickPlanner planner_;

  std::vector<SampleView> queued_samples_;
  Buffer<SampleView> samples_;
  Buffer<Aabb> moved_boxes_;
  Buffer<Ray> rays_;
  Buffer<SpotView> landings_;
  std::vector<KeyedCell> changes_;

  uint64_t revision_ = 0;
  uint64_t lit_revision_ = 0;
  uint32_t edits_ = 0;
  bool has_moved_ = false;
  bool holds_earlier_paths_ = false;
  bool is_idle_ = true;
  WorldStats stats_;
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

  WorldOptions rounded = options;
  rounded.cells = std::bit_ceil(std::max(options.cells, 1024u));
  const Lattice lattice{options.origin_m.value_or(ChooseOrigin(scene, options.cell_size_m)),
                        options.cell_size_m};
  auto world = std::make_unique<TracedWorld>(*std::move(device), lattice, rounded);
  if (absl::Status status = world->Start(scene); !status.ok()) return status;
  return world;
}

}  // namespace remora
