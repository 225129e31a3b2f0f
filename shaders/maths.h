// The key and cell maths of the shaders, for C++ and CUDA.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda.h>  // GLM looks for CUDA_VERSION.
#include <cuda_fp16.h>
#define REMORA_FN __host__ __device__ __forceinline__
#else
#define REMORA_FN inline
#endif
#define REMORA_CONST inline constexpr

#include <glm/glm.hpp>

namespace remora {

// NOLINTBEGIN: GLSL's own names.
using uint = uint32_t;
using glm::abs, glm::ceil, glm::clamp, glm::floor, glm::fract, glm::log2, glm::max, glm::min;
using glm::cross, glm::dot, glm::length, glm::mix, glm::normalize;
using glm::dvec3, glm::ivec2, glm::ivec3, glm::uvec2, glm::uvec3, glm::uvec4;
using glm::vec2, glm::vec3, glm::vec4;

// NOLINTEND

// GLM converts half floats bit by bit, where a GPU has an instruction.
#ifdef __CUDA_ARCH__
REMORA_FN uint PackHalves(vec2 v) {
  const __half2_raw halves = __floats2half2_rn(v.x, v.y);
  return halves.x | (uint{halves.y} << 16);
}
REMORA_FN vec2 UnpackHalves(uint bits) {
  return {__half2float(__ushort_as_half(bits & 0xffff)),
          __half2float(__ushort_as_half(bits >> 16))};
}
#else
REMORA_FN uint PackHalves(vec2 v) { return glm::packHalf2x16(v); }
REMORA_FN vec2 UnpackHalves(uint bits) { return glm::unpackHalf2x16(bits); }
#endif

#define packHalf2x16 PackHalves
#define unpackHalf2x16 UnpackHalves
#include "shaders/remora_cell.glsl"
#undef packHalf2x16
#undef unpackHalf2x16

// A key as one number. Zero is no key.
using Key = uint64_t;
REMORA_FN Key JoinKey(uvec2 key) { return key.x | (Key{key.y} << 32); }
REMORA_FN uvec2 SplitKey(Key key) { return {static_cast<uint>(key), static_cast<uint>(key >> 32)}; }

// A cell under its key, 32 bytes. Without kRemoraPresent it says that the key is withdrawn.
struct KeyedCell {
  Key key = 0;
  RemoraCell cell{};
};

// The stream carries a cell's slope in whole steps, this many to a slope as large as its luminance.
// More steps cost bytes, and fewer show as bands on curved surfaces. An air cell is read at every
// normal, so it needs more. Both are part of the brick format.
inline constexpr float kSlopeStepsOnSurface = 8;
inline constexpr float kSlopeStepsInAir = 16;
REMORA_FN float SlopeSteps(int facing) {
  if (facing == kRemoraAir) return kSlopeStepsInAir;
  return kSlopeStepsOnSurface;
}

// Where a world's cells lie.
struct Lattice {
  dvec3 origin_m{0};  // The low corner of cell (0, 0, 0), on every level.
  float cell_size_m = 0.0625f;

  bool operator==(const Lattice&) const = default;

  [[nodiscard]] float cells_per_m() const { return 1.0f / cell_size_m; }

  [[nodiscard]] RemoraPlace Locate(dvec3 world_m) const {
    const double far_cells = kRemoraFarCells;
    const dvec3 cells = clamp((world_m - origin_m) / double{cell_size_m}, -far_cells, far_cells);
    return {ivec3(floor(cells)), vec3(cells - floor(cells))};
  }

  [[nodiscard]] dvec3 Center(Key key) const {
    const double size_m = double{cell_size_m} * (1 << RemoraKeyLevel(SplitKey(key)));
    return origin_m + (dvec3(RemoraKeyCell(SplitKey(key))) + 0.5) * size_m;
  }
};

}  // namespace remora
