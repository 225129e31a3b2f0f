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

namespace remora {
namespace {

constexpr uint32_t kMostCells = 1 << 28;
constexpr size_t kMostQueuedSamples = 1 << 21;
constexpr uint32_t kSeedStride = 0x9e3779b9;
constexpr float kLagOfSlightEdits = 0.04f;

template <typename T>
void Limit(Stream<T>& stream, double items) {
  stream.items.size = static_cast<uint32_t>(std::min<double>(stream.items.size, items));
}

class TracedWorld final : public World {
 public:
  TracedWorld(std::unique_ptr<Device> device, const Lattice& lattice, const WorldOptions& options)
      : device_(std::move(device)),
        lattice_(lattice),
        options_(options),
        scene_(*device_, lattice.origin_m),
        cache_(*device_, options.cells, lattice.cell_size_m),
        interests_(*device_, lattice.origin_m),
        planner_(device_->speed()) {}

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
    const Frame frame = BeginTick(budget_ms);

    // Find the wanted cells.
    device_->Run(LookAround{}, frame);
    device_->Run(VisitSpots{}, frame);
    device_->Run(WantSampledCells{}, frame);
    // Make room for the new ones.
    device_->Run(InsertRequests{}, frame);
    device_->Run(Evict{}, frame);
    cache_.ClearRequests();
    // Share out the paths.
    device_->Run(PlaceBids{}, frame);
    device_->Run(QueueSurveys{}, frame);
    if (frame.surveys_first) device_->Run(SurveyCells{}, frame);
    device_->Run(AwardJobs{}, frame);
    // Gather light, and meanwhile survey the new cells.
    if (frame.surveys_first) {
      device_->Run(TraceCells{}, frame);
    } else {
      device_->RunTogether(SurveyCells{}, TraceCells{}, frame);
    }
    device_->Run(DepositSamples{}, frame);
    device_->Run(FitGuides{}, frame);
    // Say what changed.
    device_->Run(SmoothRows{}, frame);
    device_->Run(Resolve{}, frame);
    const Counters counters = cache_.Collect(changes_);

    if (absl::Status status = device_->Finish(); !status.ok()) return status;
    const std::chrono::duration<double, std::milli> spent =
        std::chrono::steady_clock::now() - start;
    return EndTick(frame, counters, budget_ms, spent.count());
  }

  absl::Status SetScene(const Scene& scene, uint64_t revision) override {
    const absl::StatusOr<std::optional<SceneChange>> change = scene_.Set(scene);
    if (!change.ok()) return change.status();
    revision_ = revision;
    if (!change->has_value()) return absl::OkStatus();

    Outdate(**change, 0);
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
    Frame frame = MakeFrame();
    frame.rays = rays_.view();
    frame.landings = landings_.data();
    device_->Run(CastRays{}, frame);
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
      queued_samples_.push_back({vec3(sample.position_m - lattice_.origin_m), sample.normal,
                                 sample.footprint_m, kPi * clamp(sample.radiance_nits, 0.0f, 1e9f),
                                 std::min(cosine / (kPi * sample.density_per_sr), 64.0f)});
    }
  }

  void Relight() override {
    device_->Run(OutdateCells{}, MakeFrame());
    interests_.NoteEdit();
  }

  absl::Status Restore(std::span<const KeyedCell> cells) override {
    Frame frame = MakeFrame();
    Buffer<KeyedCell> batch;
    for (; !cells.empty(); cells = cells.subspan(batch.size())) {
      batch.Assign(*device_, cells.first(std::min<size_t>(cells.size(), frame.changes.items.size)));
      frame.saved_cells = batch.view();
      cache_.ClearTickCounters();
      device_->Run(RestoreCells{}, frame);
      stats_.cells = cache_.Collect(changes_).records;
      if (absl::Status status = device_->Finish(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] Frame MakeFrame() const {
    Frame frame;
    scene_.Fill(frame);
    cache_.Fill(frame);
    frame.sweep = interests_.sweep();
    frame.tick = stats_.ticks + options_.seed * kSeedStride;
    frame.seed = edits_ + options_.seed * kSeedStride;
    frame.settled_variance = Square(options_.settled_error);
    frame.trace = options_.trace;
    frame.plain = options_.plain;
    return frame;
  }

  void Outdate(const SceneChange& change, float doubt) {
    moved_boxes_.Assign(*device_, change.moved);
    Frame frame = MakeFrame();
    frame.moved_boxes = moved_boxes_.view();
    frame.history_kept = change.similarity;
    frame.doubt = doubt;
    device_->Run(OutdateCells{}, frame);
    device_->Run(OutdateGuides{}, frame);
    if (change.similarity < 0.25f) planner_.ExpectLongPaths();
    holds_earlier_paths_ = change.similarity > 0.01f;
    has_moved_ |= !change.moved.empty();
    ++edits_;
  }

  Frame BeginTick(double budget_ms) {
    const TickPlanner::Allowance allowance = options_.paths_per_tick > 0
                                                 ? planner_.ForPaths(options_.paths_per_tick)
                                                 : planner_.ForTime(budget_ms);
    UploadSamples(static_cast<size_t>(allowance.discovery_rays) + 1);
    Frame frame = MakeFrame();
    frame.samples = samples_.view();
    // Around a node that moves before every tick, cells would otherwise never get a path.
    frame.surveys_first = std::exchange(has_moved_, false);
    interests_.Advance(allowance.discovery_rays, frame);
    Limit(frame.surveys, allowance.surveys);
    const double room = std::min(frame.jobs.items.size / allowance.most_jobs, 1.0);
    Limit(frame.jobs, allowance.most_jobs);
    frame.job_budget = static_cast<float>(allowance.offered_jobs * room);
    cache_.ClearTickCounters();
    return frame;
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

  TickResult EndTick(const Frame& frame, const Counters& counters, double budget_ms,
                     double spent_ms) {
    const TickCounters& tick = counters.tick;
    planner_.Record(budget_ms, spent_ms, frame, tick);
    ++stats_.ticks;
    stats_.rays += tick.rays;
    stats_.paths += uint64_t{std::min(tick.jobs, frame.jobs.items.size)} * kPathsPerJob;
    stats_.evictions += tick.evictions;
    stats_.cells = counters.records;
    stats_.awake_cells = tick.unsettled + tick.unchecked;
    stats_.busy_ms += spent_ms;
    stats_.last_tick_ms = spent_ms;

    if (tick.surveys > frame.surveys.items.size) interests_.NoteBacklog();
    if (tick.paused_surveys > 0) interests_.NotePausedSurveys();
    if (interests_.is_explored_since_edit() && tick.unlit == 0) lit_revision_ = revision_;
    bool settled = interests_.is_explored() && tick.unsettled + tick.paused_surveys == 0 &&
                   frame.samples.size == 0;
    if (settled && holds_earlier_paths_) {  // Slight edits have ended. Their lag must not stay.
      Outdate({}, kLagOfSlightEdits);
      settled = false;
    }
    is_idle_ = settled && tick.unchecked == 0 && tick.changes <= frame.changes.items.size;
    return {std::exchange(changes_, {}), lit_revision_, settled, is_idle_};
  }

  std::unique_ptr<Device> device_;
  Lattice lattice_;
  WorldOptions options_;
  DeviceScene scene_;
  DeviceCache cache_;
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
