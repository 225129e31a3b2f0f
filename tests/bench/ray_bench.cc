// How fast rays are traced.

#include "server/world/device_scene.h"
#include "tests/bench/harness.h"
#include "tests/bench/timed_world.h"
#include "tests/bench/view_points.h"
#include "tests/bench/vulkan_tracer.h"
#include "tests/support/lit_world.h"

namespace remora::test {
namespace {

// Whole ticks of a world that never settles, once its cells are found: bounce and shadow rays,
// shading, and all the other stages.
double GigaraysPerSecond(const Shot& shot, Backend backend, bool plain) {
  WorldOptions options;
  options.backend = backend;
  options.settled_error = 1e-4f;
  options.plain = plain;
  TimedWorld timed(SceneNamed(shot.scene), options);
  timed.world().SetInterest(1, {{ViewerAt(CameraOf(shot))}, {}});
  const auto tick_for = [&](double seconds) {
    timed.TickUntil([](const TickResult&) { return false; }, seconds);
    return timed.world().stats();
  };
  const WorldStats before = tick_for(0.6);
  const WorldStats after = tick_for(0.6);
  return static_cast<double>(after.rays - before.rays) / (after.busy_ms - before.busy_ms) / 1e6;
}

void PathRate(Figures& figures) {
  const Shot shot{"sponza", "CameraMain"};
  figures.counters["Grays_s"] = GigaraysPerSecond(shot, BestBackend(), false);
  figures.counters["plain_paths_Grays_s"] = GigaraysPerSecond(shot, BestBackend(), true);
  figures.counters["baseline_cpu_Grays_s"] = GigaraysPerSecond(shot, Backend::kCpu, false);
}

std::vector<vec3> CornersOf(const Scene& scene) {
  std::vector<vec3> corners;
  for (const Instance& instance : scene.instances) {
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      for (const uint32_t index : primitive.indices) {
        corners.emplace_back(instance.to_world * glm::dvec4(primitive.positions[index], 1));
      }
    }
  }
  return corners;
}

class Caster {
 public:
  explicit Caster(const Scene& scene) { scene_.Set(scene).value(); }

  std::vector<SpotView> Cast(std::span<const Ray> rays) {
    rays_.Assign(*device_, rays);
    landings_ = Buffer<SpotView>(*device_, rays.size());
    Milliseconds();
    return landings_.Download(rays.size());
  }

  // To cast the same rays again.
  double Milliseconds() {
    const Stopwatch watch;
    device_->Run(CastRays{scene_.view(), rays_.view(), landings_.data()});
    if (const absl::Status status = device_->Finish(); !status.ok()) {
      throw absl::BadStatusOrAccess(status);
    }
    return 1000 * watch.seconds();
  }

 private:
  std::unique_ptr<Device> device_ = MakeCudaDevice().value();
  DeviceScene scene_{*device_, dvec3(0)};
  Buffer<Ray> rays_;
  Buffer<SpotView> landings_;
};

// The third segments of diffuse paths from a point, in random order.
std::vector<Ray> IncoherentRays(Caster& caster, vec3 start) {
  Random random(1);
  std::vector<Ray> rays(1 << 23);
  for (Ray& ray : rays) ray = {start, kFar, SampleCap(random.Next2(), -1), false};
  for (int bounce = 0; bounce < 2; ++bounce) {
    const std::vector<SpotView> landings = caster.Cast(rays);
    rays.clear();
    for (const SpotView& at : landings) {
      if (at.normal == vec3(0)) continue;
      rays.push_back({at.position + 1e-4f * at.normal, kFar,
                      Basis(at.normal).ToWorld(SampleCosine(random.Next2())), false});
    }
  }
  return rays;
}

// Cut-outs are solid for both, so that neither runs a shader during traversal.
void ClosestHits(Figures& figures) {
  const Shot shot{"sponza", "CameraMain"};
  Scene scene = SceneNamed(shot.scene);
  for (Material& material : scene.materials) material.alpha_mode = AlphaMode::kOpaque;
  Caster caster(scene);
  const std::vector<Ray> rays = IncoherentRays(caster, CameraOf(shot).position_m);
  const auto count = static_cast<double>(rays.size());
  const std::vector<SpotView> ours = caster.Cast(rays);
  std::vector<double> times_ms(21);
  for (double& ms : times_ms) ms = caster.Milliseconds();
  figures.counters["Grays_s"] = count / Percentile(times_ms, 0.5) / 1e6;

  const VulkanCast theirs = CastWithVulkan(CornersOf(scene), rays);
  double differing = 0;
  for (size_t i = 0; i < rays.size(); ++i) {
    const float distance =
        ours[i].normal == vec3(0) ? -1 : length(ours[i].position - rays[i].origin);
    differing += std::abs(distance - theirs.distances[i]) > 1e-3f ? 1 : 0;
  }
  figures.counters["baseline_vulkan_Grays_s"] = count / theirs.ms / 1e6;
  figures.counters["hits_that_differ_pct"] = 100 * differing / count;
}

const bool kRayBenchmarks =
    Measure("Rays/Paths", PathRate) && Measure("Rays/ClosestHits", ClosestHits);

}  // namespace
}  // namespace remora::test
