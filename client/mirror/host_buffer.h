// Words in host memory of which an engine keeps a copy, and the rows of 16 bytes that it lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "remora/host_types.h"

namespace remora {

class HostBuffer {
 public:
  static constexpr size_t kRowWords = 4;
  static constexpr size_t kRowBytes = kRowWords * sizeof(uint32_t);

  // Zeros, rounded up to whole rows.
  explicit HostBuffer(size_t words);

  [[nodiscard]] std::span<const uint32_t> words() const { return words_; }

  // A word that keeps its value is no change.
  void Set(size_t at, uint32_t word);
  void Set(size_t at, std::span<const uint32_t> words);

  // Of the rows that changed since the last HandOver.
  [[nodiscard]] size_t changed_bytes() const { return changed_rows_ * kRowBytes; }

  // Lists those rows as ranges, which last until the next call. It joins ranges that lie close, and
  // pays for the bytes between them out of `spare_bytes`.
  RemoraHostBuffer HandOver(size_t& spare_bytes);

 private:
  void AddToRanges(size_t row, size_t& spare_bytes);

  std::vector<uint32_t> words_;
  std::vector<uint64_t> marks_;  // A bit for each row that changed.
  size_t changed_rows_ = 0;
  std::vector<RemoraByteRange> ranges_;
};

}  // namespace remora
