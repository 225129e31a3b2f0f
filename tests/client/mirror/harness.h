// What the client's tests and benchmarks share.
#pragma once

#include <map>
#include <random>
#include <stdexcept>
#include <vector>

#include "client/client_impl.h"
#include "client/mirror/light_meter.h"
#include "client/mirror/table.h"

namespace remora::test {

// These throw where set-up fails.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
inline void Must(const Status& status) { Must(ToAbsl(status)); }
template <typename Outcome>
auto Must(Outcome outcome) -> std::remove_reference_t<decltype(*outcome)> {
  Must(outcome.status());
  return *std::move(outcome);
}

// A copy of a buffer that the GPU is done with.
template <typename T>
std::vector<T> Download(const gpu::Gpu& gpu, VkDescriptorBufferInfo from) {
  const gpu::Buffer copy = Must(gpu::Buffer::Create(
      gpu.device(), from.range, VK_BUFFER_USAGE_TRANSFER_DST_BIT, gpu::Memory::kReadback));
  Must(gpu.Run([&](VkCommandBuffer commands) {
    gpu.device().Barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT);
    const VkBufferCopy all{from.offset, 0, from.range};
    vkCmdCopyBuffer(commands, from.buffer, copy.get(), 1, &all);
  }));
  return {copy.mapped<T>().begin(), copy.mapped<T>().end()};
}

// Cells by key, as their six words.
using CellWords = std::map<Key, std::array<uint32_t, 6>>;

// Adds or replaces the present cells, and removes the withdrawn.
void ApplyTo(CellWords& cells, std::span<const KeyedCell> changes);

// The live cells of a GPU table, read as its documented layout says. Throws if a key has two slots,
// or if the hops do not lead to exactly the keys that are there.
CellWords ReadTable(const gpu::Gpu& gpu, VkDescriptorBufferInfo table);

// Cells of level 0 with random light, under distinct keys within `reach` cells of the origin.
std::vector<KeyedCell> RandomCells(size_t count, int reach, std::mt19937& random);

}  // namespace remora::test
