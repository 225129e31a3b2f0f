// Reflections as a player's shader reads them: their error, bytes, cost and delay.
#include "absl/strings/str_cat.h"
#include "tests/bench/gpu_timer.h"
#include "tests/bench/hall.h"
#include "tests/bench/surfaces.h"
#include "tests/bench/view_points.h"
#include "tests/support/path_tracer.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr uint32_t kReflectionSpirv[] = {
#include "reflection_shade.comp.inc"
};
constexpr std::array kRoughnesses = {0.15f, 0.3f, 0.6f};
// They leave a median noise of about 1%.
constexpr uint32_t kReflectionPaths = 1 << 17;
// The roughness at which walks and edits are judged.
constexpr float kSatin = 0.3f;

// What the pixels of a camera would reflect, by their shading normals.
std::vector<Reflection> ReflectionsAt(std::span<const ShadedPoint> points, dvec3 eye_m,
                                      float roughness) {
  std::vector<Reflection> reflections;
  for (const ShadedPoint& point : points) {
    const vec3 sight(normalize(point.position_m - eye_m));
    vec3 direction = reflect(sight, point.shading_normal);
    if (dot(direction, point.geometric_normal) <= 0)
      direction = reflect(sight, point.geometric_normal);
    reflections.push_back({{point.position_m, point.geometric_normal}, direction, roughness});
  }
  return reflections;
}

// A client with reflections, its mirror, and shaders that read them.
class Onlooker {
 public:
  explicit Onlooker(const std::string& address)
      : gpu_(Must(gpu::Gpu::Create())),
        client_(Must(Client::Open({.address = address.c_str(), .reflections = 1}))),
        mirror_(Must(Mirror::Create(client_, gpu_->mirror_options()))),
        reflections_(Must(LightMeter::ForReflections(*gpu_, mirror_))),
        light_(Must(LightMeter::Create(*gpu_, mirror_.descriptor()))) {}

  void Look(const Viewer& viewer) {
    eye_m_ = viewer.position_m;
    Must(client_.SetView(
        {ToPublic(viewer.position_m), ToPublic(viewer.forward), ToPublic(viewer.velocity_m_s)}));
  }

  bool Settle() {
    const bool settled = client_.Wait(2 * kSettlingS).ok();
    Must(CatchUp(*gpu_, mirror_, eye_m_));
    return settled;
  }

  void RunFrame() {
    Must(gpu_->Run([&](VkCommandBuffer commands) {
      mirror_.Update({.commands = commands, .origin_m = ToPublic(eye_m_)});
    }));
  }

  [[nodiscard]] std::vector<vec3> Reflect(std::span<const Reflection> at) const {
    return Read(reflections_, at, 1);
  }
  // The cells' light for a normal along the reflection.
  [[nodiscard]] std::vector<vec3> LookUpL1(std::span<const Reflection> at) const {
    return Read(light_, at, std::numbers::inv_pi_v<float>);
  }

  [[nodiscard]] RemoraClientState state() const { return client_.state(); }
  [[nodiscard]] double probe_kb() const {
    return static_cast<double>(state().probe_bytes_received) / 1000;
  }

 private:
  [[nodiscard]] std::vector<vec3> Read(const LightMeter& meter, std::span<const Reflection> at,
                                       float factor) const {
    std::vector<MeterQuery> queries;
    for (const Reflection& own : at) {
      queries.push_back({vec3(own.spot.position_m - eye_m_), MeterQuery::kViewFootprint,
                         own.spot.normal, own.direction, own.roughness});
    }
    std::vector<vec3> nits;
    for (const MeterAnswer& answer : Must(meter.Read(queries))) {
      nits.push_back(answer.irradiance_lux * factor);
    }
    return nits;
  }

  std::unique_ptr<gpu::Gpu> gpu_;
  Client client_;
  Mirror mirror_;
  LightMeter reflections_;
  LightMeter light_;
  dvec3 eye_m_{0};
};

