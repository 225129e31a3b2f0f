#include "server/world/flat_rig.h"

#include <algorithm>

#include "server/world/placement.h"

namespace remora {
namespace {

void BeginVertex(vec3 position, FlatRig& flat) {
  flat.vertices.push_back({position, static_cast<uint32_t>(flat.joints.size()),
                           static_cast<uint32_t>(flat.offsets.size())});
}

void AppendVertices(const Primitive& primitive, FlatRig& flat) {
  const Rig none;
  const Rig& rig = primitive.rig != nullptr ? *primitive.rig : none;
  const std::vector<vec3>& bind = rig.positions.empty() ? primitive.positions : rig.positions;
  for (size_t vertex = 0; vertex < bind.size(); ++vertex) {
    BeginVertex(bind[vertex], flat);
    for (size_t i = vertex * rig.influences; i < (vertex + 1) * rig.influences; ++i) {
      if (rig.weights[i] != 0) flat.joints.push_back({rig.joints[i], rig.weights[i]});
    }
    for (uint32_t target = 0; target < rig.morph_targets.size(); ++target) {
      const vec3 offset = rig.morph_targets[target][vertex];
      if (offset != vec3(0)) flat.offsets.push_back({offset, target});
    }
  }
}

std::vector<uint32_t> DepthsInBvh(const Bvh& bvh) {
  std::vector<uint32_t> depths(bvh.nodes.size());
  for (size_t i = 0; i < depths.size(); ++i) {
    const BvhNode& node = bvh.nodes[i];
    std::fill_n(depths.begin() + node.first_child, CountBits(node.inner_mask), depths[i] + 1);
  }
  return depths;
}

}  // namespace

FlatRig::FlatRig(const Mesh& mesh, const Bvh& bvh) : levels(DepthsInBvh(bvh)) {
  for (const Primitive& primitive : mesh.primitives) {
    const auto first = static_cast<uint32_t>(vertices.size());
    ForEachTriangle(primitive, [&](uvec3 corners) { triangles.push_back({first + corners, 0}); });
    AppendVertices(primitive, *this);
  }
  BeginVertex(vec3(0), *this);
  for (uint32_t i = 0; i < bvh.triangles.size(); ++i) triangles[bvh.triangles[i].id].place = i;
}

}  // namespace remora
