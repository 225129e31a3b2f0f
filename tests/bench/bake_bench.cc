// Bakes the reference scenes with the real program, and reads the file alone.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "tests/server/bake/baked_light.h"
#include "tests/support/lit_world.h"
#include "tests/support/paths.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

// The benchmark's time is the whole program's, from loading to writing. The baseline for the bytes
// is a cell as the tables hold it, under its key.
void Bake(benchmark::State& state, const char* name, const char* sky, const char* seconds) {
  const auto scene = ReferenceScene(name);
  if (!scene) return state.SkipWithError("the reference scenes are not at hand");
  const TemporaryFolder folder;
  const char* backend = BestBackend() == Backend::kCuda ? "cuda" : "cpu";
  for ([[maybe_unused]] auto _ : state) {
    const Outcome outcome = RunProgram({"remora-bake", *scene, "--sky", sky, "--seconds", seconds,
                                        "--backend", backend, "--out", folder / "light"});
    if (outcome.status != 0) return state.SkipWithError(outcome.err.c_str());
  }
  const BakedLight light(folder / "light");
  const Reference reference = ReadReference(scene->parent_path() / "reference.csv");
  const Errors errors = Compare(light.Read(reference.spots), reference.lux);
  const auto cells = static_cast<double>(light.cells.size());
  state.SetLabel(backend);
  state.counters = {{"cells", cells},
                    {"bytes_per_cell", static_cast<double>(light.bytes) / cells},
                    {"baseline_bytes_per_cell", sizeof(KeyedCell)},
                    {"median_pct", errors.median},
                    {"p90_pct", errors.p90},
                    {"bias_pct", errors.bias}};
  if (const auto dark = scene->parent_path() / "dark.csv"; exists(dark)) {
    float brightest = 0;
    for (const vec3 lux : light.Read(ReadReference(dark).spots))
      brightest = std::max(brightest, lux.g);
    state.counters["leak_pct"] = 100 * brightest / reference.lux[0].g;
  }
}

void OnceByTheClock(benchmark::internal::Benchmark* bench) {
  bench->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(Bake, sponza, "sponza", "4000,5000,7000", "24")->Apply(OnceByTheClock);
BENCHMARK_CAPTURE(Bake, two_rooms, "two_rooms", "0,0,0", "20")->Apply(OnceByTheClock);

}  // namespace
}  // namespace remora::test
