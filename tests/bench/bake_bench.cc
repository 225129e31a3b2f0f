// Bakes the reference scenes with the real program, and opens the file with a client.

#include <algorithm>

#include "tests/bench/player.h"
#include "tests/server/bake/baked_light.h"

namespace remora::test {
namespace {

// The largest table that every Vulkan device can bind. The reference points lie all over the scene,
// and want far more of the finest cells at once than one view does.
constexpr uint32_t kBakeTableSlots = 1 << 21;

Reading ReadBaked(Player& player, const Truth& truth) {
  player.Watch(truth.points);
  if (!player.Settle(kSettlingS)) throw std::runtime_error("the client did not finish the file");
  return player.Read(truth.points);
}

// The time is the whole program's, from loading to writing. The baseline for the bytes
// is a cell as the tables hold it, under its key.
void Bake(Figures& figures, const char* name, const char* sky, const char* seconds) {
  const std::filesystem::path scene = PathOfScene(name);
  const TemporaryFolder folder;
  const char* backend = BestBackendName();
  const Stopwatch watch;
  const Outcome outcome = RunProgram({"remora-bake", scene, "--sky", sky, "--seconds", seconds,
                                      "--backend", backend, "--out", folder / "light"});
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  const double spent_s = watch.seconds();
  const std::string file = folder / "light";
  const BakedLight light(file);
  const auto cells = static_cast<double>(light.cells.size());
  figures.label = backend;
  figures.counters = {{"seconds", spent_s},
                      {"cells", cells},
                      {"bytes_per_cell", static_cast<double>(light.bytes) / cells},
                      {"baseline_bytes_per_cell", sizeof(KeyedCell)}};

  Player player(RemoraClientOptions{.baked_file = file.c_str(), .table_slots = kBakeTableSlots});
  const Truth reference = ReadTruth(scene.parent_path() / "reference.csv");
  Report(figures, "", ReadBaked(player, reference), reference);
  if (const auto dark = scene.parent_path() / "dark.csv"; exists(dark)) {
    const vec3 brightest = std::ranges::max(ReadBaked(player, ReadTruth(dark)).lux, {},
                                            [](vec3 lux) { return lux.g; });
    figures.counters["leak_pct"] = 100 * brightest.g / reference.lux[0].g;
  }
}

const bool kBakeBenchmarks =
    Measure("Bake/sponza",
            [](Figures& figures) { Bake(figures, "sponza", "4000,5000,7000", "26"); }) &&
    Measure("Bake/two_rooms", [](Figures& figures) { Bake(figures, "two_rooms", "0,0,0", "20"); });

}  // namespace
}  // namespace remora::test
