// The client's GPU hash table, and the passes that change it. shaders/remora_table.glsl has its
// layout. It knows nothing of where cells come from.
#pragma once

#include <span>
#include <vector>

#include "client/mirror/table_header.h"
#include "client/vulkan/compute.h"

namespace remora {

class MirrorTable {
 public:
  struct Options {
    uint32_t slots = 0;  // A power of two, 32 or more.
    uint32_t max_changes = 0;
    uint32_t frames_in_flight = 0;
    VkPipelineStageFlags reader_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  };

  struct Update {
    Lattice lattice;
    dvec3 origin_m{0};
    std::span<const MirrorEye> views{};
    bool clear = false;                    // Empties the table first.
    std::span<const KeyedCell> changes{};  // No key twice.
  };

  // `device` must outlive it.
  static absl::StatusOr<MirrorTable> Create(const gpu::Device& device, const Options& options);

  // Moves to the next frame, and returns the keys that the one `frames_in_flight` before evicted or
  // refused. That frame must have finished. They are valid until Record.
  std::span<const Key> NextFrame();

  // Once a frame. Records nothing if nothing changes.
  void Record(VkCommandBuffer commands, const Update& update);

  [[nodiscard]] VkDescriptorBufferInfo descriptor() const { return table_.descriptor(); }
  [[nodiscard]] uint32_t frame_index() const { return frame_index_; }
  [[nodiscard]] uint32_t live_cells() const { return live_cells_; }  // As of that earlier frame.
  [[nodiscard]] uint64_t gpu_bytes() const;

 private:
  struct Frame {
    gpu::Buffer changes;
    gpu::Buffer report;
    bool reported = false;
  };

  void RecordChanges(VkCommandBuffer commands, std::span<const KeyedCell> changes);

  const gpu::Device* device_ = nullptr;
  Options options_;
  gpu::Buffer table_;
  gpu::Buffer work_;
  std::vector<Frame> frames_;
  gpu::Compute passes_;
  uint32_t frame_index_ = 0;
  uint32_t live_cells_ = 0;
  TableHeader header_;  // What the GPU has. No slots until it has any.
};

}  // namespace remora
