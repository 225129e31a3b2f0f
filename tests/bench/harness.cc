#include "tests/bench/harness.h"

#include <fstream>
#include <map>

#include "absl/strings/str_cat.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

std::vector<NamedBenchmark>& Registry() {
  static std::vector<NamedBenchmark> registry;
  return registry;
}

}  // namespace

bool Measure(const std::string& name, std::function<void(Figures&)> measure) {
  Registry().push_back({name, std::move(measure)});
  return true;
}

const std::vector<NamedBenchmark>& Benchmarks() { return Registry(); }

bool MeasureEachCamera(const std::string& name,
                       const std::function<void(Figures&, const Shot&)>& measure) {
  for (const Shot& shot : std::vector<Shot>{{"sponza", "CameraMain"},
                                            {"sponza", "CameraAlternate"},
                                            {"sponza", "CameraBalcony"},
                                            {"sponza", "CameraAlcove"},
                                            {"breakfast_room", "CameraMain"},
                                            {"breakfast_room", "CameraTableTop"},
                                            {"breakfast_room", "CameraTopDown"}}) {
    Measure(name + "/" + shot.name(), [=](Figures& figures) { measure(figures, shot); });
  }
  return true;
}

std::string PathOfScene(const std::string& name) {
  const auto path = ReferenceScene(name);
  if (!path) throw std::runtime_error(name + " is not at hand: set REMORA_SCENES");
  return *path;
}

const Scene& SceneNamed(const std::string& name) {
  static std::map<std::string, Scene> loaded;
  if (!loaded.contains(name)) loaded[name] = LoadReferenceScene(PathOfScene(name));
  return loaded[name];
}

const Camera& CameraOf(const Shot& shot) {
  const SharedVector<Camera>& cameras = SceneNamed(shot.scene).cameras;
  const auto camera = std::ranges::find(cameras, shot.camera, &Camera::name);
  if (camera == cameras.end()) throw std::runtime_error(shot.scene + " has no " + shot.camera);
  return *camera;
}

bool OnGpu() { return BestBackend() == Backend::kCuda; }

const char* BestBackendName() { return OnGpu() ? "cuda" : "cpu"; }

std::unique_ptr<ServerProcess> Serve(const std::string& path, glm::vec3 sky_nits) {
  return ServerProcess::Start({path, "--sky",
                               absl::StrCat(sky_nits.r, ",", sky_nits.g, ",", sky_nits.b),
                               "--cells", "4194304", "--backend", BestBackendName()})
      .value();
}

std::unique_ptr<ServerProcess> ServeSceneNamed(const std::string& name) {
  return Serve(PathOfScene(name), SceneNamed(name).sky.radiance_nits);
}

double PeakMegabytes(const Process& process) {
  std::ifstream status(absl::StrCat("/proc/", process.id(), "/status"));
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

}  // namespace remora::test
