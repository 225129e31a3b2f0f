// The facets and the BVHs of a scene on a device: one for the merged triangles, one for each mesh
// that has instances, and the top levels.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/device/shared_memory.h"
#include "kernels/scene/top_level.h"

namespace remora {

// The triangles of one tree. The id of each is its index here.
struct Triangles {
  std::vector<Triangle> corners;
  std::vector<Facet> facets;
};

struct TriangleTree {
  uint32_t tree = kNone;  // See BvhView.
  uint32_t first_facet = 0;
};

// The place of a top level. Nothing else is put there while it is held.
struct TopLevel {
  uint32_t root;
  uint32_t node_capacity;
  uint32_t first_instance;
  uint32_t instance_capacity;
};

struct TriangleRange {
  uint32_t first;
  uint32_t count;
};

class Trees {
 public:
  explicit Trees(Device& device);

  // Builds trees side by side, from what `make` returns for each index. The first tree of all is
  // that of the merged triangles.
  absl::StatusOr<std::vector<TriangleTree>> Add(size_t count,
                                                absl::FunctionRef<Triangles(size_t)> make);

  // The instances are placed in the order in which `items` is left. Requires at least one.
  std::shared_ptr<const TopLevel> AddTopLevel(
      std::span<TopLevelItem> items, absl::FunctionRef<const InstanceView&(uint32_t)> instance);

  // Takes merged triangles and instances out of all views that are filled from now on.
  void SwitchOff(std::span<const TriangleRange> merged, const std::vector<uint32_t>& instances);

  // All but the top levels and the materials.
  void Fill(SceneView& view, Holds& holds) const;

 private:
  using Scenes = std::vector<std::shared_ptr<void>>;

  absl::Status AddWideBvhs(std::span<Triangles> parts, std::span<TriangleTree> trees);
  absl::Status AddEmbreeTrees(std::span<Triangles> parts, std::span<TriangleTree> trees);
  void IndexMergedTriangles(std::span<const Triangle> in_leaves, size_t count);
  std::shared_ptr<const TopLevel> FindRoom(uint32_t instances);

  Device& device_;
  bool uses_embree_;
  Uploader uploader_;
  GrowingArray<Facet> facets_;
  GrowingArray<InstanceView> instances_;
  GrowingArray<BvhNode> nodes_;
  GrowingArray<Triangle> triangles_;
  GrowingArray<EmbreeTree> embree_trees_;
  GrowingArray<uint32_t> merged_ends_at_;
  std::shared_ptr<Scenes> embree_scenes_ = std::make_shared<Scenes>();
  std::vector<std::shared_ptr<const TopLevel>> top_levels_;
  uint32_t version_ = 0;
  // Where merged triangle i lies in `triangles_`: from first_copy_[i] to first_copy_[i + 1].
  std::vector<uint32_t> first_copy_;
  std::vector<uint32_t> copies_;
};

}  // namespace remora
