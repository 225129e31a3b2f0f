// How right the light is, and how many rays that takes. The world runs with no stream behind it.

#include "absl/strings/str_cat.h"
#include "kernels/core/sampling.h"
#include "server/scene/shapes.h"
#include "tests/bench/ground_truth.h"
#include "tests/bench/harness.h"

namespace remora::test {
namespace {

constexpr double kGoodErrorPct = 5;
constexpr uint32_t kPathsForTruth = 1 << 17;

WorldOptions OnBestBackend() {
  WorldOptions options;
  options.backend = BestBackend();
  return options;
}

// A CPU gets the time that `remora probe` has for the reference scenes.
double PatienceSeconds() { return BestBackend() == Backend::kCuda ? 2 : 45; }

void Report(benchmark::State& state, const std::string& prefix, const Errors& errors) {
  state.counters[prefix + "median_pct"] = errors.median;
  state.counters[prefix + "p90_pct"] = errors.p90;
  state.counters[prefix + "bias_pct"] = errors.bias;
}

Reference ReferenceOf(const std::string& scene) {
  return ReadReference(std::filesystem::path(PathOfScene(scene)).replace_filename("reference.csv"));
}

// The plain path tracer, which every other error here is measured against.
void GroundTruth(benchmark::State& state, const std::string& scene) {
  const Reference reference = ReferenceOf(scene);
  Report(state, "",
         Compare(TraceTruth(SceneNamed(scene), reference.spots, 1 << 18), reference.lux));
}

// Every ray counts, also those that find and survey cells. Negative if the time ran out.
double MegaraysUntilGood(const Scene& scene, const Camera& camera, const Reference& truth,
                         bool plain) {
  WorldOptions options = OnBestBackend();
  options.plain = plain;
  LitWorld lit(scene, options, 3);
  lit.world().SetInterest(1, {{ViewerAt(camera)}, {}});
  const bool good = lit.TickUntil(
      [&](const TickResult&) {
        return Compare(lit.Read(truth.spots), truth.lux).median <= kGoodErrorPct;
      },
      10 * PatienceSeconds());
  return good ? static_cast<double>(lit.world().stats().rays) / 1e6 : -1;
}

void RaysUntilGood(benchmark::State& state, const Shot& shot) {
  const Scene& scene = SceneNamed(shot.scene);
  const ViewTruth truth = TraceView(scene, CameraOf(shot), shot.name());
  state.counters["Mrays"] = MegaraysUntilGood(scene, CameraOf(shot), truth, false);
  state.counters["baseline_plain_Mrays"] = MegaraysUntilGood(scene, CameraOf(shot), truth, true);
}

// The truth is the light on a small tilted plate that is lifted just clear of the surface. The
// baseline ignores the tilt.
void TiltedNormals(benchmark::State& state, const std::string& scene) {
  const Reference reference = ReferenceOf(scene);
  Random random(1);
  std::vector<Spot> tilted = reference.spots;
  for (Spot& spot : tilted) {
    const vec3 leaning = SampleCap({random.Next(), 1}, std::cos(glm::radians(30.0f)));
    spot.position_m += dvec3(spot.normal) * 1e-3;
    spot.normal = Basis(spot.normal).ToWorld(leaning);
  }
  const std::vector<vec3> truth = TraceTruth(SceneNamed(scene), tilted, kPathsForTruth);
  LitWorld lit(SceneNamed(scene), OnBestBackend());
  lit.world().SetInterest(1, {{}, reference.spots});
  lit.Settle(PatienceSeconds());
  std::vector<vec3> lux;
  for (size_t i = 0; i < tilted.size(); ++i) {
    lux.push_back(lit.Read(reference.spots[i], tilted[i].normal).irradiance);
  }
  Report(state, "", Compare(lux, truth));
  state.counters["baseline_untilted_median_pct"] = Compare(lit.Read(reference.spots), truth).median;
}

// Points on the way from the camera to what lies around it, each facing along the six axes. The
// baseline is the true mean of the six, which is the best that a cell without direction could do.
void MidAir(benchmark::State& state) {
  const Shot shot{"breakfast_room", "CameraMain"};
  const dvec3 eye = CameraOf(shot).position_m;
  LitWorld lit(SceneNamed(shot.scene), OnBestBackend());
  Random random(1);
  std::vector<SubmittedRay> rays(100);
  for (SubmittedRay& ray : rays) ray = {eye, SampleCap(random.Next2(), -1)};
  std::vector<Spot> spots;
  const auto landings = lit.world().Cast(rays).value();
  for (const std::optional<Spot>& landing : landings) {
    if (!landing) continue;
    const dvec3 position = mix(eye, landing->position_m, 0.8 * random.Next());
    for (int facing = 0; facing < 6; ++facing) {
      spots.push_back({position});
      spots.back().normal[facing / 2] = facing % 2 == 0 ? 1 : -1;
    }
  }
  const std::vector<vec3> truth = TraceTruth(SceneNamed(shot.scene), spots, kPathsForTruth);
  lit.world().SetInterest(1, {{}, spots});
  lit.Settle(PatienceSeconds());
  Report(state, "", Compare(lit.Read(spots), truth));
  std::vector<vec3> means(truth.size(), vec3(0));
  for (size_t i = 0; i < truth.size(); ++i) {
    for (size_t j = i / 6 * 6; j < i / 6 * 6 + 6; ++j) means[i] += truth[j] / 6.0f;
  }
  state.counters["baseline_undirected_median_pct"] = Compare(means, truth).median;
}

// Points in the air of a scene: where walks from its first camera stand after a few straight legs.
std::vector<dvec3> PlacesInTheAir(const Scene& scene, int count, Random& random) {
  LitWorld lit(scene, OnBestBackend());
  std::vector<dvec3> places(count, scene.cameras.at(0).position_m);
  for (int leg = 0; leg < 32; ++leg) {
    std::vector<SubmittedRay> rays(count);
    for (int i = 0; i < count; ++i) rays[i] = {places[i], SampleCap(random.Next2(), -1)};
    const auto landings = lit.world().Cast(rays).value();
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
    AddPointLight(scene, absl::StrCat("Lamp", i), places[i], 10).color = 0.2f + random.Next3();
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

// The baseline is plain path tracing into the same cells, for the same time.
void ManyLights(benchmark::State& state, int lamps, int glowing_triangles) {
  const Scene scene = AtNight(lamps, glowing_triangles);
  const Camera& camera = CameraOf({"sponza", "CameraMain"});
  const ViewTruth truth = TraceView(
      scene, camera, absl::StrCat("night-", lamps, "-", glowing_triangles), kPathsForTruth / 2);
  for (const bool plain : {false, true}) {
    WorldOptions options = OnBestBackend();
    options.plain = plain;
    LitWorld lit(scene, options);
    lit.world().SetInterest(1, {{ViewerAt(camera)}, {}});
    lit.Settle(PatienceSeconds() / 2);
    Report(state, plain ? "baseline_plain_" : "", Compare(lit.Read(truth.spots), truth.lux));
  }
}

const bool kLightBenchmarks = [] {
  for (const std::string scene : {"sponza", "breakfast_room", "cornell_sphere"}) {
    Measure("Light/GroundTruth/" + scene, [=](auto& state) { GroundTruth(state, scene); });
    Measure("Light/TiltedNormals/" + scene, [=](auto& state) { TiltedNormals(state, scene); });
  }
  Measure("Light/MidAir", MidAir);
  Measure("Light/ManyLamps", [](auto& state) { ManyLights(state, 1000, 0); });
  Measure("Light/ManyEmitters", [](auto& state) { ManyLights(state, 0, 100'000); });
  return MeasureEachCamera("Light/RaysTo5pct", RaysUntilGood);
}();

}  // namespace
}  // namespace remora::test
