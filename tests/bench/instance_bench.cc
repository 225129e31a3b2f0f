// What many instances cost: to move, and to load.

#include "absl/strings/str_cat.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/editor.h"
#include "server/scene/shapes.h"
#include "tests/bench/busy_hall.h"
#include "tests/bench/hall.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/gltf_file.h"
#include "tests/support/lit_world.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr int kMovingCrates = 10'000;
constexpr int kBatches = 40;
constexpr double kTickMs = 16;

// In the benchmark's own process, as a server's tick thread does it: a batch, then a tick.
void TenThousandMovers(Figures& figures) {
  const BusyHall busy(Mover::kCrate, kMovingCrates);
  SceneEditor editor(LoadReferenceScene(busy.path()));
  const std::unique_ptr<World> world =
      Must(World::Create(editor.scene(), {.backend = BestBackend()}));
  world->SetInterest(1, {{hall::Standing()}, {}});

  uint64_t revision = 0;
  const auto move = [&](size_t movers, const std::string& prefix) {
    std::map<std::string, std::vector<double>> times_ms;
    const auto time = [&](const char* name, const std::function<absl::Status()>& step) {
      const Stopwatch clock;
      Must(step());
      times_ms[name].push_back(1000 * clock.seconds());
    };
    for (int frame = 0; frame < kBatches; ++frame) {
      ++revision;
      v1::EditBatch batch;
      for (size_t i = 0; i < movers; ++i) {
        v1::SetNode& edit = *batch.add_edits()->mutable_set_node();
        edit.mutable_node()->set_name(busy.name(i));
        WriteVec3(busy.PlaceAt(i, static_cast<double>(revision) / 30),
                  edit.mutable_values()->mutable_translation_m());
      }
      v1::EditResult result;
      time("editor", [&] { return editor.Apply(batch, &result); });
      time("update", [&] { return world->SetScene(editor.scene(), revision); });
      time("tick", [&] { return world->Tick(kTickMs).status(); });
    }
    for (const auto& [name, times] : times_ms) {
      figures.counters[prefix + name + "_ms"] = Percentile(times, 0.5);
      figures.counters[prefix + name + "_p90_ms"] = Percentile(times, 0.9);
    }
  };
  move(1, "baseline_1_mover_");
  move(kMovingCrates, "");
}

// A square forest whose trees are each a node of the file, with one mesh of about 1,100 triangles.
std::string WriteForest(int side, const TemporaryFolder& folder) {
  constexpr int kSpacingM = 4;
  Scene tree;
  const int green = AddMaterial(tree, "Leaves", {0.1f, 0.3f, 0.1f});
  AddObject(tree, "Tree",
            {Sphere({0, 3, 0}, 1, green, 17), Box({-0.1f, 0, -0.1f}, {0.1f, 2, 0.1f}, green)});
  GltfFile file(tree);
  file.json.erase("nodes");
  file.json.erase("scenes");
  file.json["buffers"][0]["uri"] = "tree.bin";
  folder.Write("tree.bin", file.buffer);

  // As a document, a million nodes would take this process a gigabyte.
  std::string text = R"({"nodes":[)";
  std::string roots;
  for (int i = 0; i < side * side; ++i) {
    const char* comma = i == 0 ? "" : ",";
    absl::StrAppend(&text, comma, R"({"mesh":0,"name":"Tree)", i, R"(","translation":[)",
                    kSpacingM * (i % side), ",0,", kSpacingM * (i / side), "]}");
    absl::StrAppend(&roots, comma, i);
  }
  absl::StrAppend(&text, R"(],"scenes":[{"nodes":[)", roots, "]}],", file.json.dump().substr(1));
  return folder.Write("forest.gltf", text);
}

// The time is from the server's start until it listens.
void MillionTrees(Figures& figures) {
  for (const auto& [side, prefix] : {std::pair(1, "baseline_1_tree_"), std::pair(1000, "")}) {
    const TemporaryFolder folder;
    const std::string path = WriteForest(side, folder);
    const Stopwatch clock;
    const std::unique_ptr<ServerProcess> server = Serve(path, vec3(1000));
    figures.counters[absl::StrCat(prefix, "seconds")] = clock.seconds();
    figures.counters[absl::StrCat(prefix, "peak_mb")] = PeakMegabytes(*server);
  }
}

const bool kInstanceBenchmarks = Measure("Motion/TenThousandMovers", TenThousandMovers) &&
                                 Measure("Motion/MillionInstances", MillionTrees);

}  // namespace
}  // namespace remora::test
