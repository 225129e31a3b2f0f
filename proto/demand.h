// Which bricks a client needs, and how much. The server streams by it, and a client pages a baked
// file by it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/brick.h"

namespace remora {

// The protocol's limits and defaults, which stream.proto explains.
inline constexpr size_t kMaxViews = 16;
inline constexpr size_t kMaxSpots = 65536;
inline constexpr size_t kMaxLiveRays = 16384;
inline constexpr size_t kMaxBatchSamples = 32768;
inline constexpr size_t kMaxListedBricks = 131072;
inline constexpr uint32_t kMinBytesPerSecond = 1000;
inline constexpr uint32_t kDefaultBytesPerSecond = 480000;
inline constexpr uint32_t kMinTableCells = 1024;
inline constexpr uint32_t kDefaultTableCells = 393216;
inline constexpr uint32_t kMaxTableCells = 1 << 22;

// Wants the light that can be seen from a position, all the way round.
struct ViewRequest {
  dvec3 position_m{0};
  vec3 forward{0};  // What lies ahead comes first. Any length; zero prefers nothing.
  vec3 velocity_m_s{0};
  float resolution_scale = 1;  // From 1/16 to 4.

  bool operator==(const ViewRequest&) const = default;
};

// Wants the cells that a look-up at one point reads.
struct SpotRequest {
  dvec3 position_m{0};
  vec3 normal{0};         // Any length. Zero asks for air cells.
  float footprint_m = 0;  // Zero asks for the finest cells.

  bool operator==(const SpotRequest&) const = default;
};

}  // namespace remora
