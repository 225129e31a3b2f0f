// Lays out launches that each serve many jobs, such as one level of many trees.
#pragma once

#include <span>
#include <vector>

#include "kernels/device/shared_memory.h"

namespace remora {

// The nodes of a tree in an order in which it can be refitted.
struct TreeLevels {
  TreeLevels() = default;
  // From how far below the root each node is.
  explicit TreeLevels(std::span<const uint32_t> depths);

  std::vector<uint32_t> nodes;  // The deepest first.
  std::vector<uint32_t> sizes;  // Of the levels, in that order.
};

class JobPasses {
 public:
  // Gives a pass `count` items of a job, whose indices start at `first_index`.
  void Add(size_t pass, uint32_t job, uint32_t first_index, uint32_t count);
  // Gives the passes from `first_pass` on one level each.
  void AddLevels(size_t first_pass, uint32_t job, std::span<const uint32_t> sizes);

  // By pass.
  std::vector<JobItems> Upload(Uploader& uploader, Holds& holds) const;

 private:
  struct Pass {
    std::vector<JobItems::Run> runs;
    uint32_t items = 0;
  };

  std::vector<Pass> passes_;
};

// Room for what one stage leaves for the next. It keeps its memory if that is large enough.
template <typename T>
T* Scratch(Device& device, Buffer<T>& buffer, size_t size) {
  if (buffer.size() < size) buffer = Buffer<T>(device, size + size / 2);
  return buffer.data();
}

}  // namespace remora
