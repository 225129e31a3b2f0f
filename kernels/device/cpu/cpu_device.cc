// The CPU back end: oneTBB runs the stages and Embree intersects their rays.

#include <sys/mman.h>

#include <cstring>
#include <utility>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "kernels/device/device.h"
#include "kernels/scene/embree.h"

namespace remora {
namespace {

#if REMORA_EMBREE == 4
using QueryContext = RTCRayQueryContext;
#else
using QueryContext = RTCIntersectContext;
#endif

class EmbreeTracer {
 public:
  EmbreeTracer(std::span<const EmbreeScene> layers, const SurfaceView& surfaces)
      : layers_(layers), query_{{}, &surfaces, 0} {
#if REMORA_EMBREE == 4
    rtcInitRayQueryContext(&query_.context);
#else
    rtcInitIntersectContext(&query_.context);
#endif
  }

  Hit Trace(const Ray& ray) {
    ++rays_;
    Hit hit{ray.length, kNone, vec2(0)};
    if (!(MaxComponent(abs(ray.origin)) < 1e17f && dot(ray.direction, ray.direction) < 2))
      return hit;
    for (uint32_t layer = 0; layer < layers_.size() && !(hit && ray.any_hit); ++layer) {
      if (layers_[layer] != nullptr) TraceLayer(layer, ray, hit);
    }
    return hit;
  }

  template <typename Find, typename Take>
  static void Share(uint32_t count, Find find, Take take) {
    for (uint32_t i = 0; i < count; ++i) {
      if (const auto found = find(i)) take(found);
    }
  }
  static bool is_first_lane() { return true; }

  [[nodiscard]] uint64_t rays() const { return rays_; }

  // Lets rays through holes.
  static void Filter(const RTCFilterFunctionNArguments* arguments) {
    const auto* query = reinterpret_cast<const Query*>(arguments->context);
    const auto* ray = reinterpret_cast<const RTCRay*>(arguments->ray);
    const auto* hit = reinterpret_cast<const RTCHit*>(arguments->hit);
    if (!query->surfaces->Blocks(query->layer << kLayerShift | hit->primID, {hit->u, hit->v},
                                 {ray->dir_x, ray->dir_y, ray->dir_z})) {
      arguments->valid[0] = 0;
    }
  }

 private:
  struct Query {
    QueryContext context;  // First, so that the filter gets from it to the rest.
    const SurfaceView* surfaces;
    uint32_t layer;
  };

  void TraceLayer(uint32_t layer, const Ray& ray, Hit& hit) {
    const vec3 o = ray.origin;
    const vec3 d = ray.direction;
    RTCRayHit query{{o.x, o.y, o.z, 0, d.x, d.y, d.z, 0, hit.distance, kNone, 0, 0}, {}};
    query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    query_.layer = layer;
    RTCScene scene = layers_[layer].get();
#if REMORA_EMBREE == 4
    RTCOccludedArguments occluded;
    rtcInitOccludedArguments(&occluded);
    RTCIntersectArguments intersect;
    rtcInitIntersectArguments(&intersect);
    occluded.context = intersect.context = &query_.context;
    ray.any_hit ? rtcOccluded1(scene, &query.ray, &occluded)
                : rtcIntersect1(scene, &query, &intersect);
#else
    ray.any_hit ? rtcOccluded1(scene, &query_.context, &query.ray)
                : rtcIntersect1(scene, &query_.context, &query);
#endif
    if (query.ray.tfar < 0 && hit.distance >= 0) hit.triangle = 0;  // Occluded.
    if (query.hit.geomID != RTC_INVALID_GEOMETRY_ID) {
      hit = {query.ray.tfar, layer << kLayerShift | query.hit.primID, {query.hit.u, query.hit.v}};
    }
  }

