// The mirror's GPU table, filled straight from a world in the same process.
#pragma once

#include "client/mirror/table.h"
#include "tests/bench/table_reader.h"
#include "tests/bench/timed_world.h"

namespace remora::test {

// For what a server can't tell or do: the rays up to one tick, and plain path tracing. There is no
// stream and no limit on uploads, as those cost time and not rays. Failures throw.
class WorldMirror {
 public:
  // Makes `viewer` the world's one interest. The world must outlive the mirror.
  WorldMirror(TimedWorld& world, const Viewer& viewer);

  // What the viewer would read with every cell that the world has published.
  Reading Read(std::span<const ShadedPoint> points);

 private:
  TimedWorld& world_;
  MirrorEye view_;
  MirrorTable table_;
  TableReader reader_;
};

}  // namespace remora::test
