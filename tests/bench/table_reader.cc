#include "tests/bench/table_reader.h"

#include <mutex>

#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

constexpr uint32_t kLookUpSpirv[] = {
#include "light_meter.comp.inc"
};
constexpr uint32_t kLookUpGroupSize = 64;

// Enough for a view's seeded pixels, so that no timed frame has to allocate.
constexpr size_t kReservedPoints = 4096;

std::mutex queue_mutex;  // Guards the shared device's one queue.

}  // namespace

const gpu::Gpu& TableReader::SharedGpu() {
  static const std::unique_ptr<gpu::Gpu> gpu = Must(gpu::Gpu::Create());
  return *gpu;
}

TableReader::TableReader(VkDescriptorBufferInfo table)
    : table_(table),
      pass_(Must(gpu::Compute::Create(gpu_.device(), {.shaders = {kLookUpSpirv}, .buffers = 3}))) {
  Reserve(kReservedPoints);
  frames_ = Must(gpu::Frames::Create(gpu_, 1));
}

TableReader::~TableReader() {
  const std::lock_guard lock(queue_mutex);
  frames_.reset();  // It waits on the queue.
}

Reading TableReader::RunFrame(const std::function<void(VkCommandBuffer)>& update, dvec3 origin_m,
                              std::span<const ShadedPoint> points) {
  VkCommandBuffer commands = Must(frames_->Begin());
  update(commands);
  Reading reading;
  reading.time = std::chrono::steady_clock::now();
  if (!points.empty()) RecordLookUps(commands, origin_m, points);
  {
    const std::lock_guard lock(queue_mutex);
    Must(frames_->Submit());
    Must(frames_->Finish());
  }
  if (points.empty()) return reading;
  double misses = 0;
  for (const MeterAnswer& answer : answers_.mapped<MeterAnswer>().first(points.size())) {
    reading.lux.push_back(answer.irradiance_lux);
    if (answer.found == 0) ++misses;
  }
  reading.misses_pct = 100 * misses / static_cast<double>(points.size());
  return reading;
}

void TableReader::Reserve(size_t points) {
  if (queries_.bytes() >= points * sizeof(MeterQuery)) return;
  queries_ = Must(gpu::Buffer::Create(gpu_.device(), points * sizeof(MeterQuery),
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kUpload));
  answers_ = Must(gpu::Buffer::Create(gpu_.device(), points * sizeof(MeterAnswer),
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kReadback));
}

void TableReader::RecordLookUps(VkCommandBuffer commands, dvec3 origin_m,
                                std::span<const ShadedPoint> points) {
  Reserve(points.size());
  std::ranges::transform(
      points, queries_.mapped<MeterQuery>().begin(), [&](const ShadedPoint& point) {
        return MeterQuery{point.position_m - origin_m, MeterQuery::kViewFootprint,
                          point.geometric_normal, point.shading_normal};
      });
  // The shader takes the number of points from the range of its queries.
  pass_.Write(
      0, {table_, {queries_.get(), 0, points.size() * sizeof(MeterQuery)}, answers_.descriptor()});
  pass_.Bind(commands, 0, 0);
  vkCmdDispatch(commands, gpu::Groups(points.size(), kLookUpGroupSize), 1, 1);
  gpu_.device().Barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                        VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

}  // namespace remora::test
