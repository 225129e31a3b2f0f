// Geometry on the GPU, in a few large buffers.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "client/preview/graphics.h"
#include "client/preview/render_scene.h"

namespace remora::preview {

// What comes at one time is uploaded as one batch. It takes over what is left of batches that are
// mostly unused or no larger than itself, so there are few batches and little waste, and a small
// change moves no large batch.
class GeometryStore {
 public:
  struct Batch {
    gpu::Buffer vertices;
    gpu::Buffer indices;
  };
  struct Range {
    std::shared_ptr<const Batch> batch;
    uint32_t first_index = 0;
    int32_t first_vertex = 0;
    uint64_t number = 0;  // Counts up in the order of their first uploads.
  };

  // The GPU must outlive it.
  explicit GeometryStore(const gpu::Gpu& gpu) : gpu_(gpu) {}

  // Uploads those that it lacks, and forgets what nobody else holds. Call it with the GPU idle.
  absl::Status Add(std::span<const std::shared_ptr<const Geometry>> geometries);

  [[nodiscard]] bool contains(const Geometry& geometry) const {
    const auto found = entries_.find(&geometry);
    return found != entries_.end() && !found->second.geometry.expired();
  }
  [[nodiscard]] const Range& at(const Geometry& geometry) const {
    return entries_.at(&geometry).range;
  }
  [[nodiscard]] uint64_t uploaded_bytes() const { return uploaded_bytes_; }

 private:
  struct Entry {
    std::weak_ptr<const Geometry> geometry;
    Range range;
  };

  absl::Status Upload(std::span<const std::shared_ptr<const Geometry>> geometries);

  const gpu::Gpu& gpu_;
  std::map<const Geometry*, Entry> entries_;
  uint64_t numbers_ = 0;
  uint64_t uploaded_bytes_ = 0;
};

}  // namespace remora::preview
