#include "server/bake/baker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/files/probe_pages.h"
#include "remora/v1/scene.pb.h"
#include "server/bake/darkness.h"
#include "server/scene/exporter.h"
#include "server/scene/saved_edits.h"

namespace remora {
namespace {

constexpr uint64_t kBakeClient = 1;
// With this many paths a site, a level is usable: it can stand in for the finer ones. With fewer,
// its noise shows through them; with more, a short bake stays coarse.
constexpr double kPathsToBeUsable = 600;
// A timed bake goes on to the finest level only if it can give it this many paths a site. With
// fewer, noisy cells hide cleaner parents; with more, time goes to cells too coarse to gain by it.
constexpr double kPathsWorthFinestLevel = 12000;
// A level is begun only if the time left would make this share of it usable. With less, its later
// parts are little but noise; with more, a slow first part stops the rest.
constexpr double kLeastShareOfLevel = 0.7;
// A part counts as begun by an earlier run if the file has usable cells for this share of its
// sites. Smaller leaves holes until the last round; larger repeats parts with many hidden sites.
constexpr double kBegunShare = 0.25;
// The share of the table for saved coarse cells, for a part's paths to end in. Smaller has those
// traced again; larger crowds out the part's own.
constexpr double kCoarseTableShare = 1.0 / 8;
// The share of a timed bake that is kept for reflections. Smaller leaves them coarse; larger
// leaves the cells noisy, and with them the reflections too.
constexpr double kReflectionShare = 0.1;

// In units of kPathsToBeUsable. A level is worth its noise once that is less than the error of its
// parent's size. That error doubles with each level, and noise doubles with a quarter of the paths.
double PathsWorthBaking(int level) {
  const double paths = std::ldexp(kPathsWorthFinestLevel, -2 * level);
  return std::max(paths / kPathsToBeUsable, kLeastShareOfLevel);
}

absl::Status CheckSameEdits(const CacheReader& file, const SceneEditor& editor) {
  const absl::StatusOr<SceneEditor> saved = WithAttachedEdits(editor, file);
  if (absl::IsDataLoss(saved.status())) return saved.status();
  if (!saved.ok() || saved->NetEditsJson() != editor.NetEditsJson()) {
    return absl::FailedPreconditionError("it holds the light of this scene under other edits");
  }
  if (!HasSameGlass(editor, file)) {
    return absl::FailedPreconditionError("its light came through glass of another tint or metal");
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
  const absl::StatusOr<std::vector<ProbePtr>> probes = ReadAllProbes(file);
  if (!probes.ok()) return probes.status();
  for (const ProbePtr& probe : *probes) probes_.Add(probe);
  options_.meshes |= file.ReadAttachment(kPreviewAttachment).ok();
  return absl::OkStatus();
}

absl::Status Baker::Run(const Observer& observer) {
  observer_ = &observer;
  start_s_ = options_.clock_s();
  progress_ = {};
  pace_ = {};
  interrupted_ = stopped_ = settled_ = false;
  time_share_ = options_.reflections ? 1 - kReflectionShare : 1;

  // Packed first, so that a scene too large to include fails before the work and not after it.
  if (options_.meshes && !preview_) {
    const absl::StatusOr<v1::PackedScene> packed = SceneExporter(editor_).PackAll(editor_, 0);
    if (!packed.ok()) return packed.status();
    preview_ = packed->SerializeAsString();
  }
  if (absl::Status status = NewWorld(); !status.ok()) return status;
  const absl::StatusOr<BakePlan> plan =
      BakePlan::Make(editor_.scene(), *world_, options_.from_m, [&] { return GoOn(0); });
  absl::Status status = plan.ok() ? BakeParts(*plan) : plan.status();
  if (status.ok() && options_.reflections && !interrupted_) status = BakeReflections(*plan);
  world_.reset();
  hidden_.reset();
  put_off_.clear();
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
// to make it usable, and the last one that fits gets all that is left. Hidden sites come last.
absl::Status Baker::BakeParts(const BakePlan& plan) {
  if (options_.seconds > 0) {
    auto hidden = HiddenSpots::Create(editor_.scene(), world_->lattice());
    if (!hidden.ok()) return hidden.status();
    hidden_ = *std::move(hidden);
  }
  const std::vector<BakePlan::Part>& parts = plan.parts();
  progress_.parts = parts.size();
  work_done_.assign(parts.size(), 0);
  std::vector<size_t> open;
  size_t next = 0;
  for (; next < parts.size() && !stopped_; ++next) {
    const auto sites = static_cast<double>(parts[next].end - parts[next].begin);
    const size_t saved = store_.CountUsable(parts[next].bricks);
    if (static_cast<double>(saved) > kBegunShare * sites) {  // An earlier run has begun it.
      open.push_back(next);
      continue;
    }
    const double needed_s = pace_.SecondsFor(plan.WorkFrom(next).in_level, kLeastShareOfLevel);
    if (ElapsedSeconds() + needed_s > LimitSeconds()) {
      if (absl::Status status = Refine(plan, open); !status.ok()) return status;
      if (stopped_) break;
    }
    const absl::StatusOr<bool> settled = BakeNewPart(plan, next);
    if (!settled.ok()) return settled.status();
    if (!*settled) open.push_back(next);
  }
  if (absl::Status status = Refine(plan, open); !status.ok()) return status;
  hidden_.reset();
  open.insert(open.end(), put_off_.begin(), put_off_.end());
  absl::Status status = Refine(plan, open);
  settled_ = next == parts.size() && open.empty();
  return status;
}

absl::Status Baker::BakeReflections(const BakePlan& plan) {
  time_share_ = 1;
  stopped_ = false;
  const bool cells_settled = std::exchange(settled_, false);
  // The cells are as good as they will get, so each probe is traced once.
  const bool traced = std::exchange(options_.world.trace, false);
  absl::Status status = NewWorld();
  options_.world.trace = traced;
  if (!status.ok()) return status;
  // The observer may ask for the bricks again, but only after they have been read.
  const absl::StatusOr<bool> done = probes_.Bake(plan, store_.Bricks(), *world_, options_.tick_ms,
                                                 [&] { return GoOn(WorkDone()); });
  settled_ = cells_settled && done.value_or(false);
  return done.status();
}

// Whether a finer level fits is judged by this part's own pace, once it is usable. The coarser
// parts before it are so small that their time says little.
absl::StatusOr<bool> Baker::BakeNewPart(const BakePlan& plan, size_t index) {
  const auto [level, in_level, in_finer] = plan.WorkFrom(index);
  const auto sites = static_cast<double>(plan.parts()[index].end - plan.parts()[index].begin);
  const double begun_s = ElapsedSeconds();
  const double until_s = begun_s + (LimitSeconds() - begun_s) * (sites / in_level.sites);
  const absl::StatusOr<size_t> asked = StartPart(plan, index);
  if (!asked.ok()) return asked.status();
  const double started_s = ElapsedSeconds();
  absl::StatusOr<bool> settled =
      TickPart(plan, index, until_s, kPathsToBeUsable * static_cast<double>(*asked));
  if (!settled.ok()) return settled;

  const double paths = std::max(static_cast<double>(world_->stats().paths), 1.0);
  // Per site of the plan, hidden or not, as that is all that is known of the finer levels.
  const double done = *settled ? 1 : paths / (kPathsToBeUsable * sites);
  pace_ = {started_s - begun_s, (ElapsedSeconds() - started_s) / (done * sites)};
  const double finer_s = pace_.SecondsFor({in_level.sites - sites, in_level.parts - 1}, 1) +
                         pace_.SecondsFor(in_finer, PathsWorthBaking(level - 1));
  const bool is_last_level = in_finer.parts == 0 || ElapsedSeconds() + finer_s > LimitSeconds();
  const bool goes_on = options_.seconds > 0 && is_last_level && ElapsedSeconds() < until_s;
  return goes_on && !*settled ? TickPart(plan, index, until_s, INFINITY) : settled;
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
      if (absl::Status status = StartPart(plan, index).status(); !status.ok()) return status;
      const absl::StatusOr<bool> settled =
          TickPart(plan, index, now_s + (LimitSeconds() - now_s) * share, INFINITY);
      if (!settled.ok()) return settled.status();
      if (*settled) std::erase(open, index);
      shares_left -= plan.parts()[index].share;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> Baker::StartPart(const BakePlan& plan, size_t index) {
  const BakePlan::Part& part = plan.parts()[index];
  progress_.part = index + 1;

  // Saved cells only take free slots, so every part needs an empty table.
  absl::Status status = world_->stats().ticks > 0 ? NewWorld() : absl::OkStatus();
  if (!status.ok()) return status;
  const double coarse_cells = kCoarseTableShare * static_cast<double>(world_->stats().capacity);
  status = world_->Restore(store_.BeginPart(part.bricks, static_cast<size_t>(coarse_cells)));
  if (!status.ok()) return status;
  Interest interest = plan.InterestOf(part);
  if (hidden_ != nullptr) {
    hidden_->RemoveFrom(interest.spots, store_, [&] { return GoOn(WorkDone()); });
  }
  const size_t asked = interest.spots.size();
  if (asked < part.end - part.begin) put_off_.insert(index);
  world_->SetInterest(kBakeClient, std::move(interest));
  GoOn(WorkDone());
  return asked;
}

absl::StatusOr<bool> Baker::TickPart(const BakePlan& plan, size_t index, double until_s,
                                     double until_paths) {
  const BakePlan::Part& part = plan.parts()[index];
  while (!stopped_) {
    const absl::StatusOr<TickResult> tick = world_->Tick(options_.tick_ms);
    if (!tick.ok()) return tick.status();
    store_.Apply(tick->changes);
    work_done_[index] =
        part.share * (tick->settled ? 1 : store_.PartProgress(part.end - part.begin));
    GoOn(WorkDone());
    if (tick->settled) return true;
    if (ElapsedSeconds() >= until_s || static_cast<double>(world_->stats().paths) >= until_paths) {
      break;
    }
  }
  return false;
}

double Baker::WorkDone() const { return std::reduce(work_done_.begin(), work_done_.end()); }

double Baker::ElapsedSeconds() const { return options_.clock_s() - start_s_; }

double Baker::LimitSeconds() const {
  return options_.seconds > 0 ? time_share_ * options_.seconds : std::numeric_limits<double>::max();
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
  interrupted_ = interrupted_ || (!stopped_ && !(*observer_)(progress_));
  stopped_ = stopped_ || interrupted_ || elapsed_s >= LimitSeconds();
  return !stopped_;
}

std::optional<BakeQuality> Baker::Quality() {
  const BakedBricks& bricks = store_.Bricks();
  if (bricks.empty()) return std::nullopt;
  return JudgeQuality(bricks, options_.world.cell_size_m, options_.world.settled_error);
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
  AttachProbes(probes_.All(), file);
  AttachEdits(editor_, file);
  if (preview_) file.SetAttachment(kPreviewAttachment, *preview_);
  return file;
}

}  // namespace remora
