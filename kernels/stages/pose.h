// The stages that pose meshes. A posed mesh is a copy of the mesh's tree, with the same links and
// new triangles and boxes. The tree over its emitters is copied likewise.
#pragma once

#include "kernels/scene/bvh_node.h"
#include "kernels/scene/lights.h"

namespace remora {

// The items of one launch, which belong to many jobs of any sizes.
struct JobItems {
  struct Run {
    uint32_t first_item;
    uint32_t job;
    uint32_t first_index;  // Within the job.
  };
  struct Item {
    uint32_t job;
    uint32_t index;
  };

  Array<const Run> runs;  // In the order of their first items.
  uint32_t count = 0;

  REMORA_FN Item operator[](uint32_t item) const {
    const Run* run = runs.data;
    for (uint32_t left = runs.size; left > 1; left -= left / 2) {
      if (run[left / 2].first_item <= item) run += left / 2;
    }
    return {run->job, run->first_index + item - run->first_item};
  }
};

// Its joints and morph offsets end where those of the next vertex begin.
struct RigVertex {
  vec3 position;  // In the bind pose.
  uint32_t first_joint;
  uint32_t first_offset;
};

struct JointWeight {
  uint32_t joint;
  float weight;
};

struct MorphOffset {
  vec3 offset;
  uint32_t target;
};

struct RigTriangle {
  uvec3 vertices;
  uint32_t place;  // Among the triangles of the mesh's tree.
};

// The rigs of all the primitives of a mesh.
struct RigView {
  const RigVertex* vertices;
  const JointWeight* joints;
  const MorphOffset* offsets;
  const RigTriangle* triangles;  // In the order of the facets.
  const uint32_t* nodes;         // Of the mesh's tree, the deepest first.
  dvec3 middle;                  // The origin of the mesh's space on the device.
};

struct JointMatrix {
  vec3 axes[3];
  vec3 origin;
};

// Indices or counts in the three arrays that hold a tree.
struct TreeParts {
  uint32_t nodes = 0;
  uint32_t triangles = 0;
  uint32_t facets = 0;
};

struct PoseJob {
  RigView rig;
  TreeParts rest;  // Where each tree starts.
  TreeParts posed;
  uint32_t first_matrix;
  uint32_t matrices;
  uint32_t first_weight;
  uint32_t weights;
  uint32_t first_vertex;  // These two are in arrays that last for one batch of jobs.
  uint32_t first_box;
};

// The most that a coordinate of a triangle can be. Smaller cuts off scenes; larger, areas overflow.
inline constexpr float kMostCoordinate = 1e12f;

// Morphs and skins, as PosePositions in proto/rig does.
struct PoseVertices {
  const PoseJob* jobs;
  JobItems items;
  const JointMatrix* matrices;
  const float* morph_weights;
  // Writes:
  vec3* positions;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return items.count; }

  REMORA_FN void Run(uint32_t item) const {
    const JobItems::Item at = items[item];
    const PoseJob& job = jobs[at.job];
    const RigVertex* vertex = job.rig.vertices + at.index;
    vec3 position(dvec3(Skinned(job, vertex, Morphed(job, vertex))) - job.rig.middle);
    for (int axis = 0; axis < 3; ++axis) {  // Also mends what is not a number.
      position[axis] = fminf(fmaxf(position[axis], -kMostCoordinate), kMostCoordinate);
    }
    positions[job.first_vertex + at.index] = position;
  }

 private:
  [[nodiscard]] REMORA_FN vec3 Morphed(const PoseJob& job, const RigVertex* vertex) const {
    vec3 position = vertex->position;
    for (uint32_t i = vertex[0].first_offset; i < vertex[1].first_offset; ++i) {
      const MorphOffset& morph = job.rig.offsets[i];
      if (morph.target >= job.weights) continue;
      position += morph_weights[job.first_weight + morph.target] * morph.offset;
    }
    return position;
  }

