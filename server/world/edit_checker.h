// Finds out which cells the edits reach, and has those forget.
//
// It compares two frozen states of the scene, over as many ticks as that takes. Edits that arrive
// meanwhile wait for the next comparison, which starts where this one ends. So no edit is missed,
// and a stream of them costs no more than a share of each tick.
#pragma once

#include <optional>
#include <span>

#include "server/world/device_cache.h"
#include "server/world/device_scene.h"
#include "server/world/focus_finder.h"

namespace remora {

// A tick, as a comparison sees it.
struct CheckBudget {
  double rays;        // Of the whole tick.
  bool is_contended;  // The cells have use for most of it.
};

class EditChecker {
 public:
  // All must outlive it.
  EditChecker(Device& device, DeviceScene& scene, DeviceCache& cache, const FocusFinder& foci,
              const Settings& settings)
      : device_(device), scene_(scene), cache_(cache), foci_(foci), settings_(settings) {}

  // Takes the memory for checks, which a world that stands still does without: all or none of it.
  // It waits for the device.
  absl::Status Reserve();

  // The scene is now at `revision`. `change` is empty if no light can differ from the last one.
  void NoteEdit(uint64_t revision, const std::optional<SceneChange>& change, double now_s);
  // Has the cells near these boxes surveyed again.
  void NoteRestingChange(std::span<const Aabb> boxes, bool has_new_mover = false);
  // Has every cell forget, with no comparison.
  void OutdateAll();

  struct Outcome {
    CheckCounters counters{};
    bool has_moved = false;  // A comparison has ended in which geometry differed.
  };
  // Does the next piece of work, if there is any, and waits for it.
  Outcome Advance(const CheckBudget& budget, uint32_t sweep, uint32_t seed);

  // Once a stream of edits has paused, has the cells that trailed it start over. True if it did.
  bool EndStreamIfPaused(double now_s);
  [[nodiscard]] bool is_in_stream() const { return is_in_stream_; }
  [[nodiscard]] bool keeps_changing_light() const { return is_in_stream_ && last_changed_light_; }

  // The scene for the cells' paths. It is always one that is compared, or an edit that is undone
  // before the next comparison would stay in the light.
  [[nodiscard]] SceneView TracedView() const { return is_done() ? scene_.view() : scene_.after(); }

  [[nodiscard]] uint64_t revision() const { return revision_; }
  // The newest revision whose changes the cells have been told of.
  [[nodiscard]] uint64_t checked_revision() const { return checked_revision_; }
  [[nodiscard]] bool is_done() const { return !comparison_ && !has_unchecked_edits_; }

 private:
  struct Comparison {
    uint64_t revision;
    bool has_moved;
    bool is_news;
    uint32_t records = 0;
    float seconds = 0;  // Between the last edits of its two states.
    bool is_sun_moving = false;
    uint32_t next_record = 0;
    float checks_per_cell = 0;
    double rays_per_record = 0;
    double rays = 0;  // So far.
  };

  // The rays to spend in this tick, which may be none.
  double Allowance(const CheckBudget& budget);
  void Begin(const CheckBudget& budget);
  void Check(uint32_t records, uint32_t sweep, uint32_t seed);
  void Outdate(bool everything, uint32_t sweep);

  Device& device_;
  DeviceScene& scene_;
  DeviceCache& cache_;
  const FocusFinder& foci_;
  const Settings& settings_;

  Buffer<CheckCounters> counters_;
  Buffer<CheckTask> tasks_;
  Buffer<vec4> before_;
  Buffer<vec4> after_;
  Buffer<RegionNode> regions_;

  uint64_t revision_ = 0;
  uint64_t checked_revision_ = 0;
  bool has_unchecked_edits_ = false;
  bool has_unchecked_moves_ = false;
  bool has_unchecked_news_ = false;  // An edit that is not just one more of a stream.
  bool is_in_stream_ = false;        // One that cells may lag behind.
  bool last_changed_light_ = false;  // These two are of the last comparison.
  double last_rays_ = 0;
  double last_move_s_ = -kFar;
  double last_relight_s_ = -kFar;
  double last_daylight_s_ = -kFar;
  double compared_s_ = 0;  // When the last edit came that a comparison has taken in.
  double saved_rays_ = 0;
  std::optional<Comparison> comparison_;
  double rays_per_check_ = 0;  // As last counted, or 0.
};

}  // namespace remora
