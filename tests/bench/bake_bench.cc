// Bakes the reference scenes with the real program, and reads the file alone.

#include <algorithm>

#include "tests/bench/harness.h"
#include "tests/server/bake/baked_light.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"

namespace remora::test {
namespace {

// The time is the whole program's, from loading to writing. The baseline for the bytes
// is a cell as the tables hold it, under its key.
void Bake(benchmark::State& state, const char* name, const char* sky, const char* seconds) {
  const std::filesystem::path scene = PathOfScene(name);
  const TemporaryFolder folder;
  const char* backend = BestBackendName();
  const Stopwatch watch;
  const Outcome outcome = RunProgram({"remora-bake", scene, "--sky", sky, "--seconds", seconds,
                                      "--backend", backend, "--out", folder / "light"});
  if (outcome.status != 0) return state.SkipWithError(outcome.err.c_str());
  const double spent_s = watch.seconds();
  const BakedLight light(folder / "light");
  const Reference reference = ReadReference(scene.parent_path() / "reference.csv");
  const Errors errors = Compare(light.Read(reference.spots), reference.lux);
  const auto cells = static_cast<double>(light.cells.size());
  state.SetLabel(backend);
  state.counters = {{"seconds", spent_s},
                    {"cells", cells},
                    {"bytes_per_cell", static_cast<double>(light.bytes) / cells},
                    {"baseline_bytes_per_cell", sizeof(KeyedCell)},
                    {"median_pct", errors.median},
                    {"p90_pct", errors.p90},
                    {"bias_pct", errors.bias}};
  if (const auto dark = scene.parent_path() / "dark.csv"; exists(dark)) {
    float brightest = 0;
    for (const vec3 lux : light.Read(ReadReference(dark).spots))
      brightest = std::max(brightest, lux.g);
    state.counters["leak_pct"] = 100 * brightest / reference.lux[0].g;
  }
}

const bool kBakeBenchmarks =
    Measure("Bake/sponza", [](auto& state) { Bake(state, "sponza", "4000,5000,7000", "26"); }) &&
    Measure("Bake/two_rooms", [](auto& state) { Bake(state, "two_rooms", "0,0,0", "20"); });

}  // namespace
}  // namespace remora::test
