// What the benchmarks share. Each runs once, and reports its figures and baselines as counters.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "server/scene/scene.h"
#include "tests/support/server_process.h"

namespace remora::test {

// Registers a benchmark. An exception skips it, with its message. Call it at namespace scope:
//
//   const bool kAdded = Measure("Stream/Walking", Walking);
bool Measure(const std::string& name, std::function<void(benchmark::State&)> measure);

// One benchmark for each camera of Sponza and the breakfast room.
struct Shot {
  std::string scene;
  std::string camera;

  [[nodiscard]] std::string name() const { return scene + "-" + camera; }
};
bool MeasureEachCamera(const std::string& name,
                       const std::function<void(benchmark::State&, const Shot&)>& measure);

// These throw where a reference scene, or its camera, is not at hand.
const Scene& SceneNamed(const std::string& name);
const Camera& CameraOf(const Shot& shot);
std::string PathOfScene(const std::string& name);

// As --backend spells it.
const char* BestBackendName();

// A server with the default table, on the best back end, under the reference scenes' sky.
std::unique_ptr<ServerProcess> Serve(const std::string& path);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  void SleepUntil(double seconds) const {
    std::this_thread::sleep_until(start_ + std::chrono::duration<double>(seconds));
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double Percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace remora::test