// The cube map is a perfect one at the camera: path-traced, and filtered exactly.
void ReflectView(Figures& figures, const Shot& shot) {
  const Scene& scene = SceneNamed(shot.scene);
  const Camera& camera = CameraOf(shot);
  const auto server = ServeSceneNamed(shot.scene);
  Onlooker onlooker(server->address());
  const Stopwatch joined;
  onlooker.Look(ViewerAt(camera));
  figures.counters["settled_s"] = onlooker.Settle() ? joined.seconds() : kNever;
  figures.counters["settled_kb"] = onlooker.probe_kb();
  figures.counters["probes"] = static_cast<double>(onlooker.state().probes);
  figures.counters["baseline_cells_kb"] =
      static_cast<double>(onlooker.state().bytes_received) / 1000 - onlooker.probe_kb();

  const std::vector<ShadedPoint> points = PointsInView(scene, camera, SeededPixels()).points;
  for (const float roughness : kRoughnesses) {
    std::vector<Reflection> at = ReflectionsAt(points, camera.position_m, roughness);
    const std::vector<vec3> truth = TraceReflections(scene, at, kReflectionPaths);
    const std::string name = absl::StrCat("rough_", roughness, "_");
    Report(figures, name, Compare(onlooker.Reflect(at), truth));
    Report(figures, "baseline_l1_" + name, Compare(onlooker.LookUpL1(at), truth));
    for (Reflection& own : at) own.spot = {camera.position_m};
    Report(figures, "baseline_cube_map_" + name,
           Compare(TraceReflections(scene, at, kReflectionPaths / 8), truth));
  }
}

// Into a part of the hall that nobody has asked for. A step is the change from one frame to the
// next of the same points' reflections in the same directions, which would be a pop.
void ReflectWalking(Figures& figures) {
  const dvec3 end_m = hall::WalkerAt(hall::kWalkSeconds).position_m;
  const std::vector<Reflection> at =
      ReflectionsAt(hall::PointsAfterWalking(hall::kWalkSeconds), end_m, kSatin);
  const std::vector<vec3> truth = TraceReflections(SceneNamed("sponza"), at, kReflectionPaths);
  const auto server = ServeSceneNamed("sponza");
  Onlooker onlooker(server->address());
  onlooker.Look(hall::Standing());
  figures.counters["start_settled"] = onlooker.Settle() ? 1 : 0;
  const double first_kb = onlooker.probe_kb();
  const uint64_t first_bytes = onlooker.state().bytes_received;
  std::vector<vec3> last = onlooker.Reflect(at);
  std::vector<double> steps;
  const Stopwatch timer;
  for (int frame = 1; timer.seconds() < hall::kWalkSeconds; ++frame) {
    timer.SleepUntil(frame / 60.0);
    onlooker.Look(hall::WalkerAt(timer.seconds()));
    onlooker.RunFrame();
    const std::vector<vec3> now = onlooker.Reflect(at);
    if (timer.seconds() > hall::kWalkSeconds / 2) steps.push_back(Compare(now, last).p99);
    last = now;
  }
  const double kbit_s = 8 * (onlooker.probe_kb() - first_kb) / timer.seconds();
  figures.counters["kbit_s"] = kbit_s;
  figures.counters["baseline_cells_kbit_s"] =
      static_cast<double>(onlooker.state().bytes_received - first_bytes) / 125 / timer.seconds() -
      kbit_s;
  figures.counters["step_p99_median_frame_pct"] = Percentile(steps, 0.5);
  figures.counters["step_p99_worst_frame_pct"] = Percentile(steps, 1);
  Report(figures, "", Compare(last, truth));
}

// Until a frame has come nine tenths of the way from the old reflections' median error to that of
// the new ones once they have settled.
void TimeEdit(Figures& figures, const std::string& name, const v1::LightValues& values,
              const std::function<void(Light&)>& change) {
  Scene edited = SceneNamed("sponza");
  change(edited.lights.at(0));
  const Viewer viewer = hall::Standing();
  const std::vector<Reflection> at =
      ReflectionsAt(hall::PointsAfterWalking(0), viewer.position_m, kSatin);
  const std::vector<vec3> truth = TraceReflections(edited, at, kReflectionPaths);
  const auto server = ServeSceneNamed("sponza");
  const StreamClient editor(server->address());
  Onlooker onlooker(server->address());
  onlooker.Look(viewer);
  onlooker.Settle();
  const Errors before = Compare(onlooker.Reflect(at), truth);
  const double first_kb = onlooker.probe_kb();

  std::vector<std::pair<double, double>> errors;
  const Stopwatch timer;
  editor.SetLight(hall::SunName(), values);
  for (int frame = 1; timer.seconds() < 3; ++frame) {
    timer.SleepUntil(frame / 60.0);
    onlooker.RunFrame();
    errors.emplace_back(timer.seconds(), Compare(onlooker.Reflect(at), truth).median);
    if (frame == 30) Report(figures, name + "at_500ms_", Compare(onlooker.Reflect(at), truth));
  }
  onlooker.Settle();
  const Errors after = Compare(onlooker.Reflect(at), truth);
  const double goal = after.median + std::min(before.median - after.median, 100.0) / 10;
  const auto reached = std::ranges::find_if(errors, [&](auto own) { return own.second <= goal; });
  figures.counters[name + "ms"] = reached != errors.end() ? 1000 * reached->first : kNever;
  figures.counters[name + "kb"] = onlooker.probe_kb() - first_kb;
  Report(figures, name + "settled_", after);
  Report(figures, "baseline_" + name + "before_", before);
}

