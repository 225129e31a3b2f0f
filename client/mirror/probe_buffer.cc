#include "client/mirror/probe_buffer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// More take memory, and such a frame longer; fewer make reflections follow an edit later.
constexpr size_t kProbesPerUpdate = 24;

constexpr VkDeviceSize kWordBytes = sizeof(uint32_t);

VkDeviceSize BytesFor(size_t slots, size_t maps) {
  return kWordBytes * WordsBeforeMaps(slots, maps);
}

}  // namespace

absl::StatusOr<ProbeBuffer> ProbeBuffer::Create(const gpu::Device& device, const Options& options) {
  ProbeBuffer made;
  made.device_ = &device;
  made.reader_stages_ = options.reader_stages;
  made.slots_ = ProbeSlots(options.probes);
  const size_t slots = made.slots_.size();
  if (BytesFor(slots, slots) > device.properties.limits.maxStorageBufferRange) {
    return absl::ResourceExhaustedError(absl::StrCat(options.probes, " probe slots are more than ",
                                                     device.properties.deviceName, " can bind"));
  }
  REMORA_GET(made.buffer_, gpu::Buffer::Create(device, BytesFor(slots, slots),
                                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                               gpu::Memory::kDevice));
  for (uint32_t i = 0; i < options.frames_in_flight && slots > 0; ++i) {
    REMORA_GET(made.staging_.emplace_back(),
               gpu::Buffer::Create(device, BytesFor(slots, kProbesPerUpdate),
                                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT, gpu::Memory::kUpload));
  }
  return made;
}

void ProbeBuffer::Record(VkCommandBuffer commands, uint32_t frame_index, const ProbeSetPtr& set) {
  const ProbeSlots::Frame frame = slots_.Advance(set, kProbesPerUpdate);
  if (frame.index.empty()) return;
  const gpu::Device& vk = *device_;
  vk.Barrier(commands, reader_stages_ | VK_PIPELINE_STAGE_TRANSFER_BIT,
             VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
             VK_ACCESS_TRANSFER_WRITE_BIT);
  if (staging_.empty()) {
    vk.vkCmdUpdateBuffer(commands, buffer_.get(), 0, kWordBytes * frame.index.size(),
                         frame.index.data());
  } else {
    const gpu::Buffer& staging = staging_[frame_index];
    std::vector<VkBufferCopy> copies;
    size_t used = 0;
    const auto stage = [&](std::span<const uint32_t> words, VkDeviceSize to) {
      std::ranges::copy(words, staging.mapped<uint32_t>().subspan(used).begin());
      copies.push_back({kWordBytes * used, to, words.size_bytes()});
      used += words.size();
    };
    stage(frame.index, 0);
    for (const auto& [slot, probe] : frame.uploads)
      stage(probe->words, BytesFor(slots_.size(), slot));
    vk.vkCmdCopyBuffer(commands, staging.get(), buffer_.get(), copies.size(), copies.data());
  }
  vk.Barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, reader_stages_,
             VK_ACCESS_SHADER_READ_BIT);
}

uint64_t ProbeBuffer::gpu_bytes() const {
  return buffer_.bytes() + (staging_.empty() ? 0 : staging_.size() * staging_[0].bytes());
}

}  // namespace remora
