// Writes a Scene as binary glTF, for tests that run the programs. Link remora_test_glb.
#pragma once

#include <filesystem>
#include <string>

#include "server/scene/scene.h"

namespace remora::test {

// glTF has no place for the sky or for `baked`: pass --sky and --baked-light.
std::string ToGlb(const Scene& scene);

// Returns the path.
std::string WriteGlb(const Scene& scene, const std::filesystem::path& path);

}  // namespace remora::test
