// glTF's materials, textures and images.
#pragma once

#include "server/scene/gltf/document.h"
#include "server/scene/scene.h"

namespace remora::gltf {

// Fills `scene.materials` in the file's order, and `scene.images` with those that they use. An
// image that can't be had is a warning, and its texture is left out. Throws Error.
void ReadMaterials(Document& document, Scene& scene);

}  // namespace remora::gltf
