// What motion costs a player in Sponza. The player joins an empty cache while the motion runs, and
// is judged after 6 s. Each row's baseline is the same scene standing still. The player and the
// editor follow the scene, as clients do by default, and the bytes include that.

#include <cstdlib>
#include <future>
#include <limits>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "tests/bench/busy_hall.h"
#include "tests/bench/hall.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/loopback_proxy.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr double kJoinedS = 6;
// Rates and shimmer are those of the last part of that time.
constexpr double kWindowS = 2;
// Shimmer is how much the first few of the judged pixels change from one reading to the next.
constexpr double kShimmerStepS = 0.1;
constexpr size_t kShimmerPixels = 500;
// For how long the server's load is watched once a player has settled.
constexpr double kSettledWindowS = 1;
// A quarter of kViewPaths, which leaves a noise of about 0.3% under errors of 1.5% and more.
constexpr uint32_t kMotionPaths = kViewPaths / 4;

struct Row {
  Mover mover = Mover::kPebble;
  int count = 1;
  int players = 1;
  bool torch = false;  // It moves, and the nodes stand still.

  [[nodiscard]] bool unseen() const { return mover == Mover::kPebble; }
  auto operator<=>(const Row&) const = default;
};

// A server with that scene, and an editor.
struct Stage {
  explicit Stage(const Row& row) : busy(row.mover, row.count) {
    if (!row.torch) return;
    Must(editor.Apply(AddTorch()));
    motion = CarryTorch;
  }

  // Moves things, from the motion's time 0, for as long as `work` takes.
  void WhileMoving(const std::function<void()>& work) {
    const std::stop_source stop;
    std::future<double> driver = std::async(std::launch::async, [&] {
      return Drive(editor, motion, 0, std::numeric_limits<double>::max(), stop.get_token());
    });
    {
      const absl::Cleanup halt = [source = stop]() mutable { source.request_stop(); };
      work();
    }
    driver.get();
  }

  BusyHall busy;
  std::unique_ptr<ServerProcess> server =
      Serve(busy.path(), SceneNamed("sponza").sky.radiance_nits);
  StreamClient watcher{server->address(), [] {
                         SessionOptions options;
                         options.follow_scene = false;
                         return options;
                       }()};
  Client editor = Must(Client::Open({.address = server->address().c_str()}));
  Motion motion = [this](double seconds) { return busy.MovesAt(seconds); };
};

const Truth& TruthOf(const Row& row, const BusyHall& busy) {
  static std::map<std::pair<Mover, int>, Truth> truths;
  Truth& truth = truths[{row.mover, row.count}];
  if (truth.points.empty()) {
    truth = TraceView(LoadReferenceScene(busy.path()), CameraOf({"sponza", "CameraMain"}),
                      kMotionPaths);
  }
  return truth;
}

// Reads until `clock` shows kJoinedS.
void MeasureShimmer(Player& player, const Truth& truth, const Stopwatch& clock, Figures& figures) {
  const auto pixels = std::span(truth.points).first(std::min(kShimmerPixels, truth.points.size()));
  const int steps = static_cast<int>(std::lround(kWindowS / kShimmerStepS)) - 1;
  Reading last = player.Read(pixels);
  for (int i = 1; i <= steps; ++i) {
    Reading next = player.ReadAt(clock, kJoinedS - kWindowS + i * kShimmerStepS, pixels);
    const Errors change = Compare(last.lux, next.lux);
    figures.counters["shimmer_median_pct"] += change.median / steps;
    figures.counters["shimmer_p90_pct"] += change.p90 / steps;
    figures.counters["shimmer_p99_pct"] += change.p99 / steps;
    last = std::move(next);
  }
  clock.SleepUntil(kJoinedS);
}

void MeasureOnceSettled(Stage& stage, const LoopbackProxy& proxy, Player& player,
                        Figures& figures) {
  stage.WhileMoving([&] {
    figures.counters["settled"] = player.Settle(kSettlingS) ? 1 : 0;
    const double busy_ms = stage.watcher.ServerStats().busy_ms();
    const uint64_t bytes = proxy.bytes_down();
    const Stopwatch clock;
    clock.SleepUntil(kSettledWindowS);
    figures.counters["settled_mbit_s"] =
        8e-6 * static_cast<double>(proxy.bytes_down() - bytes) / clock.seconds();
    figures.counters["settled_gpu_busy_pct"] =
        (stage.watcher.ServerStats().busy_ms() - busy_ms) / (10 * clock.seconds());
  });
}

