#include "client/preview/geometry_store.h"

#include <algorithm>
#include <set>
#include <vector>

namespace remora::preview {
namespace {

// A batch is taken over once less than one part in this many is in use. Smaller uploads the same
// geometry more often; larger leaves more memory unused.
constexpr size_t kMostBatchOversize = 2;

struct GeometryGroup {
  std::vector<std::shared_ptr<const Geometry>> members;
  size_t bytes = 0;

  void Add(std::shared_ptr<const Geometry> geometry) {
    bytes += std::span(geometry->vertices).size_bytes() + std::span(geometry->indices).size_bytes();
    members.push_back(std::move(geometry));
  }
};

}  // namespace

absl::Status GeometryStore::Add(std::span<const std::shared_ptr<const Geometry>> geometries) {
  GeometryGroup next;
  std::set<const Geometry*> listed;
  for (const std::shared_ptr<const Geometry>& geometry : geometries) {
    if (!contains(*geometry) && listed.insert(geometry.get()).second) next.Add(geometry);
  }
  std::erase_if(entries_, [](const auto& entry) { return entry.second.geometry.expired(); });
  if (next.members.empty()) return absl::OkStatus();

  std::map<const Batch*, GeometryGroup> in_use;
  for (const auto& [address, entry] : entries_) {
    if (auto geometry = entry.geometry.lock()) in_use[entry.range.batch.get()].Add(geometry);
  }
  std::multimap<size_t, const Batch*> by_size;
  for (const auto& [batch, group] : in_use) by_size.emplace(group.bytes, batch);
  for (const auto& [bytes, batch] : by_size) {
    const bool is_sparse =
        bytes * kMostBatchOversize < batch->vertices.bytes() + batch->indices.bytes();
    if (!is_sparse && bytes > next.bytes) continue;
    for (const std::shared_ptr<const Geometry>& member : in_use[batch].members) next.Add(member);
  }
  REMORA_PREVIEW_TRY(Upload(next.members));
  uploaded_bytes_ += next.bytes;
  return absl::OkStatus();
}

absl::Status GeometryStore::Upload(std::span<const std::shared_ptr<const Geometry>> geometries) {
  const auto batch = std::make_shared<Batch>();
  std::vector<Range> ranges;
  std::vector<Vertex> vertices;
  std::vector<uint32_t> indices;
  for (const std::shared_ptr<const Geometry>& geometry : geometries) {
    ranges.push_back({batch, static_cast<uint32_t>(indices.size()),
                      static_cast<int32_t>(vertices.size()),
                      contains(*geometry) ? at(*geometry).number : numbers_++});
    vertices.insert(vertices.end(), geometry->vertices.begin(), geometry->vertices.end());
    indices.insert(indices.end(), geometry->indices.begin(), geometry->indices.end());
  }
  // Vulkan has no empty buffers.
  if (vertices.empty()) vertices.emplace_back();
  if (indices.empty()) indices.push_back(0);
  REMORA_GET(batch->vertices,
             gpu_.Upload(std::as_bytes(std::span(vertices)), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT));
  REMORA_GET(batch->indices,
             gpu_.Upload(std::as_bytes(std::span(indices)), VK_BUFFER_USAGE_INDEX_BUFFER_BIT));
  for (size_t i = 0; i < ranges.size(); ++i) {
    entries_[geometries[i].get()] = {geometries[i], ranges[i]};
  }
  return absl::OkStatus();
}

}  // namespace remora::preview
