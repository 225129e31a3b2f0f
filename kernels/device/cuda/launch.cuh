// The kernels that run stages on a GPU. Each is launched to fill the GPU once and reads its own
// amount of work, so the host never waits between the stages of a tick.
#pragma once

#include <cuda/std/array>
#include <cuda/std/bit>
#include <new>

#include "kernels/device/device.h"
#include "kernels/scene/bvh.h"

namespace remora {

// Threads in a block, and the blocks of a tracing kernel that must fit one multiprocessor, which
// leaves a thread 64 registers. With fewer blocks, memory latency shows; with more, registers
// spill.
inline constexpr int kBlockSize = 128;
inline constexpr int kTracingBlocks = 8;
// A warp that works on one item has a block to itself. In a larger block, one slow item would hold
// the idle warps' registers too, and keep other kernels out. Some GPUs take only 16 blocks on a
// multiprocessor, so this kernel is limited by its registers, and not by a count of blocks.
inline constexpr int kWarpBlockSize = 32;
inline constexpr int kWarpRegisters = 64;
inline constexpr uint32_t kAllLanes = ~0u;

template <typename S>
struct Launch {
  S stage;
  uint32_t* next_item;  // Zero at the launch.
};

__device__ inline int CountLanes(bool holds) { return __popc(__ballot_sync(kAllLanes, holds)); }

__device__ inline void CountWarpRays(uint64_t* ray_count, uint32_t rays) {
  for (int lanes = 16; lanes > 0; lanes /= 2) rays += __shfl_down_sync(kAllLanes, rays, lanes);
  if (threadIdx.x % 32 == 0 && rays > 0 && ray_count != nullptr)
    AtomicAdd(*ray_count, uint64_t{rays});
}

class BvhTracer {
 public:
  __device__ explicit BvhTracer(const SceneView& scene) : scene_(scene) {}

  __device__ Hit Trace(const Ray& ray) {
    ++rays_;
    return Walk(scene_, ray);
  }

  __device__ uint32_t rays() const { return rays_; }

 private:
  // One copy serves the dozen places where a survey casts a ray.
  __device__ __noinline__ static Hit Walk(const SceneView& scene, Ray ray) {
    return scene.bvh.top_level_count > 0 ? TraceBvh<true>(scene.bvh, scene.surfaces, ray)
                                         : TraceBvh<false>(scene.bvh, scene.surfaces, ray);
  }

  const SceneView& scene_;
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
__global__ void __maxnreg__(kWarpRegisters) RunWarps(const __grid_constant__ Launch<S> launch) {
  WarpTracer tracer(launch.stage.scene);
  while (true) {
    const uint32_t item =
        __shfl_sync(kAllLanes, tracer.is_first_lane() ? atomicAdd(launch.next_item, 1) : 0, 0);
    if (item >= launch.stage.Count()) break;
    launch.stage.Run(tracer, item);
  }
  CountWarpRays(launch.stage.ray_count, tracer.rays());
}

// A thread an item.
template <typename S>
__global__ void __launch_bounds__(kBlockSize) RunItems(const __grid_constant__ Launch<S> launch) {
  const uint32_t first = blockIdx.x * kBlockSize + threadIdx.x;
  const uint32_t count = launch.stage.Count();
  const uint32_t stride = gridDim.x * kBlockSize;
  if constexpr (RayStage<S>) {
    BvhTracer tracer(launch.stage.scene);
    for (uint32_t i = first; i < count; i += stride) launch.stage.Run(tracer, i);
    CountWarpRays(launch.stage.ray_count, tracer.rays());
  } else {
    for (uint32_t i = first; i < count; i += stride) launch.stage.Run(i);
  }
}

// A lane's supply of rays: given the last ray's hit, Next makes another, or is out of work.
template <PathStage S>
class PathLane {
 public:
  using Stage = S;
  static constexpr int kPauseAt = 6;

