// What the clients want, and the sweeps of rays that find the cells for it.
#pragma once

#include <cstdint>
#include <map>

#include "kernels/device/device.h"
#include "server/world/world.h"

namespace remora {

// One tick's piece of a sweep.
struct SweepPiece {
  uint32_t sweep = 0;
  ViewerRays viewer_rays;
  SpotVisits spot_visits;
};

// Sweeps go on while anything moves, and stop once kWantedSweeps have passed in quiet.
class Interests {
 public:
  Interests(Device& device, dvec3 origin_m) : device_(device), origin_m_(origin_m) {}

  void Set(uint64_t client, Interest interest);

  // The scene changed, so what was found may be out of date.
  void NoteEdit() { quiet_sweeps_ = sweeps_since_change_ = sweeps_since_edit_ = 0; }
  // Cells wait for their survey, so what lies behind their walls is yet to be asked for.
  void NoteBacklog() {
    quiet_sweeps_ = std::min(quiet_sweeps_, kWantedSweeps - kSweepsAfterBacklog);
  }
  // The same for a few tangled cells, but not for ever: each sweep finds some more of those.
  void NotePausedSurveys() {
    if (sweeps_since_change_ < kMostSweepsForTangles) NoteBacklog();
  }

  // The next piece of the sweep, of about `rays` rays at most.
  SweepPiece Advance(double rays);

  [[nodiscard]] uint32_t sweep() const { return sweep_; }
  [[nodiscard]] bool is_explored() const { return quiet_sweeps_ >= kWantedSweeps; }
  [[nodiscard]] bool is_explored_since_edit() const {
    return sweeps_since_edit_ >= kSweepsAfterEdit;
  }

 private:
  // The sweeps that must follow a backlog of surveys, that may be spent on tangled cells, and that
  // must end before an edit counts as lit. Fewer leave cells unfound; more delay the word that the
  // light is done.
  static constexpr uint32_t kSweepsAfterBacklog = 3;
  static constexpr uint32_t kMostSweepsForTangles = 2 * kWantedSweeps;
  static constexpr uint32_t kSweepsAfterEdit = 2;

  void Upload();

  Device& device_;
  dvec3 origin_m_;
  std::map<uint64_t, Interest> clients_;
  Buffer<ViewerView> viewers_;
  Buffer<SpotView> spots_;
  bool viewers_changed_ = false;
  bool spots_changed_ = false;

  uint32_t sweep_ = 0;
  uint32_t step_ = 0;  // Within the sweep.
  uint32_t quiet_sweeps_ = kWantedSweeps;
  uint32_t sweeps_since_change_ = 0;  // Of the scene or of an interest.
  uint32_t sweeps_since_edit_ = 0;
};

}  // namespace remora
