// How right the light is, and how many rays that takes.

#include "absl/strings/str_cat.h"
#include "kernels/core/sampling.h"
#include "server/scene/load.h"
#include "server/scene/shapes.h"
#include "tests/bench/player.h"
#include "tests/bench/view_points.h"
#include "tests/bench/world_mirror.h"
#include "tests/support/lit_world.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr uint32_t kPathsForTruth = 1 << 17;

// Shorter than a server's, so that the rays up to a given error are counted in finer steps.
constexpr double kCountingTickMs = 3;

WorldOptions OnBestBackend(bool plain = false) {
  WorldOptions options;
  options.backend = BestBackend();
  options.plain = plain;
  return options;
}

// A CPU gets the time that `remora probe` has for the reference scenes.
double PatienceSeconds() { return OnGpu() ? 2 : 45; }

Truth ReferenceOf(const std::string& scene) {
  return ReadTruth(std::filesystem::path(PathOfScene(scene)).replace_filename("reference.csv"));
}

// The plain path tracer, which every other error here is measured against.
void GroundTruth(Figures& figures, const std::string& scene) {
  const Truth reference = ReferenceOf(scene);
  const Truth ours = TracePoints(SceneNamed(scene), reference.points, 1 << 18);
  Report(figures, "", Compare(ours.lux, reference.lux));
}

// Every ray counts, also those that find and survey cells. The errors are those of the last tick.
void RaysUntilUsable(Figures& figures, const Shot& shot) {
  const Scene& scene = SceneNamed(shot.scene);
  const Truth truth = TraceView(scene, CameraOf(shot));
  for (const bool plain : {false, true}) {
    TimedWorld timed(scene, OnBestBackend(plain), kCountingTickMs);
    WorldMirror mirror(timed, ViewerAt(CameraOf(shot)));
    Reading reading;
    bool usable = false;
    timed.TickUntil(
        [&](const TickResult& tick) {
          reading = mirror.Read(truth.points);
          usable = Compare(reading.lux, truth.lux).median <= kUsableErrorPct;
          return usable || tick.idle;
        },
        10 * PatienceSeconds());
    const std::string prefix = plain ? "baseline_plain_" : "";
    figures.counters[prefix + "Mrays"] =
        usable ? static_cast<double>(timed.world().stats().rays) / 1e6 : kNever;
    Report(figures, prefix, reading, truth);
  }
}

// The reference points, with shading normals 30 degrees off. The baseline ignores the tilt.
void TiltedNormals(Figures& figures, const std::string& scene) {
  const std::vector<ShadedPoint> upright = ReferenceOf(scene).points;
  Random random(1);
  std::vector<ShadedPoint> tilted = upright;
  for (ShadedPoint& point : tilted) {
    const vec3 tilt = SampleCap({random.Next(), 1}, std::cos(glm::radians(30.0f)));
    point.shading_normal = Basis(point.geometric_normal).ToWorld(tilt);
  }
  const Truth truth = TracePoints(SceneNamed(scene), tilted, kPathsForTruth);
  const auto server = ServeSceneNamed(scene);
  Player player(server->address());
  player.Watch(truth.points);
  player.Settle(PatienceSeconds());
  Report(figures, "", player.Read(truth.points), truth);
  Report(figures, "baseline_untilted_", player.Read(upright), truth);
}

// Points on the way from the camera to what lies around it, each facing along the six axes.
std::vector<ShadedPoint> SixWaysInMidAir(const Shot& shot) {
  const dvec3 eye = CameraOf(shot).position_m;
  Random random(1);
  std::vector<SubmittedRay> rays(100);
  for (SubmittedRay& ray : rays) ray = {eye, SampleCap(random.Next2(), -1)};
  const auto landings =
      World::Create(SceneNamed(shot.scene), OnBestBackend()).value()->Cast(rays).value();
  std::vector<ShadedPoint> points;
  for (const std::optional<Spot>& landing : landings) {
    if (!landing) continue;
    const dvec3 position = mix(eye, landing->position_m, 0.8 * random.Next());
    for (int facing = 0; facing < 6; ++facing) {
      vec3 normal(0);
      normal[facing / 2] = facing % 2 == 0 ? 1 : -1;
      points.push_back({position, normal, normal});
    }
  }
  return points;
}

