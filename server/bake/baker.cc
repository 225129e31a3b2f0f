#include "server/bake/baker.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"
#include "server/bake/darkness.h"
#include "server/scene/exporter.h"

namespace remora {
namespace {

constexpr uint64_t kBakeClient = 1;
// With this many paths a site, a level can stand in for the finer ones.
constexpr uint64_t kPathsToBeUsable = 600;
// A bake's last level needs this many times as much to beat a parent that had all that time.
constexpr double kWorthGoingFiner = 6;
constexpr double kSitesWorthTiming = 1 << 15;

double MonotonicSeconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

absl::Status CheckSameEdits(const CacheReader& file, const SceneEditor& editor) {
  const absl::StatusOr<std::string> json = file.ReadAttachment(kEditsAttachment);
  if (!json.ok() && !absl::IsNotFound(json.status())) return json.status();
  SceneEditor saved(editor.loaded());
  if ((json.ok() && !saved.ApplyJson(*json).ok()) ||
      saved.NetEditsJson() != editor.NetEditsJson()) {
    return absl::FailedPreconditionError("it holds the light of this scene under other edits");
  }
  return absl::OkStatus();
}

}  // namespace

Baker::Baker(SceneEditor editor, BakeOptions options)
    : editor_(std::move(editor)),
      options_(std::move(options)),
      store_(options_.world.settled_error) {}

absl::Status Baker::Resume(const CacheReader& file) {
  if (absl::Status status = file.CheckScene(editor_.fingerprint()); !status.ok()) return status;
  if (absl::Status status = file.Verify(); !status.ok()) return status;
  if (absl::Status status = CheckSameEdits(file, editor_); !status.ok()) return status;
  const Lattice& lattice = file.info().lattice;
  if (lattice.cell_size_m != options_.world.cell_size_m) {
    return absl::FailedPreconditionError(
        absl::StrCat("it was baked with --cell-size ", lattice.cell_size_m));
  }
  options_.world.origin_m = lattice.origin_m;
  for (const RegionId region : file.regions()) {
    absl::StatusOr<std::vector<Brick>> bricks = file.ReadBricks(region);
    if (!bricks.ok()) return bricks.status();
    for (Brick& brick : *bricks) store_.AddSaved(std::move(brick));
  }
  options_.meshes |= file.ReadAttachment(kPreviewAttachment).ok();
  return absl::OkStatus();
}

absl::Status Baker::Run(const Observer& observer) {
  observer_ = &observer;
  start_s_ = MonotonicSeconds();
  progress_ = {};
  stopped_ = settled_ = false;

  // Packed first, so that a scene too large to include fails before the work and not after it.
  if (options_.meshes && !preview_) {
    const absl::StatusOr<v1::PackedScene> packed = SceneExporter(editor_).PackAll(editor_, 0);
    if (!packed.ok()) return packed.status();
    preview_ = packed->SerializeAsString();
  }
  if (absl::Status status = NewWorld(); !status.ok()) return status;
  const absl::StatusOr<BakePlan> plan =
      BakePlan::Make(editor_.scene(), *world_, options_.from_m, [&] { return GoOn(0); });
  const absl::Status status = plan.ok() ? BakeParts(*plan) : plan.status();
  world_.reset();
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

absl::Status Baker::NewWorld() {
  world_.reset();  // First, as a device may not have room for two.
  absl::StatusOr<std::unique_ptr<World>> world = World::Create(editor_.scene(), options_.world);
  if (!world.ok()) return world.status();
  world_ = *std::move(world);
  options_.world.origin_m = world_->lattice().origin_m;
  return absl::OkStatus();
}

// Noisy cells would hide their cleaner parents. So a level is begun only if the time looks enough
// to make it usable, and the last one that fits gets all that is left.
absl::Status Baker::BakeParts(const BakePlan& plan) {
  const std::vector<BakePlan::Part>& parts = plan.parts();
  progress_.parts = parts.size();
  work_done_.assign(parts.size(), 0);
  std::vector<size_t> open;
  double seconds_per_site = 0;
  size_t next = 0;
  for (; next < parts.size() && !stopped_; ++next) {
    const auto sites = static_cast<double>(parts[next].end - parts[next].begin);
    const size_t saved = store_.CountUsable(parts[next].bricks);
    if (static_cast<double>(saved) > sites / 4) {  // An earlier run has begun it.
      open.push_back(next);
      continue;
    }
    const auto [in_level, in_finer] = plan.SitesFrom(next);
    if (ElapsedSeconds() + 0.7 * seconds_per_site * in_level > LimitSeconds()) {
      if (absl::Status status = Refine(plan, open); !status.ok()) return status;
      if (stopped_) break;
    }
    const double begun_s = ElapsedSeconds();
    const double left_s = LimitSeconds() - begun_s;
    std::optional<double> until_s;
    if (options_.seconds > 0 && seconds_per_site > 0 &&
        (in_finer == 0 || seconds_per_site * (in_level + kWorthGoingFiner * in_finer) > left_s)) {
      until_s = begun_s + left_s * sites / in_level;
    }
    const absl::StatusOr<bool> settled = BakePart(plan, next, until_s);
    if (!settled.ok()) return settled.status();
    if (!*settled) open.push_back(next);
    // A small part's time is mostly that of starting it.
    if (!until_s)
      seconds_per_site = (ElapsedSeconds() - begun_s) / std::max(sites, kSitesWorthTiming);
  }
  absl::Status status = Refine(plan, open);
  settled_ = next == parts.size() && open.empty();
  return status;
}

// Each part gets its share of the time that is left. What the quick ones don't use goes to those
// after them, and then to another round.
absl::Status Baker::Refine(const BakePlan& plan, std::vector<size_t>& open) {
  while (!open.empty() && !stopped_) {
    double shares_left = 0;
    for (const size_t index : open) shares_left += plan.parts()[index].share;
    for (const size_t index : std::vector(open)) {
      if (stopped_) break;
      const double share = std::min(plan.parts()[index].share / shares_left, 1.0);
      const double now_s = ElapsedSeconds();
      const absl::StatusOr<bool> settled =
          BakePart(plan, index, now_s + (LimitSeconds() - now_s) * share);
      if (!settled.ok()) return settled.status();
      if (*settled) std::erase(open, index);
      shares_left -= plan.parts()[index].share;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Baker::BakePart(const BakePlan& plan, size_t index,
                                     std::optional<double> until_s) {
  const BakePlan::Part& part = plan.parts()[index];
  progress_.part = index + 1;

  // Saved cells only take free slots, so every part needs an empty table.
  absl::Status status = world_->stats().ticks > 0 ? NewWorld() : absl::OkStatus();
  if (status.ok())
    status = world_->Restore(store_.BeginPart(part.bricks, world_->stats().capacity / 8));
  if (!status.ok()) return status;
  world_->SetInterest(kBakeClient, plan.InterestOf(part));
  for (;;) {
    const absl::StatusOr<TickResult> tick = world_->Tick(options_.tick_ms);
    if (!tick.ok()) return tick.status();
    store_.Apply(tick->changes);
    const size_t sites = part.end - part.begin;
    work_done_[index] = part.share * (tick->settled ? 1 : store_.PartProgress(sites));
    const bool go_on = GoOn(std::reduce(work_done_.begin(), work_done_.end()));
    const bool is_enough =
        until_s ? ElapsedSeconds() >= *until_s : world_->stats().paths >= kPathsToBeUsable * sites;
    if (tick->settled || !go_on || is_enough) {
      return tick->settled;
    }
  }
}

double Baker::ElapsedSeconds() const { return MonotonicSeconds() - start_s_; }

double Baker::LimitSeconds() const {
  return options_.seconds > 0 ? options_.seconds : std::numeric_limits<double>::max();
}

bool Baker::GoOn(double work_done) {
  const double elapsed_s = ElapsedSeconds();
  const bool timed = options_.seconds > 0;
  const double fraction = timed ? elapsed_s / options_.seconds : work_done;
  progress_.fraction = std::clamp(fraction, progress_.fraction, 1.0);
  if (timed || progress_.fraction > 0) {
    progress_.seconds_left = timed ? std::max(options_.seconds - elapsed_s, 0.0)
                                   : elapsed_s * (1 - progress_.fraction) / progress_.fraction;
  }
  stopped_ = stopped_ || !(*observer_)(progress_) || (timed && elapsed_s >= options_.seconds);
  return !stopped_;
}

absl::StatusOr<CacheWriter> Baker::ToFile() {
  const BakedBricks* bricks = &store_.Bricks();
  if (bricks->empty()) {
    return absl::FailedPreconditionError(
        "the bake ended before it had lit a cell; give it more time");
  }
  BakedBricks brighter;
  if (options_.darker_than_lux > 0) {
    brighter = WithoutDarkCells(*bricks, options_.darker_than_lux);
    bricks = &brighter;
  }
  std::vector<const Brick*> list;
  for (const auto& [id, brick] : *bricks) list.push_back(&brick);

  const Lattice lattice{*options_.world.origin_m, options_.world.cell_size_m};
  CacheWriter file({lattice, editor_.fingerprint(), options_.scene_name});
  file.AddBricks(list);
  file.SetAttachment(kEditsAttachment, editor_.NetEditsJson());
  if (preview_) file.SetAttachment(kPreviewAttachment, *preview_);
  return file;
}

}  // namespace remora
