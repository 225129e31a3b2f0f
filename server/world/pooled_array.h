// A device's array whose ranges are used again once no state of the scene holds them.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernels/device/shared_memory.h"

namespace remora {

// Hands out ranges of indices: from the smallest gap that fits, and else from the end.
class RangeAllocator {
 public:
  RangeAllocator();

  // Returns the first index. The range is in use while what is added to `holds` lasts.
  uint32_t Take(size_t count, Holds& holds);
  // No range that is in use reaches beyond it.
  [[nodiscard]] size_t end() const;

 private:
  class Gaps;

  std::shared_ptr<Gaps> gaps_;
};

template <typename T>
class PooledArray {
 public:
  explicit PooledArray(Device& device) : array_(device) {}

  // The range holds anything. The array grows at the next Flush, once for many ranges.
  uint32_t Take(size_t count, Holds& holds) { return ranges_.Take(count, holds); }

  // Item `first + i` becomes make(i), by the next Flush. Neighbouring ranges share an upload.
  template <typename Make>
  void Write(uint32_t first, size_t count, Make make) {
    for (size_t i = 0; i < count; ++i) {
      if (first + i != first_waiting_ + waiting_.size() || waiting_.size() == kItemsPerUpload) {
        Flush();
        first_waiting_ = first + i;
      }
      waiting_.push_back(make(i));
    }
  }

  uint32_t Add(const std::vector<T>& values, Holds& holds) {
    const uint32_t first = Take(values.size(), holds);
    Write(first, values.size(), [&](size_t i) -> const T& { return values[i]; });
    return first;
  }

  // Returns the array, which may have moved.
  T* Flush() {
    if (ranges_.end() > array_.size()) array_.Extend(ranges_.end() - array_.size());
    array_.Write(first_waiting_, waiting_);
    waiting_.clear();
    return array_.data();
  }

  // The array as of the last Flush.
  [[nodiscard]] const T* Hold(Holds& holds) const { return array_.Hold(holds); }

 private:
  // Fewer wait for the device more often; more take memory, and fall out of the host's cache.
  static constexpr size_t kItemsPerUpload = 1 << 14;

  RangeAllocator ranges_;
  GrowingArray<T> array_;
  std::vector<T> waiting_;
  size_t first_waiting_ = 0;
};

}  // namespace remora
