// What the clients want, and the sweeps of rays that find the cells for it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "kernels/device/device.h"
#include "server/world/settling.h"
#include "server/world/shares.h"
#include "server/world/world.h"

namespace remora {

// One tick's piece of a sweep.
struct SweepPiece {
  uint32_t sweep = 0;
  bool marks = false;      // Otherwise its rays only report what they find.
  bool is_shared = false;  // More than one party has an interest.
  uint32_t seed = 0;
  ViewerRays viewer_rays;
  SpotVisits spot_visits;
  Findings* findings = nullptr;
};

// Sweeps mark the wanted cells until kWantedSweeps have passed in quiet, and while they hit movers.
// Otherwise thinner sweeps keep watch: for movers, and for whose cells are awake.
class Interests {
 public:
  // For a table of that many cells.
  Interests(Device& device, const Lattice& lattice, uint32_t cells)
      : device_(device), lattice_(lattice), shares_(lattice, cells) {}

  void Set(uint64_t client, Interest interest, uint64_t revision);

  // Geometry has changed where it matters, so what was found may be out of date.
  void NoteNewGeometry() { quiet_sweeps_ = sweeps_since_change_ = sweeps_since_geometry_ = 0; }
  // Something has moved, and one sweep must tell whether anyone sees it.
  void NoteMotion() { has_unseen_motion_ = true; }
  // Cells wait for their survey, so what lies behind their walls is yet to be asked for.
  void NoteBacklog() { AskForSweeps(kSweepsAfterBacklog, is_overfull_); }
  // The same for a few tangled cells, but not for ever: each sweep finds some more of those.
  void NotePausedSurveys() { AskForSweeps(kSweepsAfterBacklog, true); }
  // Cells have called for finer ones, or have lost them.
  void NoteDetail() { AskForSweeps(kSweepsForDetail, is_overfull_); }
  // Wanted cells evict each other. Each sweep then makes a new backlog, and new calls for detail.
  void NoteOverfullTable() { is_overfull_ = true; }

  // The next piece of the sweep, of about `rays` rays at most. While the device `is_busy`, a sweep
  // that only keeps watch takes fewer.
  SweepPiece Advance(double rays, bool is_busy, uint64_t checked_revision);
  // After the piece has run. It waits for the stages so far.
  void Collect(uint64_t checked_revision);

  // Every client's progress, given that of the world as a whole.
  std::vector<ClientProgress> Progress(uint64_t lit_revision, bool settled);

  [[nodiscard]] uint32_t sweep() const { return sweep_; }
  [[nodiscard]] bool is_explored() const { return quiet_sweeps_ >= kWantedSweeps; }
  [[nodiscard]] bool has_work() const {
    return must_mark() || has_unseen_motion_ || (is_owed_ && step_ != 0);
  }
  // The newest revision, up to that one, whose geometry the sweeps have been over.
  [[nodiscard]] uint64_t ExploredRevision(uint64_t checked_revision) const {
    return sweeps_since_geometry_ >= kSweepsAfterEdit ? checked_revision : began_at_.front();
  }

 private:
  // The sweeps that must follow a backlog of surveys, that may be spent on tangled cells, and that
  // must end before an edit counts as lit. Fewer leave cells unfound; more delay the word that the
  // light is done.
  static constexpr uint32_t kSweepsAfterBacklog = 3;
  static constexpr uint32_t kMostSweepsForTangles = 2 * kWantedSweeps;
  static constexpr uint32_t kSweepsAfterEdit = 2;
  static constexpr uint32_t kSweepsForDetail = 8;

  struct Client {
    Interest interest;
    Settling settling;
    size_t spots_and_stops = 0;
    uint64_t spots_set_at = 0;  // By `spot_changes_`.
    // As the device has them.
    uint32_t thinning = 1;
    uint32_t index = kNone;
    size_t first_spot = 0;
  };

  [[nodiscard]] bool must_mark() const { return !is_explored() || has_seen_mover_; }

  // What `recurs` with every sweep counts only for a while.
  void AskForSweeps(uint32_t sweeps, bool recurs) {
    if (recurs && sweeps_since_change_ >= kMostSweepsForTangles) return;
    quiet_sweeps_ = std::min(quiet_sweeps_, kWantedSweeps - sweeps);
  }
  void Upload();
  void UploadSpots();
  void EndSweep();

  Device& device_;
  Lattice lattice_;
  std::map<uint64_t, Client> clients_;
  Shares shares_;
  uint64_t revision_ = 0;  // At which an interest was last set.
  Buffer<ViewerView> viewers_;
  Buffer<SpotView> spots_;
  uint32_t spot_count_ = 0;        // Those that are in use.
  Buffer<SpotShare> spot_shares_;  // These two are in the clients' order.
  Buffer<Findings> findings_;
  // How many unthinned viewers and spots would cost as much as those.
  double viewers_worth_ = 0;
  double spots_worth_ = 0;
  bool is_shared_ = false;
  bool shares_changed_ = false;  // Or the viewers.
  uint64_t spot_changes_ = 0;
  uint64_t uploaded_spot_changes_ = 0;

  uint32_t sweep_ = 0;    // It counts those that mark.
  uint32_t watches_ = 0;  // The others.
  uint32_t step_ = 0;     // Within the sweep.
  bool marks_ = false;
  bool is_owed_ = false;      // The present sweep must end, even if all cells sleep.
  bool is_overfull_ = false;  // Since an interest last changed.
  bool has_unseen_motion_ = false;
  bool has_seen_mover_ = false;
  uint32_t quiet_sweeps_ = kWantedSweeps;
  uint32_t sweeps_since_change_ = 0;  // Of the geometry or of an interest.
  uint32_t sweeps_since_geometry_ = kSweepsAfterEdit;
  // The checked revisions at which the last sweeps that mark began, the present one last.
  std::array<uint64_t, kSweepsAfterEdit + 1> began_at_{};
};

}  // namespace remora
