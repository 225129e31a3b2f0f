// What adding a mesh costs the ticks of a server that lights Sponza for a player.

#include <future>

#include "absl/strings/str_cat.h"
#include "server/scene/shapes.h"
#include "tests/bench/hall.h"
#include "tests/bench/public_mesh.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr int kBoulders = 8;
// Before the first and after each, so that the ticks which follow an edit count too.
constexpr double kPauseS = 0.5;
// The server tells the time of its last tick, so it is asked several times in each.
constexpr double kPollS = 0.001;

// A ball with bumps, of 4 x rings x (rings - 1) triangles. Each seed gives another.
Mesh Boulder(int rings, int seed) {
  Primitive ball = Sphere(vec3(0), 0.6f, 0, rings);
  for (vec3& position : ball.positions) {
    const vec3 waves = sin(15.0f * position + static_cast<float>(seed));
    position *= 1 + 0.15f * waves.x * waves.y * waves.z;
  }
  return {{ball}};
}

// Puts them in a row along the hall. Returns the milliseconds that each call took.
std::vector<double> AddBoulders(Client& editor, int rings, float albedo) {
  Must(editor.Apply({.kind = kRemoraAddMaterial,
                     .new_name = "Rock",
                     .fields = kRemoraFieldBaseColor,
                     .material = {.base_color = {albedo, albedo, albedo}}}));
  std::vector<double> calls_ms;
  for (int i = 0; i < kBoulders; ++i) {
    const Mesh mesh = Boulder(rings, i);
    const PublicMesh parts(mesh, "Rock");
    const std::string name = absl::StrCat("Boulder", i);
    const std::vector<RemoraEdit> edits{
        parts.Into({.kind = kRemoraAddMesh, .new_name = name.c_str()}),
        {.kind = kRemoraAddNode,
         .new_name = name.c_str(),
         .fields = kRemoraFieldTranslation | kRemoraFieldMesh,
         .node = {.translation_m = {2.5 * i - 10, 4.6, i % 2 == 0 ? -2.0 : 0.5},
                  .mesh_name = name.c_str()}}};
    const Stopwatch clock;
    Must(editor.Apply(edits));
    calls_ms.push_back(1000 * clock.seconds());
    clock.SleepUntil(clock.seconds() + kPauseS);
  }
  return calls_ms;
}

void TimeTicksWhileAdding(int rings, float albedo, const std::string& prefix, Figures& figures) {
  const std::unique_ptr<ServerProcess> server = ServeSceneNamed("sponza");
  SessionOptions options;
  options.follow_scene = false;
  const StreamClient watcher(server->address(), options);
  Client editor = Must(Client::Open({.address = server->address().c_str()}));
  Player player(server->address());
  player.Look(hall::Standing());
  Stopwatch().SleepUntil(kPauseS);

  const uint64_t first = watcher.ServerStats().ticks();
  std::future<std::vector<double>> calls_ms =
      std::async(std::launch::async, AddBoulders, std::ref(editor), rings, albedo);
  std::map<uint64_t, double> ticks_ms;
  while (calls_ms.wait_for(std::chrono::duration<double>(kPollS)) != std::future_status::ready) {
    const v1::Stats stats = watcher.ServerStats();
    ticks_ms[stats.ticks()] = std::max(ticks_ms[stats.ticks()], stats.last_tick_ms());
  }
  figures.counters[prefix + "call_ms"] = Percentile(calls_ms.get(), 0.5);
  std::vector<double> times_ms;
  times_ms.reserve(ticks_ms.size());
  for (const auto& [tick, ms] : ticks_ms) times_ms.push_back(ms);
  figures.counters[prefix + "triangles"] = 4.0 * rings * (rings - 1);
  figures.counters[prefix + "median_tick_ms"] = Percentile(times_ms, 0.5);
  figures.counters[prefix + "longest_tick_ms"] = Percentile(times_ms, 1);
  figures.counters[prefix + "ticks_seen_pct"] =
      100 * static_cast<double>(ticks_ms.size()) /
      static_cast<double>(ticks_ms.rbegin()->first + 1 - first);
}

const bool kContentBenchmarks = Measure("Motion/AddMesh", [](Figures& figures) {
  TimeTicksWhileAdding(5, 0.5f, "baseline_small_", figures);
  TimeTicksWhileAdding(159, 0.5f, "", figures);
  // The worst case, and the default material: paths that start inside a white one are the longest.
  TimeTicksWhileAdding(159, 1, "white_", figures);
});

}  // namespace
}  // namespace remora::test