// The baseline is the true mean of the six, the best that a cell without direction could do.
void MidAir(Figures& figures) {
  const Shot shot{"breakfast_room", "CameraMain"};
  const Truth truth = TracePoints(SceneNamed(shot.scene), SixWaysInMidAir(shot), kPathsForTruth);
  const auto server = ServeSceneNamed(shot.scene);
  Player player(server->address());
  player.Watch(truth.points);
  player.Settle(PatienceSeconds());
  Report(figures, "", player.Read(truth.points), truth);
  std::vector<vec3> means(truth.lux.size(), vec3(0));
  for (size_t i = 0; i < means.size(); ++i) {
    for (size_t j = i / 6 * 6; j < i / 6 * 6 + 6; ++j) means[i] += truth.lux[j] / 6.0f;
  }
  Report(figures, "baseline_undirected_", Compare(means, truth.lux));
}

// Points in the air of a scene: where walks from its first camera stand after a few straight legs.
std::vector<dvec3> PlacesInTheAir(const Scene& scene, int count, Random& random) {
  const std::unique_ptr<World> world = World::Create(scene, OnBestBackend()).value();
  std::vector<dvec3> places(count, scene.cameras.at(0).position_m);
  for (int leg = 0; leg < 32; ++leg) {
    std::vector<SubmittedRay> rays(count);
    for (int i = 0; i < count; ++i) rays[i] = {places[i], SampleCap(random.Next2(), -1)};
    const auto landings = world->Cast(rays).value();
    for (int i = 0; i < count; ++i) {
      if (landings[i]) places[i] = mix(places[i], landings[i]->position_m, 0.5);
    }
  }
  return places;
}

// Sponza at night, with lamps or small glowing triangles strewn through it.
Scene AtNight(int lamps, int glowing_triangles) {
  Scene scene = SceneNamed("sponza");
  scene.lights.clear();
  scene.sky = {};
  Random random(1);
  const std::vector<dvec3> places = PlacesInTheAir(scene, lamps + glowing_triangles, random);
  for (int i = 0; i < lamps; ++i) {
    AddPointLight(scene, absl::StrCat("Lamp", i), places[i], 12).color =
        (0.2f + random.Next3()) / 1.2f;
  }
  if (glowing_triangles == 0) return scene;
  Primitive sparks;
  sparks.material = AddMaterial(scene, "Spark", vec3(0.5f), {1000, 700, 400});
  for (int i = 0; i < glowing_triangles; ++i) {
    const vec3 at = places[lamps + i];
    for (int corner = 0; corner < 3; ++corner) {
      sparks.indices.push_back(sparks.positions.size());
      sparks.positions.push_back(at + 0.02f * random.Next3());
    }
  }
  AddObject(scene, "Sparks", {std::move(sparks)});
  return scene;
}

// A player's view a second after joining. A server has no plain path tracing, so the two baselines
// read a world with no stream between: as it is, and with plain paths into the same cells.
void ManyLights(Figures& figures, int lamps, int glowing_triangles) {
  const double seconds = PatienceSeconds() / 2;
  const TemporaryFolder folder;
  const std::string path = WriteGlb(AtNight(lamps, glowing_triangles), folder / "night.glb");
  SceneOptions dark;
  dark.sky_nits = vec3(0);
  const Scene scene = LoadScene(path, dark).value().scene;
  const Camera camera = CameraOf({"sponza", "CameraMain"});
  const Truth truth = TraceView(scene, camera, kPathsForTruth / 2);
  for (const bool plain : {false, true}) {
    TimedWorld timed(scene, OnBestBackend(plain));
    WorldMirror mirror(timed, ViewerAt(camera));
    timed.TickUntil([](const TickResult& tick) { return tick.settled; }, seconds);
    Report(figures, plain ? "baseline_plain_" : "baseline_no_stream_", mirror.Read(truth.points),
           truth);
  }
  const auto server = Serve(path, *dark.sky_nits);
  Player player(server->address());
  const Stopwatch joined;
  player.Look(ViewerAt(camera));
  Report(figures, "", player.ReadAt(joined, seconds, truth.points), truth);
}

const bool kLightBenchmarks = [] {
  for (const std::string scene : {"sponza", "breakfast_room", "cornell_sphere"}) {
    Measure("Light/GroundTruth/" + scene, [=](Figures& figures) { GroundTruth(figures, scene); });
    Measure("Light/TiltedNormals/" + scene,
            [=](Figures& figures) { TiltedNormals(figures, scene); });
  }
  Measure("Light/MidAir", MidAir);
  Measure("Light/ManyLamps", [](Figures& figures) { ManyLights(figures, 1000, 0); });
  Measure("Light/ManyEmitters", [](Figures& figures) { ManyLights(figures, 0, 100'000); });
  return MeasureEachCamera("Light/RaysTo5pct", RaysUntilUsable);
}();

}  // namespace
}  // namespace remora::test
