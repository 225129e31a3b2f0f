// Many clients in Sponza, on one real server process. One of them is a player whose view is judged.

#include <random>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "tests/bench/hall.h"
#include "tests/support/stream_client.h"

namespace remora::test {
namespace {

constexpr int kCrowd = 256;
constexpr int kLargeCrowd = 1000;  // With the watcher, it fits the server's default limit.
constexpr int kHallClients = 64;
constexpr double kSwarmPatienceS = 30;  // For it to begin, and to end.

// The swarm shares the machine with the server, whose speed is what is measured.
unsigned ThreadsForMisses() { return std::max(std::thread::hardware_concurrency() / 4, 1u); }

// The swarm first fetches the scene, over one connection. Returns the server's last figures from
// before its players came.
v1::Stats AwaitPlayers(Process& swarm, const StreamClient& watcher, v1::Stats before) {
  const uint64_t with_scene_connection = before.clients() + 1;
  const auto joining = [&] {
    v1::Stats now = watcher.ServerStats();
    if (now.clients() > with_scene_connection) return true;
    before = std::move(now);
    return !swarm.Running();
  };
  if (!WaitUntil(joining, kSwarmPatienceS) || !swarm.Running()) {
    throw std::runtime_error("the swarm did not begin: " + swarm.err());
  }
  return before;
}

void ReportServer(Figures& figures, const v1::Stats& before, const v1::Stats& after, int clients,
                  double seconds) {
  figures.counters["clients"] = static_cast<double>(after.clients() - 1);  // Less the watcher.
  figures.counters["ticks_per_s"] = static_cast<double>(after.ticks() - before.ticks()) / seconds;
  figures.counters["miss_rays_per_s"] =
      static_cast<double>(after.rays_accepted() - before.rays_accepted()) / seconds;
  // It includes the bricks that they made the world light.
  figures.counters["server_mb_per_client"] =
      (static_cast<double>(after.resident_bytes()) - static_cast<double>(before.resident_bytes())) /
      1e6 / (clients - 1);
  figures.counters["bricks_sent_per_encoding"] =
      static_cast<double>(after.bricks_sent()) / static_cast<double>(after.bricks_encoded());
}

void ReportSwarm(Figures& figures, const Outcome& outcome) {
  if (outcome.status != 0) {
    throw std::runtime_error(
        absl::StrCat("the swarm ended with status ", outcome.status, ": ", outcome.err));
  }
  const nlohmann::json report = nlohmann::json::parse(outcome.out);
  for (const char* name : {"mean_kbit_s", "latency_p50_ms", "latency_p99_ms", "bricks",
                           "mismatches", "reconnections", "miss_searches_per_s"}) {
    figures.counters[name] = report.at(name).is_number() ? report.at(name).get<double>() : kNever;
  }
}

// The swarm, and one more walker who arrives at the camera and is judged there.
void Crowd(Figures& figures, int clients, unsigned miss_threads) {
  const Truth truth = hall::FirstView();
  const std::unique_ptr<ServerProcess> server = ServeSceneNamed("sponza");
  const StreamClient watcher(server->address());
  Player walker(server->address());
  walker.Look(hall::WalkerAt(hall::kWalkSeconds));
  Stopwatch().SleepUntil(1);
  v1::Stats before = watcher.ServerStats();
  Process swarm({"remora", "swarm", server->address(), "--clients", absl::StrCat(clients - 1),
                 "--seconds", absl::StrCat(hall::kWalkSeconds + 1), "--miss-threads",
                 absl::StrCat(miss_threads), "--json"});
  before = AwaitPlayers(swarm, watcher, before);

  const uint64_t frames = walker.frames();
  const Stopwatch timer;
  for (int frame = 1; timer.seconds() < hall::kWalkSeconds; ++frame) {
    timer.SleepUntil(frame / 30.0);
    Viewer view = hall::WalkerAt(hall::kWalkSeconds - timer.seconds());
    view.velocity_m_s = -view.velocity_m_s;
    walker.Look(view);
  }
  Report(figures, "", walker.Read(truth.points), truth);
  figures.counters["frames_per_s"] =
      static_cast<double>(walker.frames() - frames) / timer.seconds();
  const v1::Stats after = watcher.ServerStats();
  ReportServer(figures, before, after, clients, timer.seconds());
  ReportSwarm(figures, swarm.Wait(kSwarmPatienceS));
}

// From a cold start, with the others scattered along the hall. The one at the camera is judged.
double GpuMillisecondsUntilUsable(int clients, const Truth& truth, Figures& figures,
                                  const std::string& prefix) {
  const std::unique_ptr<ServerProcess> server = ServeSceneNamed("sponza");
  const StreamClient watcher(server->address());
  Player player(server->address());
  std::vector<StreamClient> others;
  others.reserve(clients - 1);
  for (int i = 1; i < clients; ++i) others.emplace_back(server->address());
  if (!WaitUntil([&] { return watcher.ServerStats().clients() == others.size() + 2; })) {
    throw std::runtime_error("not all clients could connect");
  }

  const double busy_ms = watcher.ServerStats().busy_ms();
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> spread(-1, 1);
  for (int i = 1; i < clients; ++i) {
    const dvec3 aside{0, spread(random), 1.5 * spread(random)};
    const vec3 forward{spread(random), 0, spread(random)};
    const dvec3 along = hall::WalkerAt(2 * hall::kWalkSeconds * i / clients).position_m;
    others[i - 1].Look({along + aside, forward});
  }
  player.Look(hall::Standing());
  if (hall::MillisecondsUntilUsable(player, truth, {}, figures, prefix) == kNever) return kNever;
  return watcher.ServerStats().busy_ms() - busy_ms;
}

void SharedHall(Figures& figures) {
  const Truth truth = hall::FirstView();
  figures.counters["baseline_1_client_gpu_ms"] =
      GpuMillisecondsUntilUsable(1, truth, figures, "baseline_1_client_");
  figures.counters["gpu_ms"] = GpuMillisecondsUntilUsable(kHallClients, truth, figures, "");
}

const bool kCrowdBenchmarks =
    Measure("Stream/Crowd", [](Figures& figures) { Crowd(figures, kCrowd, ThreadsForMisses()); }) &&
    Measure("Stream/CrowdWithoutMisses", [](Figures& figures) { Crowd(figures, kCrowd, 0); }) &&
    Measure("Stream/Thousand",
            [](Figures& figures) { Crowd(figures, kLargeCrowd, ThreadsForMisses()); }) &&
    Measure("Stream/ThousandWithoutMisses",
            [](Figures& figures) { Crowd(figures, kLargeCrowd, 0); }) &&
    Measure("Stream/SharedHall", SharedHall);

}  // namespace
}  // namespace remora::test
