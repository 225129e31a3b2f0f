// The CPU back end: oneTBB runs the stages and Embree intersects their rays with triangles.

#include <sys/mman.h>

#include <cstring>
#include <string>
#include <utility>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "kernels/device/cpu/host_trace.h"
#include "kernels/device/device.h"
#include "kernels/scene/embree_query.h"

namespace remora {
namespace {

// The top levels are those that a GPU walks. Embree's own instances take several times the memory,
// and lose precision far from the origin. So are the trees of meshes that can be posed, as Embree
// can't refit a copy of a tree.
class CpuTracer {
 public:
  explicit CpuTracer(const SceneView& scene) : scene_(scene), query_(scene) {}

  Hit Trace(const Ray& ray) {
    ++rays_;
    const BvhView& bvh = scene_.bvh;
    if (bvh.embree_trees == nullptr) return TraceBvh<true>(bvh, scene_.surfaces, ray);
    Hit hit{ray.length, kNone, vec2(0)};
    absorption_.Clear();
    if (query_.Intersect(ray, kNone, hit, absorption_) || bvh.top_level_count == 0) {
      return absorption_.Apply(hit);
    }
    BoxTest boxes{};
    boxes.Aim(ray.direction);
    for (uint32_t i = 0; i < bvh.top_level_count; ++i) {
      if (Visit(bvh.top_levels[i], boxes, ray, hit)) break;
    }
    return absorption_.Apply(hit);
  }

  template <typename Find, typename Take>
  static void Share(uint32_t count, Find find, Take take) {
    for (uint32_t i = 0; i < count; ++i) {
      if (const auto found = find(i)) take(found);
    }
  }
  static bool is_first_lane() { return true; }

  [[nodiscard]] uint64_t rays() const { return rays_; }

 private:
  // A node of a top level, or an instance. True if the walk is over.
  bool Visit(uint32_t index, const BoxTest& boxes, const Ray& ray, Hit& hit) {
    if (index >= kInstanceBit) return VisitInstance(index - kInstanceBit, ray, hit);
    const BvhNode& node = scene_.bvh.nodes[index];
    const float limit = SearchLimit(scene_.surfaces, ray, hit.distance);
    const uint32_t hits = boxes.HitMask(node, ray.origin, limit, scene_.bvh.byte_bias);
    for (uvec2 pending(node.first_child, hits | node.inner_mask); pending.y >= kFirstNodeBit;) {
      if (Visit(TakeNearest(pending, boxes.octant()), boxes, ray, hit)) return true;
    }
    return false;
  }

  bool VisitInstance(uint32_t instance, const Ray& ray, Hit& hit) {
    const SurfaceView& surfaces = scene_.surfaces;
    if (surfaces.instances[instance].is_wide == 0)
      return query_.Intersect(ray, instance, hit, absorption_);
    Traversal<true>::Stack stack;
    Traversal<true> traversal;
    traversal.BeginInstance(surfaces, ray, instance, hit, stack);
    traversal.Finish(scene_.bvh, surfaces, ray, stack);
    hit = traversal.hit;
    absorption_.distance = min(absorption_.distance, stack.absorption.distance);
    return ray.any_hit && SearchLimit(surfaces, ray, hit.distance) < ray.length;
  }

  const SceneView& scene_;
  EmbreeQuery query_;
  Absorption absorption_{};  // Of the present ray.
  uint64_t rays_ = 0;
};

template <RayStage S>
void RunItem(const S& stage, CpuTracer& tracer, uint32_t index) {
  stage.Run(tracer, index);
}

template <PathStage S>
void RunItem(const S& stage, CpuTracer& tracer, uint32_t job) {
  Tally sum{};
  typename S::Origin origin{};
  for (uint32_t lane = 0; lane < kPathsPerJob; ++lane) {
    Path path = stage.Begin(job, lane, origin);
    for (Ray ray{}; path.NextRay(stage.scene, ray);) {
      const Hit hit = tracer.Trace(ray);
      stage.Continue(path, ray, hit);
      if constexpr (WatchingStage<S>) stage.Watch(path, ray, hit, origin);
    }
    stage.End(path, origin);
    sum.Add(path.Result());
  }
  if constexpr (SummingStage<S>) stage.TallyOf(origin).AddAtomically(sum);
}

template <typename S>
void RunItems(const S& stage) {
  tbb::parallel_for(tbb::blocked_range<uint32_t>(0, stage.Count()), [&](const auto& range) {
    if constexpr (RayStage<S>) {
      CpuTracer tracer(stage.scene);
      for (uint32_t i = range.begin(); i != range.end(); ++i) RunItem(stage, tracer, i);
      if (stage.ray_count != nullptr) AtomicAdd(*stage.ray_count, tracer.rays());
    } else {
      for (uint32_t i = range.begin(); i != range.end(); ++i) stage.Run(i);
    }
  });
}

class CpuDevice final : public Device {
 public:
  CpuDevice(uint32_t threads, Intersector intersector)
      : arena_(threads == 0 ? tbb::task_arena::automatic : static_cast<int>(threads)),
        intersector_(intersector) {}

  // Mapped pages are zero, and cost nothing until they are touched.
  void* Allocate(size_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      status_.Update(absl::ResourceExhaustedError("out of memory: the system refused " +
                                                  std::to_string((bytes >> 20) + 1) + " MiB more"));
      return nullptr;
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    allocated_bytes_ += bytes;
    return memory;
  }

  void Free(void* memory, size_t bytes) override {
    munmap(memory, bytes);
    allocated_bytes_ -= bytes;
  }

  void Zero(void* memory, size_t bytes) override {
    if (status_.ok()) std::memset(memory, 0, bytes);
  }
  void Copy(void* to, const void* from, size_t bytes) override {
    if (status_.ok()) std::memcpy(to, from, bytes);
  }
  void Upload(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void Download(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }

  void RunOnHost(absl::FunctionRef<void()> work) override { arena_.execute(work); }

  void Run(const Stage& stage) override {
    if (!status_.ok()) return;
    arena_.execute([&] { std::visit([&](const auto& s) { RunItems(s); }, stage); });
  }

  void RunTogether(const Stage& first, const Stage& second) override {
    Run(first);
    Run(second);
  }

  absl::Status Finish() override { return std::exchange(status_, absl::OkStatus()); }
  [[nodiscard]] size_t allocated_bytes() const override { return allocated_bytes_; }
  [[nodiscard]] Speed speed() const override {
    constexpr double kRaysPerMsAndThread = 2000;
    return {kRaysPerMsAndThread * arena_.max_concurrency(), 1};
  }
  [[nodiscard]] Intersector intersector() const override { return intersector_; }

 private:
  tbb::task_arena arena_;
  Intersector intersector_;
  absl::Status status_;
  size_t allocated_bytes_ = 0;
};

}  // namespace

Hit TraceOnHost(const SceneView& scene, const Ray& ray) { return CpuTracer(scene).Trace(ray); }

std::unique_ptr<Device> MakeCpuDevice(uint32_t threads, Intersector intersector) {
  return std::make_unique<CpuDevice>(threads, intersector);
}

}  // namespace remora
