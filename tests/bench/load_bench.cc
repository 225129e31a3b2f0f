// Whether the time and memory to serve a scene grow faster than the scene. The case of one million
// triangles is the baseline for that of ten.

#include <numbers>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "server/scene/shapes.h"
#include "tests/bench/harness.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

// A field of spheres with a mesh of 10,000 triangles each, none of them instanced.
Scene SphereField(int64_t triangles) {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", glm::vec3(0.5f));
  std::vector<Primitive> spheres;
  for (int64_t i = 0, total = 0; total < triangles; ++i) {
    spheres.push_back(Sphere(glm::ivec3(i % 32, 0, i / 32), 0.4f, grey, 50));
    total += static_cast<int64_t>(spheres.back().indices.size() / 3);
  }
  AddObject(scene, "Spheres", std::move(spheres));
  return scene;
}

// The time is from the server's start until it listens. Then a probe reads the top of a sphere,
// which sees only the sky.
void LoadAndServe(Figures& figures, int millions) {
  const TemporaryFolder folder;
  const std::string scene =
      WriteGlb(SphereField(int64_t{millions} * 1'000'000), folder / "field.glb");
  const std::string points = folder.Write("points.csv", "x,y,z,nx,ny,nz\n1,0.4,1,0,1,0\n");
  const Stopwatch watch;
  const auto server =
      ServerProcess::Start({scene, "--sky", "1000,1000,1000", "--backend", BestBackendName()})
          .value();
  const double spent_s = watch.seconds();

  const Outcome probe =
      RunProgram({"remora", "probe", server->address(), "--points", points, "--timeout", "10"});
  const std::vector<std::string> fields = absl::StrSplit(probe.out, ',');
  double lux = 0;
  if (!absl::SimpleAtod(fields.back(), &lux)) throw std::runtime_error(probe.err);
  figures.counters = {{"seconds_per_million", spent_s / millions},
                      {"peak_mb_per_million", PeakMegabytes(*server) / millions},
                      {"probe_error_pct", 100 * (lux / (1000 * std::numbers::pi) - 1)}};
}

const bool kLoadBenchmarks =
    Measure("Load/1M", [](Figures& figures) { LoadAndServe(figures, 1); }) &&
    Measure("Load/10M", [](Figures& figures) { LoadAndServe(figures, 10); });

}  // namespace
}  // namespace remora::test
