// How large a scene may be. docs/scenes.md lists the same numbers.
#pragma once

#include <cstdint>

namespace remora {

struct SceneLimits {
  uint64_t triangles = 100'000'000;  // Each mesh counted once.
  uint64_t instances = 4'000'000;    // And as many nodes.
  uint64_t nesting = 1024;           // Of nodes, and of the JSON.
  uint64_t texture_side = 16384;     // Texels. A panorama may be twice as wide.
  uint64_t json_bytes = uint64_t{1} << 30;
  uint64_t decoded_bytes = uint64_t{16} << 30;  // Files, vertices and texels together.
};

// No geometry or light stands further from the origin, so floats derived from it stay finite.
inline constexpr double kMaxSceneReachM = 1e9;

// The most that a light, an emitter or the sky gives, in its own unit.
inline constexpr float kMaxLightQuantity = 1e15f;

}  // namespace remora
