// Runs the search for rare light, and owns what it has found.
#pragma once

#include "server/world/device_cache.h"
#include "server/world/work_queues.h"

namespace remora {

class FocusFinder {
 public:
  FocusFinder(Device& device, const DeviceCache& cache, const WorkQueues& queues);

  // For the scenes in which paths are traced. Checks aim at dark foci too, whose light may return.
  [[nodiscard]] FociView view() const;
  [[nodiscard]] FociView view_for_checks() const;
  // Where paths report their glints. Those of several ticks are outlined together.
  [[nodiscard]] GlintQueue glints() const;

  // A black cell's share of the search for light.
  [[nodiscard]] uint32_t paths_to_find_light() const;

  // After the paths of a tick of that many rays. `revision` is that of the scene.
  void Advance(const SceneView& scene, uint64_t revision, double rays, uint32_t seed);
  // Waits for the stages so far. `is_calm` says that no cell in view needs paths. True if the
  // search may yet wake some.
  bool Collect(const TickCounters& done, bool is_calm);

 private:
  [[nodiscard]] FocusTable table() const {
    return {foci_.data(), all_foci_.data(), origins_.data(), totals_.data()};
  }
  [[nodiscard]] FociView lists() const;

  void Outline(const SceneView& scene, double rays, uint32_t seed);
  void Try(const SceneView& scene, double rays, uint32_t seed);

  Device& device_;
  const DeviceCache& cache_;
  const WorkQueues& queues_;
  Buffer<Focus> foci_;
  Buffer<Focus> all_foci_;
  Buffer<FocusOrigin> origins_;
  Buffer<FocusTotals> totals_;
  Buffer<uint32_t> lists_;
  Buffer<Glint> glints_;
  Buffer<uint32_t> glint_counts_;  // Their number, and then the queue's claims.
  Buffer<FoundFocus> found_;
  Buffer<FocusTrial> trials_;

  FocusTotals known_{};  // As the last tick left them.
  uint64_t reviewed_revision_ = 0;
  uint32_t ticks_to_outline_;
  uint32_t most_awake_ = 0;  // Since the world was last calm.
};

}  // namespace remora
