// What the scene fuzzer checks and how it varies a file, shared with its quick seeded version.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace remora::test {

// Loads the bytes under small limits, and returns whether they were a scene. Throws unless it is a
// one-line error, or a scene that keeps every promise of scene.h.
bool CheckSceneBytes(std::string_view file);

// A .glb with a few values of its JSON, or bytes of its buffer, changed. Given anything else, it
// starts from one of the test forms.
std::string MutateScene(std::string_view glb, uint32_t seed);

}  // namespace remora::test
