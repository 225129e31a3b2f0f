// Embree builds a binary tree with spatial splits. It is then collapsed to the eight-wide tree of
// least surface-area cost, by dynamic programming, and its boxes are rounded outwards to bytes.

#include "kernels/scene/bvh_builder.h"

#include <algorithm>
#include <array>
#include <new>

#include "absl/container/inlined_vector.h"
#include "kernels/scene/aabb.h"
#include "kernels/scene/embree_query.h"

namespace remora {
namespace {

constexpr uint32_t kMaxLeafTriangles = 3;
// Of testing a triangle, against 1 for a node. Smaller gives full leaves; larger, a deep tree.
constexpr float kTriangleCost = 0.6f;

struct BinaryNode {
  Aabb box;
  std::array<BinaryNode*, 2> children{};
  uint32_t triangle = kNone;  // In a leaf.
  uint32_t triangle_count = 1;
  // For this subtree spread over at most n + 1 slots of a wide node: the least cost, and how many
  // of the slots the first child gets. 0 means that it takes one slot.
  std::array<float, kBvhWidth> cost{};
  std::array<uint8_t, kBvhWidth> split{};
  bool is_wide_leaf = true;
};

using Children = absl::InlinedVector<const BinaryNode*, kBvhWidth>;

Aabb ToBox(const RTCBounds& b) {
  return {{b.lower_x, b.lower_y, b.lower_z}, {b.upper_x, b.upper_y, b.upper_z}};
}

RTCBounds ToBounds(const Aabb& b) {
  return {b.low.x, b.low.y, b.low.z, 0, b.high.x, b.high.y, b.high.z, 0};
}

float HalfArea(const Aabb& box) {
  const vec3 size = max(box.high - box.low, 0.0f);
  return size.x * size.y + size.y * size.z + size.z * size.x;
}

// The boxes of the two pieces into which a plane cuts a triangle, within its box so far.
void SplitTriangle(const RTCBuildPrimitive* primitive, unsigned axis, float position,
                   RTCBounds* below, RTCBounds* above, void* triangles) {
  const Triangle& triangle = static_cast<const Triangle*>(triangles)[primitive->primID];
  const std::array<vec3, 3> corners{triangle.a, triangle.b, triangle.c};
  std::array<Aabb, 2> pieces;
  for (int i = 0; i < 3; ++i) {
    const vec3 from = corners[i];
    const vec3 to = corners[(i + 1) % 3];
    const float before = from[static_cast<int>(axis)] - position;
    const float after = to[static_cast<int>(axis)] - position;
    if (before <= 0) pieces[0].Include(from);
    if (before >= 0) pieces[1].Include(from);
    if ((before < 0) == (after < 0)) continue;
    for (Aabb& piece : pieces) piece.Include(mix(from, to, before / (before - after)));
  }
  const vec3 low(primitive->lower_x, primitive->lower_y, primitive->lower_z);
  const vec3 high(primitive->upper_x, primitive->upper_y, primitive->upper_z);
  // A piece may lie outside the box so far, but Embree takes no empty box.
  const auto clip = [&](const Aabb& piece) {
    const vec3 piece_low = clamp(piece.low, low, high);
    return ToBounds({piece_low, clamp(piece.high, piece_low, high)});
  };
  *below = clip(pieces[0]);
  *above = clip(pieces[1]);
}

// Embree's builder catches the exception, and reports it as its own lack of memory.
BinaryNode* NewNode(RTCThreadLocalAllocator allocator) {
  void* memory = rtcThreadLocalAlloc(allocator, sizeof(BinaryNode), alignof(BinaryNode));
  if (memory == nullptr) throw std::bad_alloc();
  return new (memory) BinaryNode;
}

// The nodes live as long as `owner`. Null if memory ran out.
BinaryNode* BuildBinary(RTCBVH owner, std::span<const Triangle> triangles, bool may_split) {
  std::vector<RTCBuildPrimitive> primitives(triangles.size() * 3 / 2 + 1);  // With room to split.
  for (uint32_t i = 0; i < triangles.size(); ++i) {
    const vec3 low = min(triangles[i].a, min(triangles[i].b, triangles[i].c));
    const vec3 high = max(triangles[i].a, max(triangles[i].b, triangles[i].c));
    primitives[i] = {low.x, low.y, low.z, 0, high.x, high.y, high.z, i};
  }
  RTCBuildArguments build = rtcDefaultBuildArguments();
  build.buildQuality = may_split ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
  build.maxDepth = kBvhMaxDepth - 1;
  build.maxLeafSize = 1;
  build.bvh = owner;
  build.primitives = primitives.data();
  build.primitiveCount = triangles.size();
  build.primitiveArrayCapacity = primitives.size();
  build.userPtr = const_cast<Triangle*>(triangles.data());
  build.splitPrimitive = may_split ? SplitTriangle : nullptr;
  build.createNode = [](RTCThreadLocalAllocator allocator, unsigned, void*) -> void* {
    return NewNode(allocator);
  };
  build.setNodeChildren = [](void* node, void** children, unsigned, void*) {
    static_cast<BinaryNode*>(node)->children = {static_cast<BinaryNode*>(children[0]),
                                                static_cast<BinaryNode*>(children[1])};
  };
  build.setNodeBounds = [](void*, const RTCBounds**, unsigned, void*) {};
  build.createLeaf = [](RTCThreadLocalAllocator allocator, const RTCBuildPrimitive* primitive,
                        size_t, void*) -> void* {
    BinaryNode* leaf = NewNode(allocator);
    leaf->box = ToBox(*reinterpret_cast<const RTCBounds*>(primitive));
    leaf->triangle = primitive->primID;
    return leaf;
  };
  return static_cast<BinaryNode*>(rtcBuildBVH(&build));
}

void PlanCollapse(BinaryNode& node) {
  if (node.triangle != kNone) return node.cost.fill(HalfArea(node.box) * kTriangleCost);
  BinaryNode& first = *node.children[0];
  BinaryNode& second = *node.children[1];
  PlanCollapse(first);
  PlanCollapse(second);
  node.box = {min(first.box.low, second.box.low), max(first.box.high, second.box.high)};
  node.triangle_count = first.triangle_count + second.triangle_count;

  for (int n = 1; n < kBvhWidth; ++n) {
    for (int k = 0; k < n; ++k) {
      const float cost = first.cost[k] + second.cost[n - 1 - k];
      if (k > 0 && !(cost < node.cost[n])) continue;
      node.cost[n] = cost;
      node.split[n] = k + 1;
    }
  }
  const float as_node = HalfArea(node.box) + node.cost[kBvhWidth - 1];
  const float as_leaf =
      HalfArea(node.box) * kTriangleCost * static_cast<float>(node.triangle_count);
  node.is_wide_leaf = node.triangle_count <= kMaxLeafTriangles && as_leaf <= as_node;
  node.cost[0] = node.is_wide_leaf ? as_leaf : as_node;
  for (int n = 1; n < kBvhWidth - 1; ++n) {
    if (node.cost[0] >= node.cost[n]) continue;
    node.cost[n] = node.cost[0];
    node.split[n] = 0;
  }
}

void Spread(const BinaryNode& node, int slots, Children& children) {
  const int first = node.split[slots - 1];
  if (first == 0) return children.push_back(&node);
  Spread(*node.children[0], first, children);
  Spread(*node.children[1], slots - first, children);
}

// Greedily gives each child the slot of the octant that it lies furthest towards.
std::array<const BinaryNode*, kBvhWidth> AssignSlots(const Aabb& box, Children children) {
  std::array<const BinaryNode*, kBvhWidth> slots{};
  while (!children.empty()) {
    float best = 0;
    size_t best_child = 0;
    int best_slot = -1;
    for (size_t child = 0; child < children.size(); ++child) {
      const vec3 offset = children[child]->box.low + children[child]->box.high - box.low - box.high;
      for (int slot = 0; slot < kBvhWidth; ++slot) {
        const float fit = dot(offset, vec3(ivec3(slot, slot >> 1, slot >> 2) & 1) - 0.5f);
        if (slots[slot] != nullptr || (best_slot >= 0 && fit <= best)) continue;
        best = fit;
        best_child = child;
        best_slot = slot;
      }
    }
    slots[best_slot] = children[best_child];
    children.erase(children.begin() + best_child);
  }
  return slots;
}

class Compressor {
 public:
  explicit Compressor(std::span<const Triangle> triangles) : triangles_(triangles) {}