void Play(const Row& row, bool moving, Figures& figures) {
  Stage stage(row);
  if (moving) stage.busy.SendRig(stage.editor);
  const Truth& truth = TruthOf(row, stage.busy);
  const LoopbackProxy proxy(stage.server->address());
  Player player(proxy.address());
  std::optional<Process> swarm;
  if (row.players > 1) {
    swarm.emplace(Arguments{"remora", "swarm", stage.server->address(), "--clients",
                            absl::StrCat(row.players - 1), "--seconds",
                            absl::StrCat(10 * kJoinedS)});
  }

  const Stopwatch clock;
  std::future<double> driver = std::async(std::launch::async, [&] {
    return moving ? Drive(stage.editor, stage.motion, -kJoinedS, 0) : 0;
  });
  player.Look(hall::Standing());
  clock.SleepUntil(kJoinedS - kWindowS);
  const v1::Stats before = stage.watcher.ServerStats();
  const uint64_t bytes = proxy.bytes_down();
  const Stopwatch window;
  MeasureShimmer(player, truth, clock, figures);
  figures.counters["edits_per_s"] = driver.get();
  Report(figures, "", player.Read(truth.points), truth);

  const v1::Stats after = stage.watcher.ServerStats();
  const auto rate = [seconds = window.seconds()](uint64_t count) {
    return static_cast<double>(count) / seconds;
  };
  figures.counters["mbit_s"] = 8e-6 * rate(proxy.bytes_down() - bytes);
  figures.counters["total_mbit"] = 8e-6 * static_cast<double>(proxy.bytes_down());
  figures.counters["ticks_per_s"] = rate(after.ticks() - before.ticks());
  figures.counters["Grays_s"] = 1e-9 * rate(after.rays() - before.rays());
  // A still world may have gone to sleep by now, so it is compared by its rate while it worked.
  figures.counters["busy_Grays_s"] = 1e-6 * static_cast<double>(after.rays()) / after.busy_ms();
  if (swarm && !swarm->Running()) throw std::runtime_error("the swarm ended: " + swarm->err());
  if (moving && row.unseen()) MeasureOnceSettled(stage, proxy, player, figures);
}

// Measured once, for all the rows that have this scene.
const Figures& StandingStill(Row row) {
  static std::map<Row, Figures> known;
  row.torch = false;
  if (!known.contains(row)) {
    Figures figures;
    Play(row, false, figures);
    figures.counters.erase("edits_per_s");
    known[row] = figures;
  }
  return known[row];
}

bool MeasureRow(const std::string& name, const Row& row) {
  return Measure("Motion/" + name, [row](Figures& figures) {
    const Figures& still = StandingStill(row);
    for (const auto& [counter, value] : still.counters) {
      figures.counters["baseline_still_" + counter] = value;
    }
    Play(row, true, figures);
    for (const std::string counter : {"median_pct", "mbit_s"}) {
      figures.counters["extra_" + counter] =
          std::max(figures.counters[counter] - still.counters.at(counter), 0.0);
    }
  });
}

// Writes what the camera shows of the moving crates, for a person to look at.
void Film(Figures& figures, const std::filesystem::path& folder) {
  constexpr int kFrames = 30;
  std::filesystem::create_directories(folder);
  Stage stage({Mover::kCrate, 200});
  stage.WhileMoving([&] {
    for (const std::string view : {"lit", "irradiance"}) {
      const Outcome outcome = RunProgram(
          {"remora", "render", stage.server->address(), "--view", view, "--size", "960x540",
           "--samples", "1", "--timeout", absl::StrCat(kJoinedS), "--frames", absl::StrCat(kFrames),
           "--interval", absl::StrCat(kShimmerStepS), "--out", folder / (view + "%03d.png")});
      if (outcome.status != 0) throw std::runtime_error(outcome.err);
      figures.counters["frames"] += kFrames;
    }
  });
}

bool MeasureFilmIfAsked() {
  const char* folder = std::getenv("REMORA_FILM");
  return folder != nullptr &&
         Measure("Motion/Film", [folder](Figures& figures) { Film(figures, folder); });
}

const bool kMotionBenchmarks =
    Measure("Motion/Still", [](Figures& figures) { figures = StandingStill({}); }) &&
    MeasureRow("Unseen/Pebble", {}) && MeasureRow("Unseen/Torch", {.torch = true}) &&
    MeasureRow("Crates", {Mover::kCrate, 200}) && MeasureRow("Statues", {Mover::kStatue, 64}) &&
    MeasureRow("Walkers", {Mover::kWalker, 64}) &&
    MeasureRow("CratesAnd16Players", {Mover::kCrate, 200, 16}) && MeasureFilmIfAsked();

}  // namespace
}  // namespace remora::test
