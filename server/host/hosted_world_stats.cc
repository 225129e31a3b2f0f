// What a HostedWorld says of itself.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "remora/v1/service.pb.h"
#include "server/host/hosted_world.h"
#include "server/host/log.h"
#include "server/memory/usable_memory.h"
#include "server/scene/hierarchy.h"
#include "server/scene/replay.h"

namespace remora {
namespace {

// Of the notes in a world's stats. More could not be received; fewer would hide skipped edits.
constexpr size_t kMaxListedNoteBytes = 3 << 20;

}  // namespace

TickHistogram HostedWorld::tick_times() const {
  const std::lock_guard lock(mutex_);
  return tick_times_;
}

void HostedWorld::ListEditNotes(v1::Stats& stats) const {
  const std::shared_ptr<const ReplayReport> report = scene()->replayed;
  size_t bytes = 0;
  for (const std::string& note : report->notes) {
    if ((bytes += note.size()) > kMaxListedNoteBytes) {
      const size_t left_out = report->notes.size() - stats.edit_notes_size();
      return stats.add_edit_notes(absl::StrCat(left_out, " more notes"));
    }
    stats.add_edit_notes(ValidUtf8(note));
  }
}

v1::Stats HostedWorld::stats() const {
  v1::Stats stats;
  stats.set_world(spec_.name);
  stats.set_backend(device_.backend() == Backend::kCuda ? "cuda" : "cpu");
  stats.set_device(device_.name());
  stats.set_uptime_s(absl::ToDoubleSeconds(absl::Now() - started_));
  stats.set_resident_bytes(ResidentBytes());
  stats.set_memory_bytes(memory()->charged_bytes());
  stats.set_memory_budget_bytes(memory()->budget_bytes());
  stats.set_triangles(CountTriangles(scene()->editor.scene()));

  const PublisherStats stream = publisher().stats();
  stats.set_clients(stream.subscribers);
  stats.set_bytes_sent(stream.bytes_sent);
  stats.set_bricks_sent(stream.bricks_sent);
  stats.set_bricks_encoded(stream.bricks_encoded);
  stats.set_cells_sent(stream.cells_sent);
  stats.set_lag_ms(stream.max_lag_ms);
  stats.set_rays_accepted(stream.rays_accepted);
  stats.set_rays_invalid(stream.rays_invalid);
  stats.set_samples_accepted(stream.samples_accepted);
  stats.set_samples_stale(stream.samples_stale);
  stats.set_samples_invalid(stream.samples_invalid);
  stats.set_samples_overflowed(stream.samples_overflowed);

  EditSaver::State saves = edit_saver_ ? edit_saver_->state() : EditSaver::State();
  const std::lock_guard lock(mutex_);
  saves.status.Update(light_save_status_);
  stats.set_saved_revision(saves.saved_revision);
  stats.set_save_failures(saves.failures + light_save_failures_);
  // Any viewer may read it, so it names no folder of the server's.
  stats.set_save_error(ValidUtf8(absl::StrReplaceAll(
      saves.status.message(), {{spec_.cache.string(), spec_.cache.filename().string()}})));
  stats.set_skipped_edits(scene_->replayed->skipped_count);
  stats.set_revision(scene_->revision);
  stats.set_lit_revision(lit_revision_);
  stats.set_settled(settled_);
  stats.set_last_tick_ms(last_tick_ms_);
  stats.set_ticks(world_stats_.ticks);
  stats.set_busy_ms(world_stats_.busy_ms);
  stats.set_rays(world_stats_.rays);
  stats.set_paths(world_stats_.paths);
  stats.set_capacity(world_stats_.capacity);
  stats.set_cells(world_stats_.cells);
  stats.set_table_load(static_cast<double>(world_stats_.cells) /
                       static_cast<double>(world_stats_.capacity));
  stats.set_awake_cells(world_stats_.awake_cells);
  stats.set_evictions(world_stats_.evictions);
  stats.set_device_bytes(world_stats_.device_bytes);
  return stats;
}

}  // namespace remora
