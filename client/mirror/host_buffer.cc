#include "client/mirror/host_buffer.h"

#include <bit>
#include <utility>

namespace remora {
namespace {

// Ranges this close become one. Cells are hashed all over the table, so larger adds many bytes to
// save few ranges. Smaller cuts a fill of the table, and the probes' index, into many more.
constexpr uint32_t kMostGapBytes = 64;

constexpr size_t kRowsPerMark = 64;

}  // namespace

HostBuffer::HostBuffer(size_t words)
    : words_((words + kRowWords - 1) / kRowWords * kRowWords),
      marks_(words_.size() / kRowWords / kRowsPerMark + 1) {}

void HostBuffer::Set(size_t at, uint32_t word) {
  if (std::exchange(words_[at], word) == word) return;
  const size_t row = at / kRowWords;
  const uint64_t bit = uint64_t{1} << (row % kRowsPerMark);
  uint64_t& mark = marks_[row / kRowsPerMark];
  if ((mark & bit) == 0) ++changed_rows_;
  mark |= bit;
}

void HostBuffer::Set(size_t at, std::span<const uint32_t> words) {
  for (const uint32_t word : words) Set(at++, word);
}

RemoraHostBuffer HostBuffer::HandOver(size_t& spare_bytes) {
  ranges_.clear();
  for (size_t i = 0; changed_rows_ > 0; ++i) {
    for (uint64_t& mark = marks_[i]; mark != 0; mark &= mark - 1, --changed_rows_) {
      AddToRanges(i * kRowsPerMark + std::countr_zero(mark), spare_bytes);
    }
  }
  return {.bytes = words_.data(),
          .size = words().size_bytes(),
          .changed = ranges_.data(),
          .changed_count = ranges_.size()};
}

void HostBuffer::AddToRanges(size_t row, size_t& spare_bytes) {
  const auto offset = static_cast<uint32_t>(row * kRowBytes);
  if (!ranges_.empty()) {
    RemoraByteRange& last = ranges_.back();
    const uint32_t gap = offset - last.offset - last.size;
    if (gap <= kMostGapBytes && gap <= spare_bytes) {
      spare_bytes -= gap;
      last.size += gap + uint32_t{kRowBytes};
      return;
    }
  }
  ranges_.push_back({offset, kRowBytes});
}

}  // namespace remora
