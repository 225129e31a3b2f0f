// The stream's targets, in Sponza: a real server process, real connections, and bytes as TCP
// carries them. Light is read from the client's cells.

#include <chrono>
#include <random>

#include <glm/gtc/quaternion.hpp>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "tests/bench/ground_truth.h"
#include "tests/bench/harness.h"
#include "tests/support/loopback_proxy.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr double kWalkingSpeed = 1.4;
constexpr double kWalkSeconds = 8;
constexpr double kSunDegrees = 20;
constexpr double kSunDegreesPerSecond = 5;
constexpr double kUsableError = 5;
constexpr double kPatienceS = 5;
constexpr double kSettlingS = 20;
constexpr uint32_t kThinBytesPerSecond = 110000;
constexpr int kCrowd = 256;
constexpr int kHallClients = 64;

// The scene as the benchmark knows it, with its first camera and its sun.
class Hall {
 public:
  static const Hall& Get() {
    static const Hall hall;
    return hall;
  }

  // A walk that starts at the camera and goes straight and level.
  [[nodiscard]] ViewRequest WalkerAt(double seconds) const {
    const vec3 velocity = normalize(camera().forward * vec3(1, 0, 1)) * float{kWalkingSpeed};
    return {camera().position_m + dvec3(velocity) * seconds, camera().forward, velocity};
  }
  [[nodiscard]] ViewRequest Standing() const { return {camera().position_m, camera().forward}; }

  [[nodiscard]] vec3 SunDirection(double degrees) const {
    const vec3 direction = scene_.lights.at(0).direction;
    const vec3 axis = normalize(cross(direction, vec3(0, 0, 1)));
    return glm::angleAxis(static_cast<float>(glm::radians(degrees)), axis) * direction;
  }
  [[nodiscard]] const std::string& sun() const { return scene_.lights.at(0).name; }

  // A quarter of the usual paths, which adds about 1% of noise to the errors.
  [[nodiscard]] ViewTruth Truth(double walked_s, double sun_degrees = 0, bool sun_on = true,
                                uint32_t paths = 1 << 18) const {
    Scene scene = scene_;
    scene.lights.at(0).direction = SunDirection(sun_degrees);
    if (!sun_on) scene.lights.at(0).intensity = 0;
    Camera eye = camera();
    eye.position_m = WalkerAt(walked_s).position_m;
    const std::string name =
        absl::StrCat("sponza-walked-", walked_s, "-sun-", sun_degrees, sun_on ? "" : "-off");
    return TraceView(scene, eye, name, BestBackend() == Backend::kCuda ? paths : 64);
  }

  [[nodiscard]] const ViewTruth& first_view() const { return first_view_; }
  [[nodiscard]] const ViewTruth& turned_view() const { return turned_view_; }

 private:
  [[nodiscard]] const Camera& camera() const { return scene_.cameras.at(0); }

  Scene scene_ = SceneNamed("sponza");
  ViewTruth first_view_ = Truth(0);
  ViewTruth turned_view_ = Truth(0, kSunDegrees);
};

struct ViewQuality {
  double error_pct = 0;
  double misses_pct = 0;
};

ViewQuality JudgeView(const StreamClient& client, const ViewTruth& truth) {
  std::vector<vec3> lux;
  double misses = 0;
  for (const Spot& spot : truth.spots) {
    const CachedLight light = client.Read({spot.position_m, spot.normal, spot.footprint_m});
    lux.push_back(light.irradiance_lux);
    misses += light.found ? 0 : 1;
  }
  return {Compare(lux, truth.lux).median, 100 * misses / static_cast<double>(lux.size())};
}

// When the view was first found usable, or -1 if it never was.
double MillisecondsUntilUsable(const StreamClient& client, const ViewTruth& truth,
                               const Stopwatch& timer) {
  while (timer.seconds() < kPatienceS) {
    const ViewQuality quality = JudgeView(client, truth);
    if (quality.error_pct <= kUsableError && quality.misses_pct <= 0.1)
      return 1000 * timer.seconds();
    client->Wait(std::chrono::milliseconds(50));
  }
  return -1;
}

// A server, and a client that has stood at the camera until it settled or its patience ran out.
struct LitHall {
  explicit LitHall(benchmark::State& state) {
    client.Look(hall.Standing());
    state.counters["start_settled"] = client.Settle(kSettlingS) ? 1 : 0;
  }

  [[nodiscard]] double KilobitsSince(uint64_t bytes) const {
    return static_cast<double>(proxy.bytes_down() - bytes) * 8 / 1000;
  }

  const Hall& hall = Hall::Get();
  std::unique_ptr<ServerProcess> server = Serve(PathOfScene("sponza"));
  LoopbackProxy proxy{server->address()};
  StreamClient client{proxy.address()};
  StreamClient editor{server->address()};
};

