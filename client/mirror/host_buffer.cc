#include "client/mirror/host_buffer.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

// Ranges this close become one. Cells are hashed all over the table, so larger adds many bytes to
// save few ranges. Smaller cuts a fill of the table, and the probes' index, into many more.
constexpr uint32_t kMostGapBytes = 64;

}  // namespace

HostBuffer::HostBuffer(size_t words)
    : words_((words + kRowWords - 1) / kRowWords * kRowWords),
      is_changed_(words_.size() / kRowWords) {}

void HostBuffer::Set(size_t at, uint32_t word) {
  const size_t row = at / kRowWords;
  if (std::exchange(words_[at], word) == word || is_changed_[row]) return;
  is_changed_[row] = true;
  changed_rows_.push_back(static_cast<uint32_t>(row));
}

void HostBuffer::Set(size_t at, std::span<const uint32_t> words) {
  for (const uint32_t word : words) Set(at++, word);
}

RemoraHostBuffer HostBuffer::HandOver(size_t& spare_bytes) {
  std::ranges::sort(changed_rows_);
  ranges_.clear();
  uint32_t end = 0;
  for (const uint32_t row : changed_rows_) {
    is_changed_[row] = false;
    const uint32_t offset = row * uint32_t{kRowBytes};
    const uint32_t gap = offset - end;
    if (ranges_.empty() || gap > kMostGapBytes || gap > spare_bytes) {
      ranges_.push_back({.offset = offset});
    } else {
      spare_bytes -= gap;
    }
    end = offset + uint32_t{kRowBytes};
    ranges_.back().size = end - ranges_.back().offset;
  }
  changed_rows_.clear();
  return {.bytes = words_.data(),
          .size = words().size_bytes(),
          .changed = ranges_.data(),
          .changed_count = ranges_.size()};
}

}  // namespace remora
