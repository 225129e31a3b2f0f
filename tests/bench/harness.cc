#include "tests/bench/harness.h"

#include <map>
#include <stdexcept>

#include "tests/bench/ground_truth.h"
#include "tests/support/paths.h"

namespace remora::test {

bool Measure(const std::string& name, std::function<void(benchmark::State&)> measure) {
  const auto run = [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        measure(state);
      } catch (const std::exception& error) {
        state.SkipWithError(error.what());
      }
    }
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Unit(benchmark::kSecond);
  return true;
}

bool MeasureEachCamera(const std::string& name,
                       const std::function<void(benchmark::State&, const Shot&)>& measure) {
  for (const Shot& shot : std::vector<Shot>{{"sponza", "CameraMain"},
                                            {"sponza", "CameraAlternate"},
                                            {"sponza", "CameraBalcony"},
                                            {"sponza", "CameraAlcove"},
                                            {"breakfast_room", "CameraMain"},
                                            {"breakfast_room", "CameraTableTop"},
                                            {"breakfast_room", "CameraTopDown"}}) {
    Measure(name + "/" + shot.name(), [=](benchmark::State& state) { measure(state, shot); });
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
  const std::vector<Camera>& cameras = SceneNamed(shot.scene).cameras;
  return cameras.at(std::ranges::find(cameras, shot.camera, &Camera::name) - cameras.begin());
}

const char* BestBackendName() { return BestBackend() == Backend::kCuda ? "cuda" : "cpu"; }

std::unique_ptr<ServerProcess> Serve(const std::string& path) {
  return ServerProcess::Start({path, "--sky", "4000,5000,7000", "--cells", "4194304", "--backend",
                               BestBackendName()})
      .value();
}

}  // namespace remora::test

BENCHMARK_MAIN();