void LateJoinerAndStandingStill(benchmark::State& state) {
  LitHall lit(state);
  LoopbackProxy proxy(lit.server->address());
  const Stopwatch joined;
  const StreamClient late(proxy.address());
  late.Look(lit.hall.Standing());
  state.counters["usable_ms"] = MillisecondsUntilUsable(late, lit.hall.first_view(), joined);
  state.counters["joiner_settled"] = late.Settle(kSettlingS) ? 1 : 0;
  state.counters["complete_ms"] = 1000 * joined.seconds();
  const auto cells = static_cast<double>(late->state().cells);
  state.counters["cells"] = cells;
  state.counters["bytes_per_cell"] = static_cast<double>(proxy.bytes_down()) / cells;
  state.counters["baseline_raw_bytes_per_cell"] = sizeof(KeyedCell);
  state.counters["view_error_pct"] = JudgeView(late, lit.hall.first_view()).error_pct;

  Stopwatch().SleepUntil(0.1);
  const uint64_t bytes = lit.proxy.bytes_down();
  const double busy_ms = lit.editor.ServerStats().busy_ms();
  const Stopwatch still;
  still.SleepUntil(3);
  state.counters["still_kbit_s"] = lit.KilobitsSince(bytes) / still.seconds();
  state.counters["still_gpu_busy_pct"] =
      (lit.editor.ServerStats().busy_ms() - busy_ms) / (10 * still.seconds());
}

// Into light that nobody has asked for yet. A second client at its side states a thin byte rate.
void Walking(benchmark::State& state) {
  constexpr int kChecks = 4;
  std::vector<ViewTruth> views;
  for (int i = 1; i <= kChecks; ++i) {
    views.push_back(
        Hall::Get().Truth(kWalkSeconds * i / kChecks, 0, true, i == kChecks ? 1 << 18 : 64));
  }
  LitHall lit(state);
  LoopbackProxy thin_proxy(lit.server->address());
  SessionOptions thin_options;
  thin_options.bytes_per_second = kThinBytesPerSecond;
  const StreamClient thin(thin_proxy.address(), thin_options);
  thin.Look(lit.hall.Standing());
  state.counters["thin_start_settled"] = thin.Settle(kSettlingS) ? 1 : 0;
  const uint64_t thin_bytes = thin_proxy.bytes_down();
  const uint64_t bytes = lit.proxy.bytes_down();
  const uint64_t cells = lit.client->state().cells_received;
  const Stopwatch timer;
  double misses_pct = 0;
  for (int frame = 1, checked = 0; checked < kChecks; ++frame) {
    timer.SleepUntil(frame / 60.0);
    lit.client.Look(lit.hall.WalkerAt(timer.seconds()));
    thin.Look(lit.hall.WalkerAt(timer.seconds()));
    if (timer.seconds() < kWalkSeconds * (checked + 1) / kChecks) continue;
    const ViewQuality thin_quality = JudgeView(thin, views[checked]);
    state.counters["thin_misses_pct"] += thin_quality.misses_pct / kChecks;
    state.counters["thin_last_view_error_pct"] = thin_quality.error_pct;
    const ViewQuality quality = JudgeView(lit.client, views[checked++]);
    misses_pct += quality.misses_pct / kChecks;
    state.counters["last_view_error_pct"] = quality.error_pct;
  }
  state.counters["misses_pct"] = misses_pct;
  state.counters["kbit_s"] = lit.KilobitsSince(bytes) / timer.seconds();
  state.counters["thin_kbit_s"] =
      static_cast<double>(thin_proxy.bytes_down() - thin_bytes) * 8 / 1000 / timer.seconds();
  state.counters["baseline_raw_kbit_s"] =
      static_cast<double>((lit.client->state().cells_received - cells) * sizeof(KeyedCell)) * 8 /
      1000 / timer.seconds();
}

void TurnSun(const LitHall& lit, double degrees) {
  v1::LightValues values;
  WriteVec3(lit.hall.SunDirection(degrees), values.mutable_direction());
  lit.editor.SetLight(lit.hall.sun(), values);
}

// The view is judged at the moment of the last edit.
void TurningSun(benchmark::State& state) {
  const LitHall lit(state);
  state.counters["baseline_unchanged_error_pct"] =
      JudgeView(lit.client, lit.hall.turned_view()).error_pct;
  const uint64_t bytes = lit.proxy.bytes_down();
  const Stopwatch timer;
  double degrees = 0;
  for (int frame = 1; degrees < kSunDegrees; ++frame) {
    timer.SleepUntil(frame / 30.0);
    TurnSun(lit, degrees = std::min(timer.seconds() * kSunDegreesPerSecond, kSunDegrees));
  }
  state.counters["view_error_pct"] = JudgeView(lit.client, lit.hall.turned_view()).error_pct;
  state.counters["kbit_s"] = lit.KilobitsSince(bytes) / timer.seconds();
}

