// From a node's skin and weights to the pose of its mesh.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "server/scene/scene.h"

namespace remora {

// Null for an id that no node has.
using NodeFinder = absl::FunctionRef<const Node*(uint32_t id)>;

// For Instance::deformation: null if the node leaves the mesh as it is.
std::shared_ptr<const Deformation> DeformationOf(const Node& node, const Mesh& mesh,
                                                 NodeFinder find);

// Gives each skin of a loaded scene its root, the lowest node that is above or among its joints and
// its own node, and the matrix that keeps the mesh where the file has it.
void RootSkins(Scene& scene);

}  // namespace remora
