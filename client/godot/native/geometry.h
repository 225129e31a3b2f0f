// Godot's arrays of vertices and transforms, as the library takes them.
#pragma once

#include <span>
#include <vector>

#include "client/godot/native/variant.h"
#include "remora/content_types.h"

namespace remora::godot {

// The indices of a surface's triangles, turned from Godot's clockwise order and without those of no
// area, which a server refuses. With no `indices`, the vertices are taken in order.
std::vector<uint32_t> TrianglesOf(std::span<const float> positions,
                                  std::span<const int32_t> indices, bool is_strip);

// A dictionary of a surface's arrays. It points into those, and into itself.
class Geometry {
 public:
  explicit Geometry(const Variant& arrays);
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;

  [[nodiscard]] const RemoraGeometry& get() const { return geometry_; }

 private:
  [[nodiscard]] const float* PerVertex(const Variant& array, Type packed, size_t width) const;
  void ReadJoints(const Variant& joints, const Variant& weights);

  RemoraGeometry geometry_;
  RemoraRig rig_;
  std::vector<uint16_t> joints_;
  std::vector<const float*> morph_targets_;
};

// Twelve numbers for each of an array of Transform3D.
std::vector<float> MatricesOf(const Variant& transforms);

// The same for the first `count` of a MultiMesh's `buffer`, which has `stride` numbers for each.
// All are multiplied by `basis` from the left.
std::vector<float> PlacementsOf(const Variant& placements);

}  // namespace remora::godot
