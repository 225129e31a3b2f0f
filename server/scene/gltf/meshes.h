// glTF's meshes, as indexed triangles with their rigs.
#pragma once

#include <cstdint>
#include <vector>

#include "server/scene/gltf/document.h"
#include "server/scene/scene.h"

namespace remora::gltf {

// The pose that a mesh has in its file.
struct FilePose {
  std::vector<float> morph_weights;
  std::vector<glm::mat4> joints;  // From bind space to the node's. Empty without a skin.
};

// What the file says that a mesh has, found without reading a buffer.
uint64_t StatedTriangles(const Document& document, const Json& mesh);

// Leaves out points, lines and triangles of no area. A primitive without a material gets the index
// after the file's last. Throws Error.
Mesh ReadMesh(Document& document, const Json& mesh, const FilePose& pose);

}  // namespace remora::gltf
