// A whole day in two minutes: Sponza under the physical sky, with its sun turned in every frame.
// The player has settled at noon, which is the baseline, and stands there until the next noon. Its
// bytes include the scene. $REMORA_DAY_HOURS, such as 13,19, picks a shorter stretch.

#include <cstdlib>
#include <future>
#include <map>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "tests/bench/busy_hall.h"
#include "tests/bench/hall.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/loopback_proxy.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr double kSecondsPerHour = 120.0 / 24;
constexpr double kSunEditsPerS = 60;
// They leave a noise of about 0.4%.
constexpr uint32_t kDayPaths = kViewPaths / 8;

// The sun is up from 6 to 18.
bool IsDaytime(double hour) { return std::abs(std::fmod(hour, 24) - 12) <= 6; }

// Each hour of the daytime, the middle of both twilights, and midnight.
bool IsJudged(double hour) {
  const double from_noon = std::abs(std::fmod(hour, 24) - 12);
  return (IsDaytime(hour) && hour == std::floor(hour)) || from_noon == 6.5 || from_noon == 12;
}

std::pair<int, int> HoursToRun() {
  const char* text = std::getenv("REMORA_DAY_HOURS");
  const std::pair<std::string, std::string> words = absl::StrSplit(text ? text : "12,36", ',');
  int from = 0;
  int to = 0;
  if (!absl::SimpleAtoi(words.first, &from) || !absl::SimpleAtoi(words.second, &to) || from < 0 ||
      to <= from || to > from + 24) {
    throw std::runtime_error(
        "REMORA_DAY_HOURS must be two rising whole hours, a day apart at most");
  }
  return {from, to};
}

// An equinox, at whose noon the sun stands where the scene has it.
vec3 SunDirectionAt(double hour) {
  const vec3 noon = hall::SunDirection(0);
  const auto angle = static_cast<float>(glm::radians(15 * (hour - 12)));
  return noon * std::cos(angle) + normalize(cross(noon, vec3(0, 1, 0))) * std::sin(angle);
}

std::vector<RemoraEdit> TurnSunTo(double hour) {
  return {{.kind = kRemoraSetLight,
           .name = hall::SunName().c_str(),
           .fields = kRemoraFieldDirection,
           .light = {.direction = ToPublic(dvec3(SunDirectionAt(hour)))}}};
}

Truth TruthAt(double hour, const std::vector<ShadedPoint>& points) {
  Scene scene = SceneNamed("sponza");
  scene.sky = {.radiance_nits = vec3(1), .panorama = nullptr, .atmosphere = Atmosphere()};
  scene.lights.at(0).direction = SunDirectionAt(std::fmod(hour, 24));
  return TracePoints(scene, points, kDayPaths);
}

// The pixels of several hours, each scaled as an exposure would, so that all count alike.
struct PooledHours {
  std::vector<vec3> read;
  std::vector<vec3> truth;

  void Add(const Reading& reading, const Truth& of) {
    float total = 0;
    for (const vec3 lux : of.lux) total += lux.r + lux.g + lux.b;
    for (const vec3 lux : reading.lux) read.push_back(lux / total);
    for (const vec3 lux : of.lux) truth.push_back(lux / total);
  }
};

void WholeDay(Figures& figures) {
  const auto [from, to] = HoursToRun();
  const std::vector<ShadedPoint> points = hall::PointsAfterWalking(0);
  std::map<double, Truth> truths;
  for (int halves = 2 * from; halves <= 2 * to; ++halves) {
    const double hour = halves / 2.0;
    if (hour == from || IsJudged(hour)) truths[hour] = TruthAt(hour, points);
  }

  const std::unique_ptr<ServerProcess> server = ServeSceneNamed("sponza");
  Client editor = Must(Client::Open({.address = server->address().c_str()}));
  Must(editor.Apply(
      {.kind = kRemoraSetSky, .fields = kRemoraFieldPhysicalSky, .physical_sky = {.on = 1}}));
  Must(editor.Apply(TurnSunTo(from)));
  const StreamClient watcher(server->address());
  const LoopbackProxy proxy(server->address());
  Player player(proxy.address());
  player.Look(hall::Standing());
  figures.counters["start_settled"] = player.Settle(kSettlingS) ? 1 : 0;
  Report(figures, "baseline_still_", player.Read(points), truths.at(from));

  const uint64_t ticks = watcher.ServerStats().ticks();
  const std::stop_source stop;
  const Stopwatch clock;
  std::future<double> driver = std::async(std::launch::async, [&, from = from, to = to] {
    const auto motion = [](double seconds) { return TurnSunTo(seconds / kSecondsPerHour); };
    return Drive(editor, motion, from * kSecondsPerHour, to * kSecondsPerHour, stop.get_token(),
                 kSunEditsPerS);
  });
  const absl::Cleanup halt = [source = stop]() mutable { source.request_stop(); };

  PooledHours daytime;
  std::vector<double> rates;  // Of each half hour.
  std::vector<double> daytime_rates;
  uint64_t bytes = proxy.bytes_down();
  for (int halves = 2 * from + 1; halves <= 2 * to; ++halves) {
    const double hour = halves / 2.0;
    const Reading reading = player.ReadAt(clock, (hour - from) * kSecondsPerHour, points);
    const uint64_t earlier = std::exchange(bytes, proxy.bytes_down());
    rates.push_back(8e-6 * static_cast<double>(bytes - earlier) / (kSecondsPerHour / 2));
    if (IsDaytime(hour - 0.25)) daytime_rates.push_back(rates.back());
    if (!IsJudged(hour)) continue;
    const std::string prefix = absl::StrFormat("at_%02d%02d_", halves / 2 % 24, halves % 2 * 30);
    Report(figures, prefix, Compare(reading.lux, truths.at(hour).lux));
    figures.counters[prefix + "mbit_s"] = rates.back();
    if (IsDaytime(hour)) daytime.Add(reading, truths.at(hour));
  }

  const auto mean = [](const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  };
  figures.counters["edits_per_s"] = driver.get();
  figures.counters["ticks_per_s"] =
      static_cast<double>(watcher.ServerStats().ticks() - ticks) / clock.seconds();
  figures.counters["mbit_s"] = mean(rates);
  figures.counters["peak_mbit_s"] = std::ranges::max(rates);
  if (daytime.truth.empty() || daytime_rates.empty()) return;
  figures.counters["daytime_mbit_s"] = mean(daytime_rates);
  Report(figures, "", Compare(daytime.read, daytime.truth));
}

const bool kDayBenchmarks = Measure("Motion/WholeDay", WholeDay);

}  // namespace
}  // namespace remora::test
