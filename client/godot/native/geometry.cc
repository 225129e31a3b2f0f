#include "client/godot/native/geometry.h"

#include <array>
#include <stdexcept>

#include "client/godot/native/keys.h"

namespace remora::godot {
namespace {

constexpr size_t kMatrixFloats = 12;

// In doubles, as the server does it.
bool HasArea(std::span<const float> positions, const std::array<uint32_t, 3>& corners) {
  const auto edge = [&](int to, size_t axis) {
    return double{positions[size_t{3} * corners[to] + axis]} -
           positions[size_t{3} * corners[0] + axis];
  };
  for (size_t axis = 0; axis < 3; ++axis) {
    const size_t next = (axis + 1) % 3;
    if (edge(1, axis) * edge(2, next) != edge(1, next) * edge(2, axis)) return true;
  }
  return false;
}

}  // namespace

std::vector<uint32_t> TrianglesOf(std::span<const float> positions,
                                  std::span<const int32_t> indices, bool is_strip) {
  const size_t vertex_count = positions.size() / 3;
  const size_t count = indices.empty() ? vertex_count : indices.size();
  const auto index = [&](size_t i) {
    const uint32_t vertex = indices.empty() ? static_cast<uint32_t>(i) : indices[i];
    if (vertex >= vertex_count) throw std::invalid_argument("an index lies beyond the vertices");
    return vertex;
  };
  std::vector<uint32_t> triangles;
  for (size_t i = 0; i + 2 < count; i += is_strip ? 1 : 3) {
    std::array corners = {index(i), index(i + 2), index(i + 1)};
    if (is_strip && i % 2 == 1) std::swap(corners[1], corners[2]);
    if (!HasArea(positions, corners)) continue;
    triangles.insert(triangles.end(), corners.begin(), corners.end());
  }
  return triangles;
}

Geometry::Geometry(const Variant& arrays) {
  Variant positions, triangles, normals, uv0, uv1, colors, joints, weights;
  Variant morph_targets = Variant::Empty(kArray);
  ReadKeys(arrays,
           {Into("positions", positions), Into("triangles", triangles), Into("normals", normals),
            Into("uv0", uv0), Into("uv1", uv1), Into("colors", colors), Into("joints", joints),
            Into("weights", weights), Into("morph_targets", morph_targets)});
  geometry_.vertex_count = positions.Floats(kVector3s).size() / 3;
  geometry_.positions_m = PerVertex(positions, kVector3s, 3);
  geometry_.normals = PerVertex(normals, kVector3s, 3);
  geometry_.uv0 = PerVertex(uv0, kVector2s, 2);
  geometry_.uv1 = PerVertex(uv1, kVector2s, 2);
  geometry_.colors = PerVertex(colors, kColors, 4);
  const std::span<const int32_t> indices = triangles.Ints();
  geometry_.index_count = indices.size();
  geometry_.indices = reinterpret_cast<const uint32_t*>(indices.data());

  if (joints.type() != kNil && geometry_.vertex_count > 0) ReadJoints(joints, weights);
  for (const Variant& target : morph_targets.Items()) {
    morph_targets_.push_back(PerVertex(target, kVector3s, 3));
  }
  rig_.morph_targets = morph_targets_.data();
  rig_.morph_target_count = morph_targets_.size();
  if (rig_.influences > 0 || !morph_targets_.empty()) geometry_.rig = &rig_;
}

const float* Geometry::PerVertex(const Variant& array, Type packed, size_t width) const {
  if (array.type() == kNil) return nullptr;
  const std::span<const float> numbers = array.Floats(packed);
  if (numbers.size() == width * geometry_.vertex_count) return numbers.data();
  throw std::invalid_argument("an array's length does not fit the count of vertices");
}

void Geometry::ReadJoints(const Variant& joints, const Variant& weights) {
  for (const int32_t joint : joints.Ints()) {
    if (!std::in_range<uint16_t>(joint)) throw std::invalid_argument("a joint is out of range");
    joints_.push_back(static_cast<uint16_t>(joint));
  }
  rig_.influences = static_cast<uint32_t>(joints_.size() / geometry_.vertex_count);
  rig_.joints = joints_.data();
  rig_.weights = PerVertex(weights, kFloats, rig_.influences);
}

std::vector<float> MatricesOf(const Variant& transforms) {
  std::vector<float> matrices;
  for (const Variant& item : transforms.Items()) {
    const auto [basis, origin] = item.To<Transform3D>();
    for (int axis = 0; axis < 3; ++axis) {
      for (const auto& row : basis.rows) matrices.push_back(row[axis]);
    }
    matrices.insert(matrices.end(), {origin.x, origin.y, origin.z});
  }
  return matrices;
}

std::vector<float> PlacementsOf(const Variant& placements) {
  Variant buffer, basis;
  uint32_t count = 0;
  uint32_t stride = 0;
  ReadKeys(placements, {Into("buffer", buffer), Into("count", count), Into("stride", stride),
                        Into("basis", basis)});
  const std::span<const float> numbers = buffer.Floats(kFloats);
  if (stride < kMatrixFloats || numbers.size() / stride < count) {
    throw std::invalid_argument("the buffer is too short for its count and stride");
  }
  const Basis left = basis.To<Basis>();
  std::vector<float> matrices;
  matrices.reserve(kMatrixFloats * count);
  for (size_t i = 0; i < count; ++i) {
    const float* right = &numbers[i * stride];  // Three rows of four.
    for (int column = 0; column < 4; ++column) {
      for (const auto& row : left.rows) {
        matrices.push_back(row[0] * right[column] + row[1] * right[4 + column] +
                           row[2] * right[8 + column]);
      }
    }
  }
  return matrices;
}

}  // namespace remora::godot