  std::span<const EmbreeScene> layers_;
  Query query_;
  uint64_t rays_ = 0;
};

template <RayStage S>
void RunItem(const S& stage, EmbreeTracer& tracer, uint32_t index) {
  stage.Run(tracer, index);
}

template <PathStage S>
void RunItem(const S& stage, EmbreeTracer& tracer, uint32_t job) {
  Tally sum{};
  typename S::Origin origin{};
  for (uint32_t lane = 0; lane < kPathsPerJob; ++lane) {
    Path path = stage.Begin(job, lane, origin);
    for (Ray ray{}; path.NextRay(stage.scene, ray);) stage.Continue(path, ray, tracer.Trace(ray));
    stage.End(path, origin);
    sum.Add(path.Result());
  }
  if constexpr (SummingStage<S>) stage.TallyOf(origin).AddAtomically(sum);
}

template <typename S>
void RunItems(const S& stage, std::span<const EmbreeScene> layers) {
  tbb::parallel_for(tbb::blocked_range<uint32_t>(0, stage.Count()), [&](const auto& range) {
    if constexpr (RayStage<S>) {
      EmbreeTracer tracer(layers, stage.scene.surfaces);
      for (uint32_t i = range.begin(); i != range.end(); ++i) RunItem(stage, tracer, i);
      if (stage.ray_count != nullptr) AtomicAdd(*stage.ray_count, tracer.rays());
    } else {
      for (uint32_t i = range.begin(); i != range.end(); ++i) stage.Run(i);
    }
  });
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(uint32_t threads)
      : arena_(threads == 0 ? tbb::task_arena::automatic : static_cast<int>(threads)) {}

  // Mapped pages are zero, and cost nothing until they are touched.
  void* Allocate(size_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      status_.Update(absl::ResourceExhaustedError("out of memory"));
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
  void Upload(void* to, const void* from, size_t bytes) override {
    if (status_.ok()) std::memcpy(to, from, bytes);
  }
  void Download(void* to, const void* from, size_t bytes) override { Upload(to, from, bytes); }

  void SetTriangles(int layer, std::span<const Triangle> triangles) override {
    layers_[kMovingLayer].reset();
    layers_[layer].reset();
    if (triangles.empty() || !status_.ok()) return;
    const EmbreeGeometry geometry(rtcNewGeometry(embree_.get(), RTC_GEOMETRY_TYPE_TRIANGLE),
                                  rtcReleaseGeometry);
    auto* vertices = static_cast<vec3*>(
        rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                                sizeof(vec3), 3 * triangles.size()));
    auto* indices = static_cast<uvec3*>(
        rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                                sizeof(uvec3), triangles.size()));
    if (vertices != nullptr && indices != nullptr) {
      for (uint32_t i = 0; i < triangles.size(); ++i) {
        indices[i] = 3 * i + uvec3(0, 1, 2);
        vertices[indices[i].x] = triangles[i].a;
        vertices[indices[i].y] = triangles[i].b;
        vertices[indices[i].z] = triangles[i].c;
      }
      rtcSetGeometryIntersectFilterFunction(geometry.get(), EmbreeTracer::Filter);
      rtcSetGeometryOccludedFilterFunction(geometry.get(), EmbreeTracer::Filter);
      rtcCommitGeometry(geometry.get());
      layers_[layer].reset(rtcNewScene(embree_.get()));
      rtcSetSceneFlags(layers_[layer].get(), RTC_SCENE_FLAG_ROBUST);
      rtcAttachGeometry(layers_[layer].get(), geometry.get());
      arena_.execute([&] { rtcCommitScene(layers_[layer].get()); });
    }
    if (rtcGetDeviceError(embree_.get()) != RTC_ERROR_NONE) {
      status_.Update(absl::ResourceExhaustedError("out of memory while building the BVH"));
    }
  }

  void Run(const Stage& stage) override {
    if (!status_.ok()) return;
    arena_.execute([&] { std::visit([&](const auto& s) { RunItems(s, layers_); }, stage); });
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

 private:
  tbb::task_arena arena_;
  EmbreeDevice embree_ = MakeEmbreeDevice();
  EmbreeScene layers_[kLayers] = {{nullptr, rtcReleaseScene}, {nullptr, rtcReleaseScene}};
  absl::Status status_;
  size_t allocated_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> MakeCpuDevice(uint32_t threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace remora
