// The kernels that run stages on a GPU. Each is launched to fill the GPU once and reads its own
// amount of work, so the host never waits between the stages of a tick.
#pragma once

#include "kernels/bvh.h"
#include "kernels/device.h"

namespace remora {

inline constexpr int kBlockSize = 128;
inline constexpr uint32_t kAllLanes = ~0u;

struct Launch {
  Frame frame;
  BvhView bvh;
  uint32_t* next_item;  // Zero at the launch.
  int tune_refill, tune_triangles;
};

__device__ inline void CountRays(uint64_t& total, uint32_t rays) {
  for (int lanes = 16; lanes > 0; lanes /= 2) rays += __shfl_down_sync(kAllLanes, rays, lanes);
  if (threadIdx.x % 32 == 0 && rays > 0) AtomicAdd(total, uint64_t{rays});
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

// A thread an item.
template <typename S>
__global__ void __launch_bounds__(kBlockSize) RunItems(const __grid_constant__ Launch launch) {
  BvhTracer tracer(launch);
  const uint32_t count = S::Count(launch.frame);
  for (uint32_t i = blockIdx.x * kBlockSize + threadIdx.x; i < count; i += gridDim.x * kBlockSize) {
    S::Run(launch.frame, tracer, i);
  }
  CountRays(launch.frame.counters->tick.rays, tracer.rays());
}

// A lane's supply of rays: given the last ray's hit, Next makes another, or is out of work.
template <PathStage S>
class PathLane {
 public:
  static constexpr bool kTracesPaths = true;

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
  static constexpr bool kTracesPaths = false;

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
// the others pause their traversal while those shade and take new rays.
template <typename Lane, int kBlocksPerSm>
__global__ void __launch_bounds__(kBlockSize, kBlocksPerSm)
    RunLanes(const __grid_constant__ Launch launch) {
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
    const int busy = __popc(__ballot_sync(kAllLanes, is_tracing));
    if (busy == 0) break;
    const int pause_at = busy * launch.tune_refill / 32;
    do {
      if (is_tracing && !traversal.has_triangles()) traversal.VisitNode(launch.bvh, ray, stack);
      __syncwarp();
      do {
        if (is_tracing && traversal.has_triangles()) {
          traversal.VisitTriangle(launch.bvh, launch.frame.surfaces, ray);
        }
      } while (__popc(__ballot_sync(kAllLanes, is_tracing && traversal.has_triangles())) >=
               launch.tune_triangles);
      is_tracing = is_tracing && !traversal.done();
    } while (__popc(__ballot_sync(kAllLanes, is_tracing)) > pause_at);
  }
  CountRays(launch.frame.counters->tick.rays, rays);
  if (Lane::kTracesPaths) CountRays(launch.frame.counters->tick.path_rays, rays);
}

}  // namespace remora
