// One player's stream in Sponza: a real server process, real connections, and bytes as TCP carries
// them.

#include "tests/bench/hall.h"
#include "tests/support/loopback_proxy.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr double kSunDegrees = 20;
constexpr double kSunDegreesPerSecond = 5;
constexpr uint32_t kThinBytesPerSecond = 110000;

double KilobitsSince(uint64_t bytes, const LoopbackProxy& proxy) {
  return static_cast<double>(proxy.bytes_down() - bytes) * 8 / 1000;
}

// A server, and a player who has stood at the camera until the light settled or the time ran out.
struct LitHall {
  explicit LitHall(Figures& figures) {
    player.Look(hall::Standing());
    figures.counters["start_settled"] = player.Settle(kSettlingS) ? 1 : 0;
  }

  void TurnSun(double degrees) const {
    v1::LightValues values;
    WriteVec3(hall::SunDirection(degrees), values.mutable_direction());
    editor.SetLight(hall::SunName(), values);
  }

  std::unique_ptr<ServerProcess> server = ServeSceneNamed("sponza");
  LoopbackProxy proxy{server->address()};
  Player player{proxy.address()};
  StreamClient editor{server->address()};
};

// The joiner's times run from its first view. It has connected and made its mirror before.
void LateJoinerAndStandingStill(Figures& figures) {
  const Truth truth = hall::FirstView();
  LitHall lit(figures);
  LoopbackProxy proxy(lit.server->address());
  Player late(proxy.address());
  const Stopwatch joined;
  late.Look(hall::Standing());
  figures.counters["usable_ms"] =
      hall::MillisecondsUntilUsable(late, truth, joined, figures, "usable_");
  const bool settled = late.Settle(kSettlingS);
  figures.counters["joiner_settled"] = settled ? 1 : 0;
  figures.counters["complete_ms"] = settled ? 1000 * joined.seconds() : kNever;
  const auto cells = static_cast<double>(late.state().cells);
  figures.counters["cells"] = cells;
  figures.counters["bytes_per_cell"] = static_cast<double>(proxy.bytes_down()) / cells;
  figures.counters["baseline_raw_bytes_per_cell"] = sizeof(KeyedCell);
  Report(figures, "settled_", late.Read(truth.points), truth);

  Stopwatch().SleepUntil(0.1);
  const uint64_t bytes = lit.proxy.bytes_down();
  const double busy_ms = lit.editor.ServerStats().busy_ms();
  const Stopwatch still;
  still.SleepUntil(3);
  figures.counters["still_kbit_s"] = KilobitsSince(bytes, lit.proxy) / still.seconds();
  figures.counters["still_gpu_busy_pct"] =
      (lit.editor.ServerStats().busy_ms() - busy_ms) / (10 * still.seconds());
}

// Into light that nobody has asked for yet. A second player at its side states a thin byte rate.
// Misses are the mean of several views along the way, and errors are those of the last.
void Walking(Figures& figures) {
  constexpr int kChecks = 4;
  const auto time_of_check = [](int check) { return hall::kWalkSeconds * (check + 1) / kChecks; };
  std::vector<std::vector<ShadedPoint>> views(kChecks);
  for (int i = 0; i + 1 < kChecks; ++i) views[i] = hall::PointsAfterWalking(time_of_check(i));
  const Truth last_view = hall::ViewAfterWalking(hall::kWalkSeconds);
  views.back() = last_view.points;

  LitHall lit(figures);
  LoopbackProxy thin_proxy(lit.server->address());
  Player thin(RemoraClientOptions{.address = thin_proxy.address().c_str(),
                                  .bytes_per_s = kThinBytesPerSecond});
  thin.Look(hall::Standing());
  figures.counters["thin_start_settled"] = thin.Settle(kSettlingS) ? 1 : 0;
  const uint64_t thin_bytes = thin_proxy.bytes_down();
  const uint64_t bytes = lit.proxy.bytes_down();
  const uint64_t cells = lit.player.cells_uploaded();
  const Stopwatch timer;
  Reading reading;
  Reading thin_reading;
  for (int frame = 1, checked = 0; checked < kChecks; ++frame) {
    timer.SleepUntil(frame / 60.0);
    lit.player.Look(hall::WalkerAt(timer.seconds()));
    thin.Look(hall::WalkerAt(timer.seconds()));
    if (timer.seconds() < time_of_check(checked)) continue;
    reading = lit.player.Read(views[checked]);
    thin_reading = thin.Read(views[checked++]);
    figures.counters["misses_pct"] += reading.misses_pct / kChecks;
    figures.counters["thin_misses_pct"] += thin_reading.misses_pct / kChecks;
  }
  const double walked_s = timer.seconds();
  figures.counters["kbit_s"] = KilobitsSince(bytes, lit.proxy) / walked_s;
  figures.counters["thin_kbit_s"] = KilobitsSince(thin_bytes, thin_proxy) / walked_s;
  figures.counters["baseline_raw_kbit_s"] =
      static_cast<double>((lit.player.cells_uploaded() - cells) * sizeof(KeyedCell)) * 8 / 1000 /
      walked_s;
  Report(figures, "", Compare(reading.lux, last_view.lux));
  Report(figures, "thin_", Compare(thin_reading.lux, last_view.lux));
}

// The view is judged in the first frame after the last edit.
void TurningSun(Figures& figures) {
  const Truth turned = hall::ViewWithSunTurned(kSunDegrees);
  LitHall lit(figures);
  Report(figures, "baseline_unchanged_", lit.player.Read(turned.points), turned);
  const uint64_t bytes = lit.proxy.bytes_down();
  const Stopwatch timer;
  double degrees = 0;
  for (int frame = 1; degrees < kSunDegrees; ++frame) {
    timer.SleepUntil(frame / 30.0);
    degrees = std::min(timer.seconds() * kSunDegreesPerSecond, kSunDegrees);
    lit.TurnSun(degrees);
  }
  figures.counters["kbit_s"] = KilobitsSince(bytes, lit.proxy) / timer.seconds();
  Report(figures, "", lit.player.Read(turned.points), turned);
}

void EditToLight(Figures& figures) {
  const Truth turned = hall::ViewWithSunTurned(kSunDegrees);
  const Truth dark = hall::ViewWithSunOff();
  LitHall lit(figures);
  Report(figures, "baseline_sun_unmoved_", lit.player.Read(turned.points), turned);
  const Stopwatch moved;
  lit.TurnSun(kSunDegrees);
  figures.counters["sun_moved_ms"] =
      hall::MillisecondsUntilUsable(lit.player, turned, moved, figures, "sun_moved_");

  moved.SleepUntil(3);
  Report(figures, "baseline_sun_still_on_", lit.player.Read(dark.points), dark);
  const Stopwatch switched;
  lit.editor.SetIntensity(hall::SunName(), 0);
  figures.counters["sun_off_ms"] =
      hall::MillisecondsUntilUsable(lit.player, dark, switched, figures, "sun_off_");
}

const bool kStreamBenchmarks = Measure("Stream/LateJoiner", LateJoinerAndStandingStill) &&
                               Measure("Stream/Walking", Walking) &&
                               Measure("Stream/TurningSun", TurningSun) &&
                               Measure("Stream/EditToLight", EditToLight);

}  // namespace
}  // namespace remora::test
