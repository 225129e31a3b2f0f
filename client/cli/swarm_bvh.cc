#include "client/cli/swarm_bvh.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace remora::cli {
namespace {

constexpr uint32_t kLeafTriangles = 4;  // More tests more triangles, and fewer tests more boxes.
constexpr float kNoHit = std::numeric_limits<float>::infinity();

vec3 Centroid(const TriangleBvh::Corners& t) { return t[0] / 3.0f + t[1] / 3.0f + t[2] / 3.0f; }

// Möller and Trumbore's test.
float DistanceToTriangle(const TriangleBvh::Corners& t, vec3 origin, vec3 direction) {
  const vec3 edge_u = t[1] - t[0];
  const vec3 edge_v = t[2] - t[0];
  const vec3 p = cross(direction, edge_v);
  const vec3 q = cross(origin - t[0], edge_u);
  const float scale = 1 / dot(edge_u, p);
  const float u = dot(origin - t[0], p) * scale;
  const float v = dot(direction, q) * scale;
  const float distance = dot(edge_v, q) * scale;
  return u >= 0 && v >= 0 && u + v <= 1 && distance > 0 ? distance : kNoHit;
}

float DistanceToBox(vec3 low, vec3 high, vec3 origin, vec3 inverse_direction) {
  const vec3 to_low = (low - origin) * inverse_direction;
  const vec3 to_high = (high - origin) * inverse_direction;
  const vec3 enter = min(to_low, to_high);
  const vec3 leave = max(to_low, to_high);
  const float distance = std::max({0.0f, enter.x, enter.y, enter.z});
  return distance <= std::min({leave.x, leave.y, leave.z}) ? distance : kNoHit;
}

}  // namespace

TriangleBvh::TriangleBvh(std::vector<Corners> triangles) : triangles_(std::move(triangles)) {
  if (triangles_.empty()) return;
  nodes_.push_back({.count = static_cast<uint32_t>(triangles_.size())});
  for (size_t index = 0; index < nodes_.size(); ++index) Split(index);
}

void TriangleBvh::Split(size_t index) {
  Node& node = nodes_[index];
  const std::span<Corners> own = std::span(triangles_).subspan(node.first, node.count);
  node.low = node.high = own[0][0];
  vec3 low_centroid = Centroid(own[0]);
  vec3 high_centroid = low_centroid;
  for (const Corners& t : own) {
    node.low = min(min(node.low, t[0]), min(t[1], t[2]));
    node.high = max(max(node.high, t[0]), max(t[1], t[2]));
    low_centroid = min(low_centroid, Centroid(t));
    high_centroid = max(high_centroid, Centroid(t));
  }
  if (node.count <= kLeafTriangles) return;

  // Across the middle of the centroids' longest axis, or by number where they coincide.
  const vec3 size = high_centroid - low_centroid;
  const int axis = size.x > std::max(size.y, size.z) ? 0 : (size.y > size.z ? 1 : 2);
  const float middle = low_centroid[axis] + size[axis] / 2;
  const auto is_below = [&](const Corners& t) { return Centroid(t)[axis] < middle; };
  auto below =
      static_cast<uint32_t>(std::partition(own.begin(), own.end(), is_below) - own.begin());
  if (below == 0 || below == node.count) below = node.count / 2;

  const Node lower{.first = node.first, .count = below};
  const Node upper{.first = node.first + below, .count = node.count - below};
  node.first = static_cast<uint32_t>(nodes_.size());
  node.count = 0;
  nodes_.insert(nodes_.end(), {lower, upper});
}

std::optional<TriangleBvh::Landing> TriangleBvh::Cast(vec3 origin, vec3 direction) const {
  struct Visit {
    uint32_t node;
    float distance;
  };
  const vec3 inverse_direction = 1.0f / direction;
  const auto visit = [&](uint32_t i) {
    return Visit{i, DistanceToBox(nodes_[i].low, nodes_[i].high, origin, inverse_direction)};
  };
  absl::InlinedVector<Visit, 64> stack;
  if (!nodes_.empty()) stack.push_back(visit(0));
  float nearest = kNoHit;
  const Corners* hit = nullptr;
  while (!stack.empty()) {
    const Visit next = stack.back();
    stack.pop_back();
    if (next.distance >= nearest) continue;
    const Node& node = nodes_[next.node];
    if (node.count == 0) {
      Visit near = visit(node.first);
      Visit far = visit(node.first + 1);
      if (far.distance < near.distance) std::swap(near, far);
      if (far.distance < nearest) stack.push_back(far);
      if (near.distance < nearest) stack.push_back(near);
      continue;
    }
    for (const Corners& t : std::span(triangles_).subspan(node.first, node.count)) {
      const float distance = DistanceToTriangle(t, origin, direction);
      if (distance >= nearest) continue;
      nearest = distance;
      hit = &t;
    }
  }
  if (hit == nullptr) return std::nullopt;
  const auto& [a, b, c] = *hit;
  const vec3 normal = normalize(cross(dvec3(b - a), dvec3(c - a)));
  if (any(isnan(normal))) return std::nullopt;  // A triangle with no area, hit by rounding.
  return Landing{nearest, dot(normal, direction) < 0 ? normal : -normal};
}

}  // namespace remora::cli
