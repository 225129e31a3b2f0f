// Turns the pixels of a picture that lack their cells into rays that ask the server for them.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "client/stream/session.h"

namespace remora {

// The pixels looked at, along each side of a picture. More cost GPU time and reading back, and
// fewer take more frames to find a small miss.
inline constexpr uint32_t kMissGridSide = 32;
inline constexpr size_t kMissGridPixels = size_t{kMissGridSide} * kMissGridSide;

// Where in its tile of the grid each pixel of the n-th picture is looked at, from 0 to 1.
glm::dvec2 MissJitter(uint32_t picture);

struct Miss {
  dvec3 position_m;
  vec3 normal;
  float footprint_m;
};

class MissRays {
 public:
  // The rays for one frame. It visits some or all of the `pixels`, in an order that `picture`
  // shifts, and skips the cells that it has asked for lately.
  std::vector<RayRequest> Pick(const Lattice& lattice, uint32_t picture, size_t pixels,
                               absl::FunctionRef<std::optional<Miss>(size_t pixel)> miss_at);

 private:
  absl::flat_hash_set<Key> asked_;  // Cells whose rays are under way.
  std::chrono::steady_clock::time_point asked_since_;
};

}  // namespace remora
