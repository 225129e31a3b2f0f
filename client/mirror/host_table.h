// The client's hash table in host memory. shaders/remora_table.glsl has its layout. It knows
// nothing of where cells come from.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/mirror/host_buffer.h"
#include "client/mirror/table_header.h"

namespace remora {

class HostTable {
 public:
  // A slot's two rows, its key's hops, and those of the key that it evicts.
  static constexpr size_t kMostBytesPerChange = 4 * HostBuffer::kRowBytes;
  // What SetHeader and Clear change, however often they are called.
  static constexpr size_t kMostFixedBytes = sizeof(TableHeader) + HostBuffer::kRowBytes;

  // `slots` is a power of two, 32 or more.
  explicit HostTable(uint32_t slots);

  // Its views decide which cells Apply keeps.
  void SetHeader(const TableHeader& header);

  // Look-ups find nothing from now on. But the table takes no changes until Wipe has erased all
  // that led to its cells, which may be megabytes.
  void Clear();
  // Goes on with that, and changes so many bytes at most.
  void Wipe(size_t most_bytes);
  [[nodiscard]] bool wiping() const { return next_to_wipe_.has_value(); }

  // No key may be there twice. Returns the keys that it evicted or refused, until the next call.
  std::span<const Key> Apply(std::span<const KeyedCell> changes);

  [[nodiscard]] HostBuffer& buffer() { return buffer_; }
  [[nodiscard]] uint32_t live_cells() const { return live_cells_; }

 private:
  void WriteHeader();
  void Insert(const KeyedCell& cell);
  // Frees the slot of a full bucket's least useful cell, unless the newcomer is less useful still.
  void EvictFor(Key newcomer);
  void Write(uint32_t slot, const KeyedCell& cell);
  // Links the key in a free slot, or unlinks that in a taken one. No look-up reads a free slot.
  void Toggle(uint32_t slot);

  [[nodiscard]] uint32_t Home(Key key) const;
  [[nodiscard]] size_t HopsAt(uint32_t home) const;
  [[nodiscard]] Key KeyIn(uint32_t slot) const;
  [[nodiscard]] std::optional<uint32_t> Find(Key key) const;
  [[nodiscard]] std::optional<uint32_t> FreeSlotFor(Key key) const;

  uint32_t slots_;
  HostBuffer buffer_;
  TableHeader header_;
  std::vector<uint32_t> taken_;  // For each bucket, a bit for each slot.
  uint32_t live_cells_ = 0;
  std::optional<size_t> next_to_wipe_;  // A word of the hops.
  std::vector<const KeyedCell*> newcomers_;
  std::vector<Key> evicted_;
};

}  // namespace remora