void EditToReflection(Figures& figures) {
  constexpr double kDegrees = 20;
  v1::LightValues turned;
  WriteVec3(hall::SunDirection(kDegrees), turned.mutable_direction());
  TimeEdit(figures, "sun_moved_", turned,
           [&](Light& sun) { sun.direction = hall::SunDirection(kDegrees); });
  v1::LightValues off;
  off.set_intensity(0);
  TimeEdit(figures, "sun_off_", off, [](Light& sun) { sun.intensity = 0; });
}

// The baseline is the same shader with diffuse light alone. The figure is the worst roughness's.
void ReflectCost(Figures& figures) {
  const auto server = ServeSceneNamed("sponza");
  const auto gpu = Must(gpu::Gpu::Create(preview::Renderer::GpuNeeds()));
  figures.label = gpu->device().properties.deviceName;
  Client client = Must(Client::Open({.address = server->address().c_str(), .reflections = 1}));
  const auto stage = Must(preview::LoadRenderScene(client, 60));
  const preview::Camera camera = Must(preview::FindCamera(stage->cameras, "CameraMain"));
  Must(client.SetView(preview::ViewOf(camera)));
  const std::vector<ShadedSurface> surfaces = RasteriseSurfaces(*gpu, client, stage, camera);
  static_cast<void>(client.Wait(kSettlingS));
  server->Stop();  // The GPU is now the client's alone.

  Mirror mirror = Must(Mirror::Create(client, gpu->mirror_options()));
  Must(CatchUp(*gpu, mirror, camera.position_m));
  const gpu::Buffer in =
      Must(gpu->Upload(std::as_bytes(std::span(surfaces)), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT));
  const gpu::Buffer out =
      Must(gpu::Buffer::Create(gpu->device(), surfaces.size() * sizeof(uvec2),
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, gpu::Memory::kDevice));
  struct Push {
    ivec2 size;
    float roughness;
  };
  const gpu::Compute pass = Must(gpu::Compute::Create(
      gpu->device(), {.shaders = {kReflectionSpirv}, .buffers = 4, .push_bytes = sizeof(Push)}));
  pass.Write(
      0, {mirror.descriptor(), in.descriptor(), out.descriptor(), mirror.reflection_descriptor()});
  const auto shade_ms = [&](float roughness) {
    return MedianGpuMs(*gpu, [&](VkCommandBuffer commands) {
      const Push push{kFullHd, roughness};
      pass.Bind(commands, 0, 0, &push);
      vkCmdDispatch(commands, gpu::Groups(kFullHd.x, 8), gpu::Groups(kFullHd.y, 8), 1);
    });
  };
  const double diffuse_ms = figures.counters["baseline_diffuse_ms"] = shade_ms(-1);
  for (const float roughness : kRoughnesses) {
    const double both_ms = figures.counters[absl::StrCat("rough_", roughness, "_both_ms")] =
        shade_ms(roughness);
    figures.counters["extra_ms"] = std::max(figures.counters["extra_ms"], both_ms - diffuse_ms);
  }
  figures.counters["probes"] = static_cast<double>(client.state().probes);
  figures.counters["gpu_mib"] = static_cast<double>(mirror.stats().gpu_bytes) / (1 << 20);
}

const bool kReflectionBenchmarks = MeasureEachCamera("Reflect/View", ReflectView) &&
                                   Measure("Reflect/Walking", ReflectWalking) &&
                                   Measure("Reflect/EditToReflection", EditToReflection) &&
                                   Measure("Reflect/Cost1080p", ReflectCost);

}  // namespace
}  // namespace remora::test
