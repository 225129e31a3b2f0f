// How large a scene may be. docs/scenes.md lists the same numbers.
#pragma once

#include <cstdint>
#include <memory>

#include "proto/transport/edit_limits.h"

namespace remora {

class MemoryBudget;

struct SceneLimits {
  uint64_t triangles = 100'000'000;                 // Each mesh counted once.
  uint64_t instances = 4'000'000;                   // And as many nodes.
  uint64_t nesting = 1024;                          // Of nodes, and of the JSON.
  uint64_t texture_side = edit_limits::kImageSide;  // Texels. A panorama may be twice as wide.
  uint64_t json_bytes = uint64_t{1} << 30;
  uint64_t decoded_bytes = uint64_t{16} << 30;  // Files, vertices and texels together.
  uint64_t added_bytes = uint64_t{4} << 30;     // The assets of the meshes and textures of edits.
  uint64_t json_values = UINT64_MAX;
  std::shared_ptr<MemoryBudget> memory{};  // The world's, if the scene is to be served.
};

// Of one uploaded asset. proto/transport/edit_limits.h has the limits that clients check too.
inline constexpr uint64_t kMaxDecodedAssetBytes = uint64_t{2} << 30;

inline constexpr uint64_t kMaxAddedContent = 65536;  // Meshes, and as many materials and textures.
inline constexpr uint64_t kMaxNameBytes = 1024;
inline constexpr uint64_t kMaxGrants = 256;         // On one thing.
inline constexpr uint64_t kMaxListedSkips = 10000;  // In the result of a batch.

// Of a vertex. It leaves room to scale and to multiply two coordinates in a float.
inline constexpr float kMaxCoordinate = 1e12f;

// No geometry or light stands further from the origin, so floats derived from it stay finite.
inline constexpr double kMaxSceneReachM = 1e9;

// Of a light's radius, width and height. Four such lengths still multiply in a float.
inline constexpr float kMaxLightSizeM = 1e6f;

// The most that a light, an emitter or the sky gives, in its own unit.
inline constexpr float kMaxLightQuantity = 1e15f;

}  // namespace remora