  __device__ bool Next(const Launch<S>& launch, const Hit& hit, Ray& ray) {
    const S& stage = launch.stage;
    if (has_path_) {
      stage.Continue(path_, ray, hit);
      if constexpr (WatchingStage<S>) stage.Watch(path_, ray, hit, origin_);
    }
    while (true) {
      if (!has_path_) {
        const uint32_t item = atomicAdd(launch.next_item, 1);
        if (item / kPathsPerJob >= stage.Count()) return false;
        path_ = stage.Begin(item / kPathsPerJob, item % kPathsPerJob, origin_);
      }
      has_path_ = path_.NextRay(stage.scene, ray);
      if (has_path_) return true;
      stage.End(path_, origin_);
      if constexpr (SummingStage<S>) stage.TallyOf(origin_).AddAtomically(path_.Result());
    }
  }

 private:
  Path path_;
  typename S::Origin origin_;
  bool has_path_ = false;
};

class CastLane {
 public:
  using Stage = CastRays;
  static constexpr int kPauseAt = 26;

  __device__ bool Next(const Launch<CastRays>& launch, const Hit& hit, Ray& ray) {
    if (item_ != kNone) launch.stage.Record(item_, ray, hit);
    item_ = atomicAdd(launch.next_item, 1);
    if (item_ >= launch.stage.Count()) return false;
    ray = launch.stage.rays[item_];
    return true;
  }

 private:
  uint32_t item_ = kNone;
};

// Room for one thread's lane, which no traversal touches. In registers, most of a path is spilled.
// Only Hopper is known to gain from shared memory. Most other GPUs have too little for all blocks.
template <typename Lane>
class LaneRoom {
 public:
#if __CUDA_ARCH__ == 900
  __device__ Lane& Make() {
    // With an odd number of words each, a warp's lanes fall into different banks.
    static_assert(alignof(Lane) <= sizeof(uint32_t));
    __shared__ uint32_t words[kBlockSize][sizeof(Lane) / sizeof(uint32_t) | 1];
    return *new (words[threadIdx.x]) Lane;
  }
#else
  __device__ Lane& Make() { return lane_; }

 private:
  Lane lane_;
#endif
};

// Keeps warps full. Rays differ greatly in length, so once enough lanes of a warp have finished,
// the others pause their traversal while those shade and take new rays: when kPauseAt of 32 are
// left. Lanes that have triangles to test wait until more than kTriangleQuorum of 32 do. A lower
// kPauseAt or a higher quorum leaves more lanes waiting; the reverse shades and tests with few
// lanes.
template <typename Lane, bool kInstanced>
__global__ void __launch_bounds__(kBlockSize, kTracingBlocks)
    RunLanes(const __grid_constant__ Launch<typename Lane::Stage> launch) {
  constexpr int kTriangleQuorum = 6;
  LaneRoom<Lane> room;
  Lane& lane = room.Make();
  Ray ray;
  const SceneView& scene = launch.stage.scene;
  Traversal<kInstanced> traversal;
  typename Traversal<kInstanced>::Stack stack;
  bool has_work = true;
  bool is_tracing = false;
  uint32_t rays = 0;
  while (true) {
    if (has_work && !is_tracing) {
      has_work = is_tracing = lane.Next(launch, traversal.Result(stack), ray);
      traversal.Begin(scene.bvh, scene.surfaces, ray, stack);
      rays += is_tracing;
    }
    int active = CountLanes(is_tracing);
    if (active == 0) break;
    const int pause_at = active * Lane::kPauseAt / 32;
    do {
      if (is_tracing && !traversal.has_triangles()) {
        traversal.VisitNode(scene.bvh, scene.surfaces, ray, stack);
      }
      while (true) {
        is_tracing = is_tracing && !traversal.done();
        const bool has_triangles = is_tracing && traversal.has_triangles();
        active = CountLanes(is_tracing);
        if (CountLanes(has_triangles) * 32 <= active * kTriangleQuorum) break;
        if (has_triangles) traversal.VisitTriangle(scene.bvh, scene.surfaces, ray, stack);
      }
    } while (active > pause_at);
  }
  CountWarpRays(launch.stage.ray_count, rays);
}

}  // namespace remora
