#include "client/mirror/light_meter.h"

#include <algorithm>
#include <thread>

namespace remora {
namespace {

constexpr uint32_t kMeterSpirv[] = {
#include "light_meter.comp.inc"
};
constexpr uint32_t kReflectionMeterSpirv[] = {
#include "reflection_meter.comp.inc"
};
constexpr uint32_t kMeterGroupSize = 64;  // As in meter.glsl.

// A fast stream may never leave the mirror idle, so catching up ends after this many tables' worth
// of cells. More can chase the stream for long, and fewer can end within a backlog.
constexpr uint64_t kLongestBacklogTables = 2;
// The same for probes that keep changing, in updates that brought no cell.
constexpr int kMostUpdatesWithoutCells = 2000;
// The pause while the client prepares more cells. Longer adds delay, and shorter takes its core.
constexpr std::chrono::milliseconds kCatchUpPause(1);

}  // namespace

absl::StatusOr<LightMeter> LightMeter::Create(const gpu::Gpu& gpu, VkDescriptorBufferInfo table) {
  LightMeter made;
  made.gpu_ = &gpu;
  made.table_ = table;
  REMORA_GET(made.pass_,
             gpu::Compute::Create(gpu.device(), {.shaders = {kMeterSpirv}, .buffers = 3}));
  return made;
}

absl::StatusOr<LightMeter> LightMeter::ForReflections(const gpu::Gpu& gpu,
                                                      VkDescriptorBufferInfo table,
                                                      VkDescriptorBufferInfo probes) {
  LightMeter made;
  made.gpu_ = &gpu;
  made.table_ = table;
  made.probes_ = probes;
  REMORA_GET(made.pass_, gpu::Compute::Create(gpu.device(),
                                              {.shaders = {kReflectionMeterSpirv}, .buffers = 4}));
  return made;
}

absl::StatusOr<std::vector<MeterAnswer>> LightMeter::Read(
    std::span<const MeterQuery> queries) const {
  gpu::Buffer in;
  gpu::Buffer out;
  REMORA_GET(in, gpu::Buffer::Create(gpu_->device(), queries.size_bytes(),
                                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kUpload));
  REMORA_GET(out, gpu::Buffer::Create(gpu_->device(), queries.size() * sizeof(MeterAnswer),
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kReadback));
  std::ranges::copy(queries, in.mapped<MeterQuery>().begin());
  if (probes_) {
    pass_.Write(0, {table_, in.descriptor(), out.descriptor(), *probes_});
  } else {
    pass_.Write(0, {table_, in.descriptor(), out.descriptor()});
  }
  const absl::Status status = gpu_->Run([&](VkCommandBuffer commands) {
    pass_.Bind(commands, 0, 0);
    vkCmdDispatch(commands, gpu::Groups(queries.size(), kMeterGroupSize), 1, 1);
  });
  if (!status.ok()) return status;
  const std::span<const MeterAnswer> answers = out.mapped<MeterAnswer>();
  return std::vector(answers.begin(), answers.end());
}

absl::Status CatchUp(const gpu::Gpu& gpu, Mirror& mirror, dvec3 origin_m) {
  const uint64_t most_uploads =
      mirror.stats().uploads + kLongestBacklogTables * mirror.stats().slots;
  int updates_without_cells = 0;
  do {
    const uint64_t uploads = mirror.stats().uploads;
    absl::Status status = gpu.Run([&](VkCommandBuffer commands) {
      mirror.Update({.commands = commands, .origin_m = {origin_m.x, origin_m.y, origin_m.z}});
    });
    if (!status.ok()) return status;
    if (mirror.stats().up_to_date == 0 && mirror.stats().uploads == uploads) {
      if (++updates_without_cells == kMostUpdatesWithoutCells) break;
      std::this_thread::sleep_for(kCatchUpPause);
    }
  } while (mirror.stats().up_to_date == 0 && mirror.stats().uploads < most_uploads);
  return absl::OkStatus();
}

}  // namespace remora