  Bvh Run(const BinaryNode& root) && {
    bvh_.nodes.resize(1);
    const BvhNode wide = Compress(root);  // Grows the array.
    bvh_.nodes[0] = wide;
    return std::move(bvh_);
  }

 private:
  void AppendTriangles(const BinaryNode& node) {
    if (node.triangle != kNone) return bvh_.triangles.push_back(triangles_[node.triangle]);
    for (const BinaryNode* child : node.children) AppendTriangles(*child);
  }

  BvhNode Compress(const BinaryNode& node) {
    BvhNode wide = NodeOver(node.box);
    const size_t first_child = bvh_.nodes.size();
    const size_t first_triangle = bvh_.triangles.size();
    wide.first_child = first_child;
    wide.first_triangle = first_triangle;

    Children children;
    Spread(node, kBvhWidth, children);
    const auto slots = AssignSlots(node.box, children);
    children.clear();
    for (int slot = 0; slot < kBvhWidth; ++slot) {
      const BinaryNode* child = slots[slot];
      if (child == nullptr) continue;
      SetChildBox(wide, slot, child->box);
      if (child->is_wide_leaf) {
        const uint32_t meta =
            ((1 << child->triangle_count) - 1) << 5 | (bvh_.triangles.size() - first_triangle);
        wide.meta[slot / 4] |= meta << slot % 4 * 8;
        AppendTriangles(*child);
      } else {
        SetInnerChild(wide, slot);
        children.push_back(child);
      }
    }
    bvh_.nodes.resize(first_child + children.size());
    for (size_t i = 0; i < children.size(); ++i) {
      const BvhNode child = Compress(*children[i]);  // Grows the array.
      bvh_.nodes[first_child + i] = child;
    }
    return wide;
  }

