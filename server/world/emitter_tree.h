// The host's work on an emissive primitive: its emitters, and the tree that chooses among them.
#pragma once

#include <vector>

#include "server/world/content_change.h"
#include "server/world/job_passes.h"

namespace remora {

// What the tree over the glows needs to know of a primitive, in its mesh's space.
struct EmitterSummary {
  Aabb box;
  double power = 0;       // For each nit.
  glm::dmat3 normals{0};  // The mean of normal x normal^T, by power.
};

struct EmitterTree {
  // `middle` is the origin of the mesh's space on the device.
  EmitterTree(const Primitive& primitive, BoundTexture emission, dvec3 middle);

  BoundTexture texture;
  std::vector<Emitter> emitters;
  std::vector<LightNode> nodes;
  EmitterSummary summary;

  // These two are only for a primitive with a rig. All its triangles are in the tree, as a pose
  // may give any of them an area.
  std::vector<float> brightness;  // Of the texture, by emitter.
  TreeLevels levels;
};

}  // namespace remora
