#include "client/mirror/table.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

constexpr uint32_t kApplySpirv[] = {
#include "mirror_apply.comp.inc"
};
constexpr uint32_t kEvictSpirv[] = {
#include "mirror_evict.comp.inc"
};
enum TablePass : uint8_t { kApplyPass, kEvictPass };
constexpr uint32_t kTableGroupSize = 64;

// What the passes tell the host, before the evicted keys.
struct TableCounts {
  uint32_t evicted = 0;
  uint32_t live = 0;
};

// The start of mirror_work.glsl's Work.
struct WorkCounters {
  VkDispatchIndirectCommand evict_groups{0, 1, 1};
  uint32_t requests = 0;
  TableCounts counts;
};
// All but the live count starts afresh with each update.
constexpr VkDeviceSize kRestartedBytes = sizeof(WorkCounters) - sizeof(uint32_t);

static_assert(sizeof(KeyedCell) == 2 * sizeof(uvec4), "A change is uploaded as a slot's two rows");

constexpr VkPipelineStageFlags kComputeStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransferStage = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kIndirectStage = VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
constexpr VkAccessFlags kShaderAccess = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
constexpr VkAccessFlags kAnyWrite = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

}  // namespace

absl::StatusOr<MirrorTable> MirrorTable::Create(const gpu::Device& device, const Options& options) {
  using gpu::Buffer, gpu::Memory;
  const VkDeviceSize slots = options.slots;
  const VkDeviceSize changes = options.max_changes;
  const VkDeviceSize bytes = sizeof(TableHeader) + slots * (sizeof(KeyedCell) + sizeof(uint32_t));
  if (bytes > device.properties.limits.maxStorageBufferRange) {
    return absl::ResourceExhaustedError(absl::StrCat("a table of ", slots, " slots is more than ",
                                                     device.properties.deviceName, " can bind"));
  }
  constexpr VkBufferUsageFlags kUsage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  MirrorTable made;
  made.device_ = &device;
  made.options_ = options;
  REMORA_GET(made.table_, Buffer::Create(device, bytes, kUsage, Memory::kDevice));
  REMORA_GET(
      made.work_,
      Buffer::Create(device, sizeof(WorkCounters) + 8 * (slots / kRemoraBucketSize + changes),
                     kUsage | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT, Memory::kDevice));
  REMORA_GET(made.passes_, gpu::Compute::Create(device, {.shaders = {kApplySpirv, kEvictSpirv},
                                                         .buffers = 4,
                                                         .push_bytes = sizeof(uint32_t),
                                                         .sets = options.frames_in_flight}));
  for (uint32_t i = 0; i < options.frames_in_flight; ++i) {
    Frame& frame = made.frames_.emplace_back();
    REMORA_GET(frame.changes,
               Buffer::Create(device, changes * sizeof(KeyedCell), kUsage, Memory::kUpload));
    REMORA_GET(frame.report, Buffer::Create(device, sizeof(TableCounts) + changes * sizeof(Key),
                                            kUsage, Memory::kReadback));
    made.passes_.Write(i, {made.table_.descriptor(), made.work_.descriptor(),
                           frame.changes.descriptor(), frame.report.descriptor()});
  }
  return made;
}

std::span<const Key> MirrorTable::NextFrame() {
  frame_index_ = (frame_index_ + 1) % frames_.size();
  Frame& frame = frames_[frame_index_];
  if (!std::exchange(frame.reported, false)) return {};
  const TableCounts counts = frame.report.mapped<TableCounts>()[0];
  live_cells_ = counts.live;
  return frame.report.mapped<Key>().subspan(1, std::min(counts.evicted, options_.max_changes));
}

void MirrorTable::Record(VkCommandBuffer commands, const Update& update) {
  const gpu::Device& vk = *device_;
  const bool clear = update.clear || header_.slots == 0;
  const bool changed = clear || !update.changes.empty();
  const TableHeader header =
      MakeTableHeader(options_.slots, update.lattice, update.origin_m, update.views);
  if (!changed && header == header_) return;
  header_ = header;

  const VkPipelineStageFlags readers = options_.reader_stages | kComputeStage;
  vk.Barrier(commands, readers | kTransferStage | kIndirectStage, kAnyWrite,
             kTransferStage | kComputeStage, kAnyWrite | VK_ACCESS_SHADER_READ_BIT);
  vk.vkCmdUpdateBuffer(commands, table_.get(), 0, sizeof(header), &header);
  if (clear) {
    vk.vkCmdFillBuffer(commands, table_.get(), sizeof(header), VK_WHOLE_SIZE, 0);
    vk.vkCmdFillBuffer(commands, work_.get(), kRestartedBytes, VK_WHOLE_SIZE, 0);
  }
  if (changed) RecordChanges(commands, update.changes);
  vk.Barrier(commands, kTransferStage | kComputeStage, kAnyWrite,
             readers | VK_PIPELINE_STAGE_HOST_BIT,
             VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_HOST_READ_BIT);
}

void MirrorTable::RecordChanges(VkCommandBuffer commands, std::span<const KeyedCell> changes) {
  const gpu::Device& vk = *device_;
  Frame& frame = frames_[frame_index_];
  std::ranges::copy(changes, frame.changes.mapped<KeyedCell>().begin());
  const auto count = static_cast<uint32_t>(changes.size());
  const WorkCounters counters;
  vk.vkCmdUpdateBuffer(commands, work_.get(), 0, kRestartedBytes, &counters);
  vk.Barrier(commands, kTransferStage, VK_ACCESS_TRANSFER_WRITE_BIT, kComputeStage, kShaderAccess);

  passes_.Bind(commands, kApplyPass, frame_index_, &count);
  vk.vkCmdDispatch(commands, gpu::Groups(count, kTableGroupSize), 1, 1);
  vk.Barrier(commands, kComputeStage | kTransferStage, kAnyWrite, kIndirectStage | kComputeStage,
             VK_ACCESS_INDIRECT_COMMAND_READ_BIT | kShaderAccess);

  passes_.Bind(commands, kEvictPass, frame_index_, &count);
  vk.vkCmdDispatchIndirect(commands, work_.get(), 0);
  vk.Barrier(commands, kComputeStage | kTransferStage, kAnyWrite, kTransferStage,
             VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);

  const VkBufferCopy counts{offsetof(WorkCounters, counts), 0, sizeof(TableCounts)};
  vk.vkCmdCopyBuffer(commands, work_.get(), frame.report.get(), 1, &counts);
  frame.reported = true;
}

uint64_t MirrorTable::gpu_bytes() const {
  return table_.bytes() + work_.bytes() +
         frames_.size() * (frames_[0].changes.bytes() + frames_[0].report.bytes());
}

}  // namespace remora