  [[nodiscard]] REMORA_FN vec3 Skinned(const PoseJob& job, const RigVertex* vertex, vec3 p) const {
    if (vertex[0].first_joint == vertex[1].first_joint) return p;
    vec3 sum(0);
    for (uint32_t i = vertex[0].first_joint; i < vertex[1].first_joint; ++i) {
      const JointWeight share = job.rig.joints[i];
      vec3 moved = p;
      if (share.joint < job.matrices) {
        const JointMatrix& m = matrices[job.first_matrix + share.joint];
        moved = m.axes[0] * p.x + m.axes[1] * p.y + m.axes[2] * p.z + m.origin;
      }
      sum += share.weight * moved;
    }
    return sum;
  }
};

// The normal of a triangle's front, times twice its area.
REMORA_FN dvec3 TwiceTheArea(vec3 a, vec3 b, vec3 c) {
  return cross(dvec3(b) - dvec3(a), dvec3(c) - dvec3(a));
}

// Any direction serves a triangle without an area, as no ray meets it.
REMORA_FN vec3 FacetNormal(dvec3 area) {
  return length(area) > 0 ? vec3(normalize(area)) : vec3(0, 1, 0);
}

struct PoseTriangles {
  const PoseJob* jobs;
  JobItems items;
  const vec3* positions;
  // Writes the posed ones:
  Triangle* triangles;
  Facet* facets;
  FacetNormals* normals;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return items.count; }

  REMORA_FN void Run(uint32_t item) const {
    const JobItems::Item at = items[item];
    const PoseJob& job = jobs[at.job];
    const RigTriangle own = job.rig.triangles[at.index];
    Triangle triangle = triangles[job.rest.triangles + own.place];
    const vec3 rest_edge = triangle.b - triangle.a;
    triangle.a = positions[job.first_vertex + own.vertices.x];
    triangle.b = positions[job.first_vertex + own.vertices.y];
    triangle.c = positions[job.first_vertex + own.vertices.z];
    triangle.id = job.posed.facets + at.index;
    triangles[job.posed.triangles + own.place] = triangle;

    Facet facet = facets[job.rest.facets + at.index];
    const vec3 rest_normal = facet.normal;
    facet.normal = FacetNormal(TwiceTheArea(triangle.a, triangle.b, triangle.c));
    facets[triangle.id] = facet;

    // The tangent keeps its angle to the first edge.
    FacetNormals turned = normals[job.rest.facets + at.index];
    const vec3 tangent = UnpackDirection(turned.tangent);
    const vec3 from = UnitAcross(rest_normal, rest_edge);
    const vec3 to = UnitAcross(facet.normal, triangle.b - triangle.a);
    turned.tangent = PackDirection(UnitAcross(
        facet.normal, to * dot(tangent, from) +
                          cross(facet.normal, to) * dot(tangent, cross(rest_normal, from))));
    normals[triangle.id] = turned;
  }
};

// One level of each tree, after the level below it.
struct RefitNodes {
  const PoseJob* jobs;
  JobItems items;  // Indices into RigView::nodes.
  const Triangle* triangles;
  // Writes:
  BvhNode* nodes;  // The posed ones.
  Aabb* boxes;     // Of each node, before they are rounded.
  Aabb* bounds;    // Of each job's root.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return items.count; }

  REMORA_FN void Run(uint32_t item) const {
    const JobItems::Item at = items[item];
    const PoseJob& job = jobs[at.job];
    const uint32_t index = job.rig.nodes[at.index];
    const BvhNode rest = nodes[job.rest.nodes + index];
    const uint32_t first_child = rest.first_child - job.rest.nodes;
    const uint32_t first_triangle = rest.first_triangle - job.rest.triangles + job.posed.triangles;

    Aabb children[kBvhWidth];
    Aabb box;
    const Aabb* next_child = boxes + job.first_box + first_child;
    for (int slot = 0; slot < kBvhWidth; ++slot) {
      const bool is_node = (rest.inner_mask >> slot & 1) != 0;
      children[slot] = is_node ? *next_child++ : LeafBox(first_triangle, MetaOf(rest, slot));
      box.Include(children[slot]);
    }

    BvhNode node = NodeOver(box);
    node.inner_mask = rest.inner_mask;
    node.first_child = job.posed.nodes + first_child;
    node.first_triangle = first_triangle;
    node.meta[0] = rest.meta[0];
    node.meta[1] = rest.meta[1];
    for (int slot = 0; slot < kBvhWidth; ++slot) {
      if (MetaOf(rest, slot) != 0) SetChildBox(node, slot, children[slot]);
    }
    nodes[job.posed.nodes + index] = node;
    boxes[job.first_box + index] = box;
    if (index == 0) bounds[at.job] = box;
  }

