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

// Each part gets its share of the time that is left. What the quick ones don't use goes to those
// after them, and then to another round.
absl::Status Baker::BakeParts(const BakePlan& plan) {
  const std::vector<BakePlan::Part>& parts = plan.parts();
  const double limit_s =
      options_.seconds > 0 ? options_.seconds : std::numeric_limits<double>::max();
  progress_.parts = parts.size();
  std::vector<size_t> open(parts.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty() && !stopped_) {
    double shares_left = 0;
    for (const size_t index : open) shares_left += parts[index].share;
    for (const size_t index : std::exchange(open, {})) {
      if (stopped_) return absl::OkStatus();
      const double share = std::min(parts[index].share / shares_left, 1.0);
      const double now_s = ElapsedSeconds();
      const absl::StatusOr<bool> settled = BakePart(plan, index, now_s + (limit_s - now_s) * share);
      if (!settled.ok()) return settled.status();
      if (!*settled) open.push_back(index);
      shares_left -= parts[index].share;
    }
  }
  settled_ = open.empty();
  return absl::OkStatus();
}

absl::StatusOr<bool> Baker::BakePart(const BakePlan& plan, size_t index, double until_s) {
  const BakePlan::Part& part = plan.parts()[index];
  double work_before = 0;
  for (size_t i = 0; i < index; ++i) work_before += plan.parts()[i].share;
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
    const double done = tick->settled ? 1 : store_.PartProgress(part.end - part.begin);
    const bool go_on = GoOn(work_before + part.share * done);
    if (tick->settled || !go_on || ElapsedSeconds() >= until_s) return tick->settled;
  }
}

double Baker::ElapsedSeconds() const { return MonotonicSeconds() - start_s_; }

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
