// The few operations that a CPU and a GPU spell differently.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "shaders/maths.h"

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#endif

// For what a GPU's paths seldom need. Inlined, it would take registers from what they always do.
#ifdef __CUDACC__
#define REMORA_RARE_FN __host__ __device__ __noinline__ inline
#else
#define REMORA_RARE_FN inline
#endif

namespace remora {

inline constexpr float kPi = 3.14159265358979f;
inline constexpr float kFar = 1e30f;
inline constexpr uint32_t kNone = ~0u;

// All atomics are relaxed: a stage's writes are ordered by the end of its launch.
#ifdef __CUDA_ARCH__

template <typename T>
REMORA_FN T AtomicAdd(T& target, T value) {
  return atomicAdd(&target, value);
}
REMORA_FN uint64_t AtomicAdd(uint64_t& target, uint64_t value) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(&target), value);
}
REMORA_FN void AtomicAdd(vec4& target, vec4 v) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(&target), make_float4(v.x, v.y, v.z, v.w));
#else
  for (int i = 0; i < 4; ++i) atomicAdd(&target[i], v[i]);
#endif
}
// For a target that all threads share. The compiler sums a warp's integers first, but not its
// floats.
REMORA_FN void AddToTotal(float& total, float value) {
  const auto lanes = cooperative_groups::coalesced_threads();
  const float sum = cooperative_groups::reduce(lanes, value, cooperative_groups::plus<float>());
  if (lanes.thread_rank() == 0) atomicAdd(&total, sum);
}
REMORA_FN void AtomicMax(uint32_t& target, uint32_t value) {
  if (value > target) atomicMax(&target, value);
}
REMORA_FN uint32_t AtomicExchange(uint32_t& target, uint32_t value) {
  return atomicExch(&target, value);
}
REMORA_FN uint32_t AtomicCompareExchange(uint32_t& target, uint32_t expected, uint32_t value) {
  return atomicCAS(&target, expected, value);
}
REMORA_FN uint64_t AtomicCompareExchange(uint64_t& target, uint64_t expected, uint64_t value) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(&target), expected, value);
}
template <typename T>
REMORA_FN T AtomicLoad(const T& source) {
  return source;
}
template <typename T>
REMORA_FN void AtomicStore(T& target, T value) {
  target = value;
}

REMORA_FN uint32_t ReverseBits(uint32_t x) { return __brev(x); }
REMORA_FN int CountBits(uint32_t x) { return __popc(x); }
REMORA_FN int HighestBit(uint32_t x) { return 31 - __clz(x); }
REMORA_FN float FloatFromBits(uint32_t x) { return __uint_as_float(x); }
REMORA_FN uint32_t BitsOfFloat(float x) { return __float_as_uint(x); }
REMORA_FN float FusedMultiplyAdd(float a, float b, float c) { return __fmaf_rn(a, b, c); }
REMORA_FN float Multiply(float a, float b) { return __fmul_rn(a, b); }  // Never fused.

#else

template <typename T>
inline T AtomicAdd(T& target, T value) {
  return std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
}
inline void AtomicAdd(vec4& target, vec4 v) {
  for (int i = 0; i < 4; ++i) AtomicAdd(target[i], v[i]);
}
inline void AddToTotal(float& total, float value) { AtomicAdd(total, value); }
inline void AtomicMax(uint32_t& target, uint32_t value) {
  const std::atomic_ref shared(target);
  uint32_t old = shared.load(std::memory_order_relaxed);
  while (old < value && !shared.compare_exchange_weak(old, value, std::memory_order_relaxed)) {
  }
}
inline uint32_t AtomicExchange(uint32_t& target, uint32_t value) {
  return std::atomic_ref(target).exchange(value, std::memory_order_relaxed);
}
template <typename T>
inline T AtomicCompareExchange(T& target, std::type_identity_t<T> expected, T value) {
  std::atomic_ref(target).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
}
template <typename T>
inline T AtomicLoad(T& source) {
  return std::atomic_ref(source).load(std::memory_order_relaxed);
}
template <typename T>
inline void AtomicStore(T& target, T value) {
  std::atomic_ref(target).store(value, std::memory_order_relaxed);
}

inline uint32_t ReverseBits(uint32_t x) {
  x = ((x >> 1) & 0x55555555u) | ((x & 0x55555555u) << 1);
  x = ((x >> 2) & 0x33333333u) | ((x & 0x33333333u) << 2);
  x = ((x >> 4) & 0x0f0f0f0fu) | ((x & 0x0f0f0f0fu) << 4);
  return __builtin_bswap32(x);
}
inline int CountBits(uint32_t x) { return std::popcount(x); }
inline int HighestBit(uint32_t x) { return 31 - std::countl_zero(x); }
inline float FloatFromBits(uint32_t x) { return std::bit_cast<float>(x); }
inline uint32_t BitsOfFloat(float x) { return std::bit_cast<uint32_t>(x); }
inline float FusedMultiplyAdd(float a, float b, float c) { return a * b + c; }
inline float Multiply(float a, float b) { return a * b; }

#endif

REMORA_FN float MaxComponent(vec3 v) { return fmaxf(v.x, fmaxf(v.y, v.z)); }
REMORA_FN float Square(float x) { return x * x; }
REMORA_FN vec3 AxisOf(int axis) { return vec3(axis == 0, axis == 1, axis == 2); }

// An array in the back end's memory.
template <typename T>
struct Array {
  T* data = nullptr;
  uint32_t size = 0;

  REMORA_FN T& operator[](uint32_t i) const { return data[i]; }
};

// An array that one stage appends to and a later one reads. Items past its capacity are dropped.
template <typename T>
struct Stream {
  Array<T> items;
  uint32_t* count = nullptr;  // Of attempts, so it may exceed the capacity.

  // The index of the item, or kNone if the stream is full.
  REMORA_FN uint32_t Push(const T& item) const {  // NOLINT(modernize-use-nodiscard)
    const uint32_t index = AtomicAdd(*count, 1u);
    if (index >= items.size) return kNone;
    items[index] = item;
    return index;
  }

  [[nodiscard]] REMORA_FN uint32_t size() const { return min(*count, items.size); }
};

}  // namespace remora