 private:
  REMORA_FN static uint32_t MetaOf(const BvhNode& node, int slot) {
    return node.meta[slot / 4] >> slot % 4 * 8 & 255;
  }

  [[nodiscard]] REMORA_FN Aabb LeafBox(uint32_t first_triangle, uint32_t meta) const {
    Aabb box;
    for (int i = 0; i < CountBits(meta >> 5); ++i) {
      const Triangle& triangle = triangles[first_triangle + (meta & 31) + i];
      box.Include(triangle.a);
      box.Include(triangle.b);
      box.Include(triangle.c);
    }
    return box;
  }
};

// An emissive primitive of a posed mesh.
struct EmitterJob {
  const RigTriangle* corners;  // These two have an item for each emitter.
  const float* brightness;
  const uint32_t* nodes;    // Of the primitive's tree, the deepest first.
  uint32_t first_triangle;  // Of the posed mesh's tree.
  uint32_t rest_emitter;    // The first of each.
  uint32_t rest_node;
  uint32_t posed_emitter;
  uint32_t posed_node;
  uint32_t first_box;
};

struct EmitterBounds {
  Aabb box;
  float power;  // For each nit.
};

// One level of each light tree, after the level below it. A leaf takes its emitter from the
// triangle that rays meet.
struct RefitEmitters {
  const EmitterJob* jobs;
  JobItems items;  // Indices into EmitterJob::nodes.
  const Triangle* triangles;
  // Writes:
  Emitter* emitters;  // The posed ones.
  LightNode* nodes;
  Aabb* boxes;            // Of each node.
  EmitterBounds* bounds;  // Of each job's root.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return items.count; }

  REMORA_FN void Run(uint32_t item) const {
    const JobItems::Item at = items[item];
    const EmitterJob& job = jobs[at.job];
    const uint32_t index = job.nodes[at.index];
    LightNode node = nodes[job.rest_node + index];
    const EmitterBounds own = node.first_child == kNone ? PoseEmitter(job, node.light_or_count)
                                                        : Join(job, node.first_child);
    node.center = own.box.center();
    node.radius = length(own.box.high - own.box.low) / 2;
    node.power = own.power;
    nodes[job.posed_node + index] = node;
    boxes[job.first_box + index] = own.box;
    if (index == 0) bounds[at.job] = own;
  }

 private:
  [[nodiscard]] REMORA_FN EmitterBounds PoseEmitter(const EmitterJob& job, uint32_t index) const {
    const Triangle& t = triangles[job.first_triangle + job.corners[index].place];
    Emitter emitter = emitters[job.rest_emitter + index];
    emitter.a = t.a;
    emitter.b = t.b;
    emitter.c = t.c;
    emitters[job.posed_emitter + index] = emitter;
    return {{min(t.a, min(t.b, t.c)), max(t.a, max(t.b, t.c))},
            static_cast<float>(length(TwiceTheArea(t.a, t.b, t.c)) / 2) * job.brightness[index]};
  }

  [[nodiscard]] REMORA_FN EmitterBounds Join(const EmitterJob& job, uint32_t child) const {
    Aabb box = boxes[job.first_box + child];
    box.Include(boxes[job.first_box + child + 1]);
    return {box, nodes[job.posed_node + child].power + nodes[job.posed_node + child + 1].power};
  }
};

}  // namespace remora
