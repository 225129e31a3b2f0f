// Runs the search for rare light, and owns what it has found.
#pragma once

#include "server/world/device_cache.h"
#include "server/world/work_queues.h"

namespace remora {

class FocusFinder {
 public:
  FocusFinder(Device& device, const DeviceCache& cache, const WorkQueues& queues);

  // For the scenes in which paths are traced.
  [[nodiscard]] FociView view() const;

  // Where the paths of a tick with that many rays report their glints.
  [[nodiscard]] Stream<Glint> glints(double rays) const;

  // After a tick's paths. `revision` is that of the scene.
  void Advance(const SceneView& scene, uint64_t revision, double rays,
               uint32_t seed);
  // Waits for the stages so far. True if cells have foci left to try.
  bool Collect(const FocusCounters& done);

 private:
  [[nodiscard]] FocusTable table() const { return {foci_.data(), origins_.data(), totals_.data()}; }
  [[nodiscard]] FociView lists() const;

  Device& device_;
  const DeviceCache& cache_;
  const WorkQueues& queues_;
  Buffer<Focus> foci_;
  Buffer<FocusOrigin> origins_;
  Buffer<FocusTotals> totals_;
  Buffer<uint32_t> lists_;
  Buffer<Glint> glints_;
  Buffer<FoundFocus> found_;

  FocusTotals known_{};  // As the last tick left them.
  uint64_t reviewed_revision_ = 0;
};

}  // namespace remora
