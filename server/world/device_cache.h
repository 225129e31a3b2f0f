// Owns the memory of the cells and of the guides.
#pragma once

#include "kernels/device/device.h"

namespace remora {

class DeviceCache {
 public:
  // `cells` is a power of two.
  DeviceCache(Device& device, uint32_t cells, float cell_size_m);

  // Most worlds never get a submitted sample, so their tallies wait for the first.
  void AllowSubmittedSamples();
  // The same for what follows edits.
  void AllowEdits();
  void ForbidEdits();  // Takes that back, before any tick.

  [[nodiscard]] CellTable cells() const;
  [[nodiscard]] CellSurfaces surfaces() const { return {points_.data(), middle_.data()}; }
  [[nodiscard]] CellLight light() const;
  [[nodiscard]] GuidesView guides() const { return {guides_.array(), guide_training_.data()}; }

  [[nodiscard]] uint32_t capacity() const { return keys_.size(); }
  // Waits for the stages so far.
  [[nodiscard]] uint32_t CountCells() const { return records_.Download(1)[0]; }

 private:
  Device& device_;
  Grid grid_;

  Buffer<Key> keys_;
  Buffer<uint32_t> record_of_slot_;
  Buffer<uint32_t> records_;
  Buffer<CellState> state_;
  Buffer<CellBounce> bounce_;

  Buffer<CellPoint> points_;
  Buffer<CellPoint> middle_;

  Buffer<float> light_at_points_;
  Buffer<Tally> fresh_;
  Buffer<Tally> history_;
  Buffer<Estimate> row_;
  Buffer<Estimate> shown_;
  Buffer<Estimate> prior_;
  Buffer<PathCounts> counts_;
  Buffer<RemoraCell> published_;
  Buffer<CellTint> tints_;
  Buffer<uint32_t> foci_tried_;
  Buffer<SubmittedTally> submitted_;
  Buffer<CellPast> past_;
  Buffer<CellCheck> checks_;

  Buffer<Guide> guides_;
  Buffer<GuideTraining> guide_training_;
};

}  // namespace remora