  std::span<const Triangle> triangles_;
  Bvh bvh_;
};

// Slow to make, and so shared by all builds.
RTCDevice SharedEmbreeDevice() {
  static RTCDevice device = MakeEmbreeDevice().release();
  return device;
}

absl::Status OutOfMemory() {
  return absl::ResourceExhaustedError("out of memory while building the BVH");
}

absl::StatusOr<Bvh> BuildWide(std::span<const Triangle> triangles, bool may_split) {
  if (triangles.empty()) return Bvh{{BvhNode{}}, {}};
  const EmbreeBvh owner(rtcNewBVH(SharedEmbreeDevice()), rtcReleaseBVH);
  BinaryNode* root = owner ? BuildBinary(owner.get(), triangles, may_split) : nullptr;
  if (rtcGetDeviceError(SharedEmbreeDevice()) != RTC_ERROR_NONE || root == nullptr) {
    return OutOfMemory();
  }
  PlanCollapse(*root);
  return Compressor(triangles).Run(*root);
}

}  // namespace

absl::StatusOr<Bvh> BuildBvh(std::span<const Triangle> triangles) {
  return BuildWide(triangles, true);
}

absl::StatusOr<Bvh> BuildRefittableBvh(std::span<const Triangle> triangles) {
  return BuildWide(triangles, false);
}

absl::StatusOr<std::shared_ptr<void>> BuildEmbreeScene(std::span<const Triangle> triangles) {
  if (triangles.empty()) return std::shared_ptr<void>();
  RTCDevice device = SharedEmbreeDevice();
  EmbreeScene scene(rtcNewScene(device), rtcReleaseScene);
  const EmbreeGeometry geometry(rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE),
                                rtcReleaseGeometry);
  auto* vertices = static_cast<vec3*>(
      rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                              sizeof(vec3), 3 * triangles.size()));
  auto* indices = static_cast<uvec3*>(rtcSetNewGeometryBuffer(
      geometry.get(), RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, sizeof(uvec3), triangles.size()));
  if (scene != nullptr && vertices != nullptr && indices != nullptr) {
    for (uint32_t i = 0; i < triangles.size(); ++i) {
      indices[i] = 3 * i + uvec3(0, 1, 2);
      vertices[indices[i].x] = triangles[i].a;
      vertices[indices[i].y] = triangles[i].b;
      vertices[indices[i].z] = triangles[i].c;
    }
    rtcSetGeometryIntersectFilterFunction(geometry.get(), EmbreeQuery::Filter);
    rtcSetGeometryOccludedFilterFunction(geometry.get(), EmbreeQuery::Filter);
    rtcCommitGeometry(geometry.get());
    rtcSetSceneFlags(scene.get(), RTC_SCENE_FLAG_ROBUST);
    rtcAttachGeometry(scene.get(), geometry.get());
    rtcCommitScene(scene.get());
  }
  if (rtcGetDeviceError(device) != RTC_ERROR_NONE) return OutOfMemory();
  return std::shared_ptr<void>(std::move(scene));
}

}  // namespace remora
