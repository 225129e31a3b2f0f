// The kernels that run stages on a GPU. Each is launched to fill the GPU once and reads its own
// amount of work, so the host never waits between the stages of a tick.
#pragma once

#include <cuda/std/array>
#include <cuda/std/bit>

#include "kernels/device/device.h"
#include "kernels/scene/bvh.h"

namespace remora {

inline constexpr int kBlockSize = 128;
inline constexpr uint32_t kAllLanes = ~0u;

struct Launch {
  Frame frame;
  BvhView bvh;
  uint32_t* next_item;  // Zero at the launch.
};

__device__ inline int CountLanes(bool holds) { return __popc(__ballot_sync(kAllLanes, holds)); }

template <typename S>
__device__ void CountWarpRays(const Launch& launch, uint32_t rays) {
  for (int lanes = 16; lanes > 0; lanes /= 2) rays += __shfl_down_sync(kAllLanes, rays, lanes);
  if (threadIdx.x % 32 == 0) CountRays<S>(launch.frame, rays);
}

class BvhTracer {
 public:
  __device__ explicit BvhTracer(const Launch& launch) : launch_(launch) {}

  // One copy serves the dozen places where a survey casts a ray.
  __device__ __noinline__ Hit Trace(Ray ray) {
    ++rays_;
    return TraceBvh(launch_.bvh, launch_.frame.surfaces, ray);
  }

  __device__ uint32_t rays() const { return rays_; }

 private:
  const Launch& launch_;
  uint32_t rays_ = 0;
};

// For a warp that works on one item. See survey.h.
class WarpTracer : public BvhTracer {
 public:
  using BvhTracer::BvhTracer;

  template <typename Find, typename Take>
  __device__ static void Share(uint32_t count, Find find, Take take) {
    using Found = decltype(find(0));
    using Words = cuda::std::array<uint32_t, sizeof(Found) / 4>;
    for (uint32_t first = 0; first < count; first += 32) {
      const uint32_t i = first + threadIdx.x % 32;
      const Found own = i < count ? find(i) : Found{};
      for (uint32_t lanes = __ballot_sync(kAllLanes, bool{own}); lanes != 0; lanes &= lanes - 1) {
        auto words = cuda::std::bit_cast<Words>(own);
        for (uint32_t& word : words) word = __shfl_sync(kAllLanes, word, __ffs(lanes) - 1);
        take(cuda::std::bit_cast<Found>(words));
      }
    }
  }
  __device__ static bool is_first_lane() { return threadIdx.x % 32 == 0; }
};

// A warp an item. Items differ greatly in cost, so each warp takes the next when it is free.
template <typename S>
__global__ void __launch_bounds__(kBlockSize, 8) RunWarps(const __grid_constant__ Launch launch) {
  WarpTracer tracer(launch);
  while (true) {
    const uint32_t item =
        __shfl_sync(kAllLanes, tracer.is_first_lane() ? atomicAdd(launch.next_item, 1) : 0, 0);
    if (item >= S::Count(launch.frame)) break;
    S::Run(launch.frame, tracer, item);
  }
  CountWarpRays<S>(launch, tracer.rays());
}

// A thread an item.
template <typename S>
__global__ void __launch_bounds__(kBlockSize) RunItems(const __grid_constant__ Launch launch) {
  BvhTracer tracer(launch);
  const uint32_t count = S::Count(launch.frame);
  for (uint32_t i = blockIdx.x * kBlockSize + threadIdx.x; i < count; i += gridDim.x * kBlockSize) {
    S::Run(launch.frame, tracer, i);
  }
  CountWarpRays<S>(launch, tracer.rays());
}

// A lane's supply of rays: given the last ray's hit, Next makes another, or is out of work.
template <PathStage S>
class PathLane {
 public:
  using Stage = S;
  static constexpr int kPauseAt = 6;

  __device__ bool Next(const Launch& launch, const Hit& hit, Ray& ray) {
    const Frame& frame = launch.frame;
    if (has_path_) path_.Receive(frame, ray, hit);
    while (true) {
      if (!has_path_) {
        const uint32_t item = atomicAdd(launch.next_item, 1);
        if (item / kPathsPerJob >= S::Count(frame)) return false;
        path_ = S::Begin(frame, item / kPathsPerJob, item % kPathsPerJob, ticket_);
      }
      has_path_ = path_.NextRay(frame, ray);
      if (has_path_) return true;
      S::End(frame, path_, ticket_);
      S::TallyOf(frame, ticket_).AddAtomically(path_.Result());
    }
  }

 private:
  Path path_;
  typename S::Ticket ticket_;
  bool has_path_ = false;
};

class CastLane {
 public:
  using Stage = CastRays;
  static constexpr int kPauseAt = 26;

  __device__ bool Next(const Launch& launch, const Hit& hit, Ray& ray) {
    if (item_ != kNone) CastRays::Record(launch.frame, item_, ray, hit);
    item_ = atomicAdd(launch.next_item, 1);
    if (item_ >= CastRays::Count(launch.frame)) return false;
    ray = launch.frame.rays[item_];
    return true;
  }

 private:
  uint32_t item_ = kNone;
};

// Keeps warps full. Rays differ greatly in length, so once enough lanes of a warp have finished,
// the others pause their traversal while those shade and take new rays: when kPauseAt of 32 are
// left. Lanes that have triangles to test wait until more than kTriangleQuorum of 32 do.
template <typename Lane>
__global__ void __launch_bounds__(kBlockSize, 8) RunLanes(const __grid_constant__ Launch launch) {
  constexpr int kTriangleQuorum = 6;
  Lane lane;
  Ray ray;
  Traversal traversal;
  Traversal::Stack stack;
  bool has_work = true;
  bool is_tracing = false;
  uint32_t rays = 0;
  while (true) {
    if (has_work && !is_tracing) {
      has_work = is_tracing = lane.Next(launch, traversal.hit, ray);
      traversal.Begin(launch.bvh, ray);
      rays += is_tracing;
    }
    int active = CountLanes(is_tracing);
    if (active == 0) break;
    const int pause_at = active * Lane::kPauseAt / 32;
    do {
      if (is_tracing && !traversal.has_triangles()) traversal.VisitNode(launch.bvh, ray, stack);
      while (true) {
        is_tracing = is_tracing && !traversal.done();
        const bool has_triangles = is_tracing && traversal.has_triangles();
        active = CountLanes(is_tracing);
        if (CountLanes(has_triangles) * 32 <= active * kTriangleQuorum) break;
        if (has_triangles) traversal.VisitTriangle(launch.bvh, launch.frame.surfaces, ray);
      }
    } while (active > pause_at);
  }
  CountWarpRays<typename Lane::Stage>(launch, rays);
}

}  // namespace remora
