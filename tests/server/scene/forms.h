// One small scene, and the forms that exporters can give it.
#pragma once

#include <string>
#include <vector>

#include "server/scene/scene.h"
#include "tests/support/gltf_file.h"

namespace remora::test {

// A shut room with a textured floor, three turned and mirrored copies of one prop, a glowing panel
// and a spot light. Every vertex is a multiple of 1/16 m, so that quantising loses nothing.
Scene FormsScene();

struct Form {
  std::string name;
  GltfFile file;
};

// The plain form first. All hold the same triangles and the same light.
std::vector<Form> AllForms();

}  // namespace remora::test
