// Device memory that several states of a scene share. It is used again once no state holds it, so
// a run of edits neither allocates nor frees.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kernels/device/device.h"

namespace remora {

// What keeps the memory of a view alive and unchanged.
using Holds = std::vector<std::shared_ptr<const void>>;

// An array that grows at its end. When it has to move, the old copy lasts while it is held.
template <typename T>
class GrowingArray {
 public:
  explicit GrowingArray(Device& device) : device_(device) {}

  // Adds zeroed items, and returns the index of the first.
  uint32_t Extend(size_t count) {
    const size_t first = size_;
    size_ += count;
    if (size_ > buffer_->size()) {
      auto larger = std::make_shared<Buffer<T>>(device_, size_ + size_ / kSpareShare + kLeastSpare);
      if (first > 0) device_.Copy(larger->data(), data(), first * sizeof(T));
      buffer_ = std::move(larger);
    }
    return first;
  }

  void Write(uint32_t first, std::span<const T> values) {
    if (values.empty() || data() == nullptr) return;
    device_.Upload(data() + first, values.data(), values.size_bytes());
  }

  uint32_t Append(std::span<const T> values) {
    const uint32_t first = Extend(values.size());
    Write(first, values);
    return first;
  }

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] T* data() const { return buffer_->data(); }
  [[nodiscard]] const T* Hold(Holds& holds) const {
    holds.push_back(buffer_);
    return data();
  }

 private:
  // An array that moves takes one part in kSpareShare and kLeastSpare items more than it needs.
  // More room wastes memory; less makes it move often.
  static constexpr size_t kSpareShare = 8;
  static constexpr size_t kLeastSpare = 4096;

  Device& device_;
  std::shared_ptr<Buffer<T>> buffer_ = std::make_shared<Buffer<T>>();
  size_t size_ = 0;
};

// Uploads arrays that never change, each into a buffer that nothing holds any more.
class Uploader {
 public:
  explicit Uploader(Device& device) : device_(device) {}

  template <typename T>
  Array<const T> Upload(const std::vector<T>& values, Holds& holds) {
    if (values.empty()) return {};
    const size_t bytes = values.size() * sizeof(T);
    const std::shared_ptr<Block> block = FreeBlock((bytes + sizeof(Unit) - 1) / sizeof(Unit));
    if (block->data() == nullptr) return {};
    device_.Upload(block->data(), values.data(), bytes);
    holds.push_back(block);
    return {reinterpret_cast<const T*>(block->data()), static_cast<uint32_t>(values.size())};
  }

 private:
  struct Unit {
    std::byte bytes[256];
  };
  using Block = Buffer<Unit>;

  // A block serves arrays down to one part in this many of its size. Smaller allocates more often;
  // larger leaves memory unused.
  static constexpr size_t kMostOversize = 2;
  // The idle blocks are freed when there are more of them. Fewer are too few for three states of a
  // scene; more hold on to sizes that are no longer asked for.
  static constexpr ptrdiff_t kMostIdleBlocks = 48;

  std::shared_ptr<Block> FreeBlock(size_t units) {
    const auto is_idle = [](const std::shared_ptr<Block>& block) { return block.use_count() == 1; };
    for (const std::shared_ptr<Block>& block : blocks_) {
      if (is_idle(block) && block->size() >= units && block->size() <= kMostOversize * units) {
        return block;
      }
    }
    if (std::ranges::count_if(blocks_, is_idle) > kMostIdleBlocks) std::erase_if(blocks_, is_idle);
    return blocks_.emplace_back(std::make_shared<Block>(device_, units + units / 8));
  }

  Device& device_;
  std::vector<std::shared_ptr<Block>> blocks_;
};

}  // namespace remora
