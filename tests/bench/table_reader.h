// Reads a mirror's table through remora.glsl. Every accuracy figure comes by this way.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "client/vulkan/compute.h"
#include "client/vulkan/gpu.h"
#include "tests/bench/reading.h"

namespace remora::test {

// Unlike LightMeter it puts the update and the look-ups into one submission, and keeps its buffers,
// so that it holds 60 frames a second on a GPU that a server is working on. Failures throw.
class TableReader {
 public:
  // The device that all readers share, and that their tables must be on.
  static const gpu::Gpu& SharedGpu();

  explicit TableReader(VkDescriptorBufferInfo table);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  ~TableReader();

  // Runs one frame and waits for it: `update` records the table's update with `origin_m` as its
  // origin, and then the points, if there are any, are read at the footprint of the table's views.
  // Different readers may do this from different threads.
  Reading RunFrame(const std::function<void(VkCommandBuffer)>& update, dvec3 origin_m,
                   std::span<const ShadedPoint> points);

 private:
  void Reserve(size_t points);
  void RecordLookUps(VkCommandBuffer commands, dvec3 origin_m, std::span<const ShadedPoint> points);

  const gpu::Gpu& gpu_ = SharedGpu();
  VkDescriptorBufferInfo table_;
  gpu::Compute pass_;
  gpu::Buffer queries_;
  gpu::Buffer answers_;
  std::unique_ptr<gpu::Frames> frames_;
};

}  // namespace remora::test
