// The rigs of a mesh's primitives, laid out for the stages that pose it.
#pragma once

#include <vector>

#include "kernels/scene/bvh_builder.h"
#include "server/scene/scene.h"
#include "server/world/job_passes.h"

namespace remora {

// See RigView. Weights and offsets of zero are left out.
struct FlatRig {
  // `bvh` is the mesh's refittable tree.
  FlatRig(const Mesh& mesh, const Bvh& bvh);

  std::vector<RigVertex> vertices;  // And one more, which ends the last one's lists.
  std::vector<JointWeight> joints;
  std::vector<MorphOffset> offsets;
  std::vector<RigTriangle> triangles;
  TreeLevels levels;
};

}  // namespace remora
