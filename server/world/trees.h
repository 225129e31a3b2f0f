// The facets and the BVHs of a scene on a device: one for the merged triangles, one for each mesh
// that has instances, one for each pose, and the top levels.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/scene/top_level.h"
#include "server/world/built_tree.h"
#include "server/world/pooled_array.h"

namespace remora {

struct DeviceRig {
  RigView view;
  uint32_t vertices;
  std::vector<uint32_t> level_sizes;  // See TreeLevels.
};

// A tree over triangles. Nothing else is put in its place while it lasts.
struct TriangleTree {
  uint32_t name = 0;  // See BvhView.
  bool is_wide = false;
  TreeParts first;
  TreeParts size;
  std::optional<DeviceRig> rig;  // If it can be posed.
  Holds holds;
};

// The same for a top level.
struct TopLevel {
  uint32_t root = 0;
  uint32_t first_instance = 0;
  Holds holds;
};

struct TriangleRange {
  uint32_t first;
  uint32_t count;
};

class Trees {
 public:
  explicit Trees(Device& device);

  // Call it once, first.
  void AddMerged(const BuiltTree& built);
  // `middle` is the origin of the mesh's space on the device. The tree is complete after Flush.
  std::shared_ptr<const TriangleTree> Add(const BuiltTree& built, dvec3 middle);
  // Room for a copy of a wide tree, which is there after Flush.
  TriangleTree Reserve(const TreeParts& size);

  struct Arrays {
    BvhNode* nodes;
    Triangle* triangles;
    Facet* facets;
    FacetNormals* normals;
  };
  // Brings the device up to date. The arrays stay where they are until more is added.
  Arrays Flush();

  // The instances are placed in the order in which `items` is left. Requires at least one.
  std::shared_ptr<const TopLevel> AddTopLevel(
      std::span<TopLevelItem> items, absl::FunctionRef<const InstanceView&(uint32_t)> instance);

  // Takes merged triangles and instances out of all views that are filled from now on.
  void SwitchOff(std::span<const TriangleRange> merged, const std::vector<uint32_t>& instances);

  // All but the top levels and the materials. It does not hold the trees of meshes.
  void Fill(SceneView& view, Holds& holds) const;

 private:
  void IndexMergedTriangles(std::span<const Triangle> in_leaves, size_t count);

  Device& device_;
  Uploader uploader_;
  PooledArray<Facet> facets_;
  PooledArray<FacetNormals> normals_;  // Its ranges are taken with those of the facets.
  PooledArray<InstanceView> instances_;
  PooledArray<BvhNode> nodes_;
  PooledArray<Triangle> triangles_;
  PooledArray<EmbreeTree> embree_trees_;
  std::shared_ptr<const TriangleTree> merged_;
  GrowingArray<uint32_t> merged_ends_at_;
  uint32_t version_ = 0;
  // Where merged triangle i lies in `triangles_`: from first_copy_[i] to first_copy_[i + 1].
  std::vector<uint32_t> first_copy_;
  std::vector<uint32_t> copies_;
};

}  // namespace remora