void EditToLight(benchmark::State& state) {
  const ViewTruth dark_view = Hall::Get().Truth(0, 0, false);
  const LitHall lit(state);
  state.counters["baseline_sun_unmoved_error_pct"] =
      JudgeView(lit.client, lit.hall.turned_view()).error_pct;
  const Stopwatch moved;
  TurnSun(lit, kSunDegrees);
  state.counters["sun_moved_ms"] =
      MillisecondsUntilUsable(lit.client, lit.hall.turned_view(), moved);

  moved.SleepUntil(3);
  state.counters["baseline_sun_still_on_error_pct"] = JudgeView(lit.client, dark_view).error_pct;
  const Stopwatch switched;
  lit.editor.SetIntensity(lit.hall.sun(), 0);
  state.counters["sun_off_ms"] = MillisecondsUntilUsable(lit.client, dark_view, switched);
}

// The swarm and one more walker, who arrives at the camera and is judged there.
void Crowd(benchmark::State& state) {
  const Hall& hall = Hall::Get();
  const std::unique_ptr<ServerProcess> server = Serve(PathOfScene("sponza"));
  const StreamClient walker(server->address());
  walker.Look(hall.WalkerAt(kWalkSeconds));
  Stopwatch().SleepUntil(1);
  const v1::Stats before = walker.ServerStats();
  Process swarm({"remora", "swarm", server->address(), "--clients", std::to_string(kCrowd - 1),
                 "--seconds", absl::StrCat(kWalkSeconds + 1), "--json"});
  const Stopwatch timer;
  for (int frame = 1; timer.seconds() < kWalkSeconds; ++frame) {
    timer.SleepUntil(frame / 30.0);
    ViewRequest view = hall.WalkerAt(kWalkSeconds - timer.seconds());
    view.velocity_m_s = -view.velocity_m_s;
    walker.Look(view);
  }
  state.counters["view_error_pct"] = JudgeView(walker, hall.first_view()).error_pct;
  const v1::Stats after = walker.ServerStats();
  state.counters["clients"] = static_cast<double>(after.clients());
  state.counters["ticks_per_s"] =
      static_cast<double>(after.ticks() - before.ticks()) / timer.seconds();
  // It includes the bricks that they made the world light.
  state.counters["server_mb_per_client"] =
      (static_cast<double>(after.resident_bytes()) - static_cast<double>(before.resident_bytes())) /
      1e6 / (kCrowd - 1);
  state.counters["bricks_sent_per_encoding"] =
      static_cast<double>(after.bricks_sent()) / static_cast<double>(after.bricks_encoded());

  const Outcome outcome = swarm.Wait();
  if (outcome.status != 0) return state.SkipWithError(outcome.err.c_str());
  const nlohmann::json report = nlohmann::json::parse(outcome.out);
  for (const char* name :
       {"mean_kbit_s", "latency_p50_ms", "latency_p99_ms", "bricks", "mismatches"}) {
    state.counters[name] = report[name].is_number() ? report[name].get<double>() : -1;
  }
}

// From a cold start, with the others scattered along the hall. The one at the camera is judged.
double GpuMillisecondsUntilUsable(int clients) {
  const Hall& hall = Hall::Get();
  const std::unique_ptr<ServerProcess> server = Serve(PathOfScene("sponza"));
  std::vector<StreamClient> crowd;
  crowd.reserve(clients);
  for (int i = 0; i < clients; ++i) crowd.emplace_back(server->address());
  if (!WaitUntil([&] { return crowd.back().ServerStats().clients() == crowd.size(); })) return -1;

  const double busy_ms = crowd[0].ServerStats().busy_ms();
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> spread(-1, 1);
  for (int i = 1; i < clients; ++i) {
    const dvec3 aside{0, spread(random), 1.5 * spread(random)};
    const vec3 forward{spread(random), 0, spread(random)};
    crowd[i].Look({hall.WalkerAt(2 * kWalkSeconds * i / clients).position_m + aside, forward});
  }
  crowd[0].Look(hall.Standing());
  if (MillisecondsUntilUsable(crowd[0], hall.first_view(), {}) < 0) return -1;
  return crowd[0].ServerStats().busy_ms() - busy_ms;
}

void SharedHall(benchmark::State& state) {
  state.counters["baseline_1_client_gpu_ms"] = GpuMillisecondsUntilUsable(1);
  state.counters["gpu_ms"] = GpuMillisecondsUntilUsable(kHallClients);
}

const bool kStreamBenchmarks =
    Measure("Stream/LateJoiner", LateJoinerAndStandingStill) &&
    Measure("Stream/Walking", Walking) && Measure("Stream/TurningSun", TurningSun) &&
    Measure("Stream/EditToLight", EditToLight) && Measure("Stream/Crowd", Crowd) &&
    Measure("Stream/SharedHall", SharedHall);

}  // namespace
}  // namespace remora::test
