// remora swarm
#include <algorithm>
#include <atomic>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <thread>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/connection_flags.h"
#include "client/cli/swarm_misses.h"
#include "client/cli/swarm_walker.h"
#include "client/stream/proxy.h"
#include "client/stream/session.h"
#include "proto/transport/many_sockets.h"
#include "remora/v1/scene.pb.h"

namespace remora::cli {
namespace {

using SwarmClock = std::chrono::steady_clock;

// Players move at a game's 30 frames a second. Shorter frames load the swarm and not the server;
// longer ones move the views in jumps that no game makes.
constexpr std::chrono::milliseconds kSwarmFrame{33};
constexpr std::chrono::nanoseconds kMissSearchPeriod{1'000'000'000 / 60};  // A game's frame.
// Shorter gives up on a large scene over a slow link; longer is slow to report a silent server.
constexpr std::chrono::seconds kSceneTimeout{30};

// Counts latencies in tenths of a millisecond, so a run of any length takes the same memory.
class LatencyHistogram {
 public:
  void Add(double latency_ms) {
    const std::lock_guard lock(mutex_);
    ++counts_[static_cast<size_t>(std::clamp(latency_ms * 10, 0.0, kBins - 1.0))];
    ++total_;
  }

  // Null if nothing was counted.
  nlohmann::ordered_json Quantile(double share) {
    const std::lock_guard lock(mutex_);
    uint64_t below = 0;
    for (size_t bin = 0; bin < kBins && total_ > 0; ++bin) {
      below += counts_[bin];
      if (static_cast<double>(below) >= share * static_cast<double>(total_))
        return static_cast<double>(bin) / 10;
    }
    return nullptr;
  }

 private:
  static constexpr size_t kBins = 600000;  // A minute. Longer latencies count as that.

  std::mutex mutex_;
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(kBins);
  uint64_t total_ = 0;
};

struct Player {
  std::unique_ptr<Session> session;
  Walker walker;
  ViewRequest view{};  // The walker's latest.
};

absl::StatusOr<std::shared_ptr<const v1::SceneState>> AwaitScene(const SessionOptions& options) {
  const absl::StatusOr<std::unique_ptr<Session>> session = Session::Open(options);
  if (!session.ok()) return session.status();
  const SwarmClock::time_point deadline = SwarmClock::now() + kSceneTimeout;
  while (!(*session)->scene()) {
    if (const absl::Status error = (*session)->state().error; !error.ok()) return error;
    if (SwarmClock::now() > deadline) {
      return absl::DeadlineExceededError(DescribeRoute(options.server->address) +
                                         " did not answer in time");
    }
    (*session)->Wait(kSwarmFrame);
  }
  return (*session)->scene();
}

class SwarmCommand final : public Command {
  void Declare(Flags& flags) override {
    flags.Add("HOST:PORT", &address_, "The server").Required();
    flags.Add("--clients", &clients_, "Players, each with a connection of its own")
        .Value("N")
        .Within(1, 4096);
    flags.Add("--seconds", &seconds_, "How long they play").Value("S").Within(0.01, 1e6);
    flags.Add("--speed", &speed_m_s_, "Metres a second; at 0 they stand")
        .Value("M/S")
        .Within(0, 1000);
    flags.Add("--rate", &bytes_per_second_, "Bytes a second that each asks for")
        .Value("N")
        .Within(kMinBytesPerSecond, 1e9);
    flags.Add("--cells", &table_cells_, "Cells that each holds at most")
        .Value("N")
        .Within(kMinTableCells, kMaxTableCells);
    flags.Add("--seed", &seed_, "Picks their paths").Value("N");
    flags
        .Add("--miss-threads", &miss_threads_,
             "Threads that find and submit the players' misses; at 0 they submit none")
        .Value("N")
        .Within(0, 1024);
    flags.Add("--json", &json_, "Print one line of JSON");
    connection_flags_.Declare(flags);
  }

  absl::Status Run() override {
    const absl::StatusOr<ConnectionOptions> server = connection_flags_.Options(address_);
    if (!server.ok()) return server.status();
    SessionOptions options;
    options.server = *server;
    options.bytes_per_second = bytes_per_second_;
    options.table_cells = table_cells_;
    if (miss_threads_ > 0) {
      const absl::StatusOr<Client> client = connection_flags_.OpenClient(address_, {});
      if (!client.ok()) return client.status();
      absl::StatusOr<Scenery> scenery = FetchScenery(*client, kSceneTimeout.count());
      if (!scenery.ok()) return scenery.status();
      scenery_ = *std::move(scenery);
    }
    absl::StatusOr<std::vector<Player>> players = Join(options);
    if (!players.ok()) return players.status();
    const absl::StatusOr<double> elapsed_s = Play(*players);
    return elapsed_s.ok() ? Report(*players, *elapsed_s) : elapsed_s.status();
  }

  // Returns the seconds that it took.
  absl::StatusOr<double> Play(std::vector<Player>& players) {
    std::vector<std::jthread> searchers;
    const size_t threads = std::min<size_t>(miss_threads_, players.size());
    for (size_t i = 0; i < threads; ++i) {
      const size_t first = players.size() * i / threads;
      const auto share =
          std::span(players).subspan(first, players.size() * (i + 1) / threads - first);
      searchers.emplace_back(
          [this, share](const std::stop_token& stop) { SubmitMisses(share, stop); });
    }
    const SwarmClock::time_point start = SwarmClock::now();
    double elapsed_s = 0;
    for (auto frame = start + kSwarmFrame; elapsed_s < seconds_; frame += kSwarmFrame) {
      for (Player& player : players) {
        const ViewRequest view = player.walker.ViewAt(elapsed_s);
        if (absl::Status status = player.session->SetViews({&view, 1}); !status.ok()) return status;
        const std::lock_guard lock(views_mutex_);
        player.view = view;
      }
      std::this_thread::sleep_until(frame);
      elapsed_s = std::chrono::duration<double>(SwarmClock::now() - start).count();
    }
    return elapsed_s;
  }

  // Searches each player's picture once a game's frame, or as often as this thread can.
  void SubmitMisses(std::span<const Player> players, const std::stop_token& stop) {
    std::vector<MissFinder> finders(players.size(), MissFinder(*scenery_));
    while (!stop.stop_requested()) {
      const SwarmClock::time_point next_round = SwarmClock::now() + kMissSearchPeriod;
      for (size_t i = 0; i < players.size() && !stop.stop_requested(); ++i) {
        std::unique_lock lock(views_mutex_);
        const ViewRequest view = players[i].view;
        lock.unlock();
        Session& session = *players[i].session;
        const std::vector<RayRequest> rays = finders[i].Search(session, view);
        ++miss_searches_;
        if (!rays.empty() && session.SubmitRays(rays).ok()) miss_rays_ += rays.size();
      }
      std::this_thread::sleep_until(next_round);
    }
  }

  absl::StatusOr<std::vector<Player>> Join(SessionOptions options) {
    const auto scene = AwaitScene(options);
    if (!scene.ok()) return scene.status();

    PrepareForSockets(clients_);
    options.follow_scene = false;
    options.on_latency = [this](double latency_ms) { latencies_.Add(latency_ms); };
    const auto waypoints = std::make_shared<const Waypoints>(**scene);
    std::vector<Player> players;
    for (int i = 0; i < clients_; ++i) {
      absl::StatusOr<std::unique_ptr<Session>> session = Session::Open(options);
      if (!session.ok()) return session.status();
      players.push_back({*std::move(session),
                         Walker(waypoints, speed_m_s_, static_cast<uint64_t>(seed_) << 32 | i)});
    }
    return players;
  }

  // Fails, after printing, if a brick differed or a player never got in.
  absl::Status Report(const std::vector<Player>& players, double elapsed_s) {
    SessionState sum;
    int connected = 0;
    uint64_t most_bytes = 0;
    uint64_t reconnections = 0;
    absl::Status status;
    for (const Player& player : players) {
      const SessionState state = player.session->state();
      connected += state.connected ? 1 : 0;
      if (state.connections == 0) {
        status.Update(state.error);
      } else {
        reconnections += state.connections - 1;
      }
      most_bytes = std::max(most_bytes, state.bytes_received);
      sum.bytes_received += state.bytes_received;
      sum.cells_received += state.cells_received;
      sum.bricks_checked += state.bricks_checked;
      sum.mismatches += state.mismatches;
    }
    const auto kbit_s = [&](uint64_t bytes) {
      return std::round(static_cast<double>(bytes) * 8 / elapsed_s) / 1000;
    };
    const double searches_per_s = static_cast<double>(miss_searches_) / clients_ / elapsed_s;
    const nlohmann::ordered_json report = {
        {"clients", clients_},
        {"connected", connected},
        {"reconnections", reconnections},
        {"seconds", std::round(elapsed_s * 1000) / 1000},
        {"bytes", sum.bytes_received},
        {"mean_kbit_s", kbit_s(sum.bytes_received / clients_)},
        {"max_kbit_s", kbit_s(most_bytes)},
        {"latency_p50_ms", latencies_.Quantile(0.5)},
        {"latency_p99_ms", latencies_.Quantile(0.99)},
        {"cells", sum.cells_received},
        {"bricks", sum.bricks_checked},
        {"mismatches", sum.mismatches},
        {"miss_rays", miss_rays_.load()},
        {"miss_searches_per_s", std::round(searches_per_s * 10) / 10}};
    if (json_) {
      std::cout << report << '\n';
    } else {
      for (const auto& item : report.items()) {
        std::cout << std::left << std::setw(20) << item.key() << item.value().dump() << '\n';
      }
    }
    if (sum.mismatches == 0) return status;
    return absl::DataLossError(absl::StrCat(sum.mismatches, " bricks differed from the server's"));
  }

  std::string address_;
  ConnectionFlags connection_flags_;
  int clients_ = 16;
  double seconds_ = 10;
  double speed_m_s_ = 1.4;
  int bytes_per_second_ = kDefaultBytesPerSecond;
  int table_cells_ = kDefaultTableCells;
  int seed_ = 1;
  int miss_threads_ = 0;
  bool json_ = false;

  LatencyHistogram latencies_;
  std::optional<Scenery> scenery_;
  std::mutex views_mutex_;  // Guards each player's `view`.
  std::atomic<uint64_t> miss_searches_ = 0;
  std::atomic<uint64_t> miss_rays_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeSwarmCommand() { return std::make_unique<SwarmCommand>(); }

}  // namespace remora::cli
