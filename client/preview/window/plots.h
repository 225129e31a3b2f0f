// The last minute of the stream, and the panel that plots it.
#pragma once

#include <array>
#include <deque>

#include "client/preview/window/workspace.h"

namespace remora::preview {

class Plots {
 public:
  // Call it often: it keeps four points a second. True if it added one.
  bool Record(const ViewerState& now, double time_s, double frame_ms);
  void Draw(const ViewerState& now) const;

 private:
  enum Series : uint8_t { kBandwidth, kLatency, kLoad, kEvictions, kMisses, kFrame, kSeriesCount };
  using Point = std::array<double, kSeriesCount>;

  void Plot(Series series, const char* title, const char* unit, double least_top) const;

  std::deque<Point> points_;
  double time_s_ = 0;
  uint64_t bytes_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace remora::preview
