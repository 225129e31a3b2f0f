// What the benchmarks share. Each runs once, and reports its figures and baselines as counters.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "server/scene/scene.h"
#include "tests/bench/figures.h"
#include "tests/support/server_process.h"

namespace remora::test {

// Registers a benchmark. An exception fails it, with its message. Call it at namespace scope:
//
//   const bool kAdded = Measure("Stream/Walking", Walking);
bool Measure(const std::string& name, std::function<void(Figures&)> measure);

struct NamedBenchmark {
  std::string name;
  std::function<void(Figures&)> measure;
};
const std::vector<NamedBenchmark>& Benchmarks();

// One benchmark for each camera of Sponza and the breakfast room.
struct Shot {
  std::string scene;
  std::string camera;

  [[nodiscard]] std::string name() const { return scene + "-" + camera; }
};
bool MeasureEachCamera(const std::string& name,
                       const std::function<void(Figures&, const Shot&)>& measure);

// These throw where a reference scene, or its camera, is not at hand.
const Scene& SceneNamed(const std::string& name);
const Camera& CameraOf(const Shot& shot);
std::string PathOfScene(const std::string& name);

// Whether the best back end is CUDA, and its name as --backend spells it.
bool OnGpu();
const char* BestBackendName();

// A server with the default table, on the best back end.
std::unique_ptr<ServerProcess> Serve(const std::string& path, glm::vec3 sky_nits);
// The same for a reference scene, under its own sky.
std::unique_ptr<ServerProcess> ServeSceneNamed(const std::string& name);

// The most memory that it has had resident.
double PeakMegabytes(const Process& process);

class Stopwatch {
 public:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double seconds() const { return SecondsAt(Clock::now()); }
  [[nodiscard]] double SecondsAt(Clock::time_point time) const {
    return std::chrono::duration<double>(time - start_).count();
  }
  void SleepUntil(double seconds) const {
    std::this_thread::sleep_until(start_ + std::chrono::duration<double>(seconds));
  }

 private:
  Clock::time_point start_ = Clock::now();
};

inline double Percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace remora::test
