// A skinned figure that walks on the spot.
#pragma once

#include "server/scene/scene.h"

namespace remora::test {

inline constexpr int kWalkerJoints = 25;

// It is 1.75 m high, stands on the origin and faces +z. Its primitives are a trunk, two legs and
// two arms, each closed and bent by five joints. One morph target makes it stouter. It has
// 10 x rings x segments triangles.
Mesh MakeWalker(int material, int rings, int segments);

// Two steps take 2 pi.
Deformation WalkerPose(double phase_rad);

// A mesh without a rig that has the shape of that pose.
Mesh Baked(Mesh mesh, const Deformation& pose);

}  // namespace remora::test
