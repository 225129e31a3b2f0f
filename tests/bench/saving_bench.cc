// What becomes of a world's edits: under kills, and after very many.
#include <atomic>
#include <filesystem>
#include <future>
#include <random>
#include <set>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "client/stream/session.h"
#include "remora/v1/service.pb.h"
#include "tests/bench/harness.h"

namespace remora::test {
namespace {

constexpr std::chrono::seconds kPatience(kHangTimeoutS);

std::unique_ptr<ServerProcess> ServeEmpty(const std::string& cache) {
  return ServerProcess::Start({"--empty", "--cache", cache, "--save-interval", "0.5", "--cells",
                               "4096", "--max-rate", "100000", "--backend", BestBackendName()})
      .value();
}

std::shared_ptr<Connection> ConnectTo(const ServerProcess& server) {
  ConnectionOptions options;
  options.address = server.address();
  return Connection::Create(options).value();
}

bool Send(Connection& connection, const v1::EditBatch& batch) {
  v1::EditResult result;
  return connection.Request("Edit", batch, &result, kPatience).ok();
}

std::shared_ptr<const v1::SceneState> SceneOf(const ServerProcess& server) {
  SessionOptions options;
  options.server.emplace().address = server.address();
  const std::unique_ptr<Session> session = Session::Open(options).value();
  if (!WaitUntil([&] { return session->scene() != nullptr; })) throw std::runtime_error("no scene");
  return session->scene();
}

struct KillTally {
  double acknowledged = 0;
  double lost_after_a_second = 0;
  std::vector<double> oldest_lost_ms;  // For each kill.
};

// Each edit adds a node, so each can be looked for, and the store grows from small to large.
KillTally KillOneWorld(int kills, uint32_t seed) {
  const TemporaryFolder folder;
  std::mt19937 random(seed);
  KillTally tally;
  std::map<std::string, double> acknowledged_s;  // By the node's name.
  const Stopwatch watch;
  std::unique_ptr<ServerProcess> server = ServeEmpty(folder / "world.remora");
  for (int kill = 0; kill < kills; ++kill) {
    std::thread editor([&, connection = ConnectTo(*server)] {
      for (;;) {
        v1::EditBatch batch;
        batch.set_brief(true);
        const std::string name = absl::StrCat(kill, "-", tally.acknowledged);
        batch.add_edits()->mutable_add_node()->set_name(name);
        if (!Send(*connection, batch)) return;
        acknowledged_s[name] = watch.seconds();
        ++tally.acknowledged;
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
      }
    });
    watch.SleepUntil(watch.seconds() + std::uniform_real_distribution(0.0, 2.5)(random));
    const double killed_s = watch.seconds();
    server->Stop(SIGKILL);
    editor.join();

    server = ServeEmpty(folder / "world.remora");
    std::set<std::string> names;
    const auto scene = SceneOf(*server);
    for (const v1::SceneNode& node : scene->nodes()) names.insert(node.name());
    double oldest_s = 0;
    std::erase_if(acknowledged_s, [&](const auto& edit) {
      if (names.contains(edit.first)) return false;
      oldest_s = std::max(oldest_s, killed_s - edit.second);
      tally.lost_after_a_second += killed_s - edit.second >= 1 ? 1 : 0;
      return true;
    });
    tally.oldest_lost_ms.push_back(1000 * oldest_s);
  }
  return tally;
}

void Kills(Figures& figures) {
  constexpr int kWorlds = 4;
  constexpr int kKills = 200;
  std::vector<std::future<KillTally>> worlds;
  worlds.reserve(kWorlds);
  for (int i = 0; i < kWorlds; ++i) {
    worlds.push_back(std::async(std::launch::async, KillOneWorld, kKills / kWorlds, i));
  }
  std::vector<double> oldest_ms;
  for (auto& world : worlds) {
    const KillTally tally = world.get();
    figures.counters["acknowledged_edits"] += tally.acknowledged;
    figures.counters["lost_after_1s_edits"] += tally.lost_after_a_second;
    oldest_ms.insert(oldest_ms.end(), tally.oldest_lost_ms.begin(), tally.oldest_lost_ms.end());
  }
  figures.counters["kills"] = static_cast<double>(oldest_ms.size());
  figures.counters["oldest_lost_median_ms"] = Percentile(oldest_ms, 0.5);
  figures.counters["oldest_lost_p90_ms"] = Percentile(oldest_ms, 0.9);
  figures.counters["oldest_lost_p99_ms"] = Percentile(oldest_ms, 0.99);
  figures.counters["oldest_lost_max_ms"] = Percentile(oldest_ms, 1);
}

// Kills the server a second after its last edit, and starts it a few times.
void MeasureStore(Figures& figures, const std::string& prefix, const TemporaryFolder& folder,
                  std::unique_ptr<ServerProcess>& server) {
  std::this_thread::sleep_for(std::chrono::seconds(1));
  server->Stop(SIGKILL);
  double bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().extension() != ".remora") bytes += static_cast<double>(file.file_size());
  }
  std::vector<double> starts_ms;
  for (int i = 0; i < 15; ++i) {
    server.reset();
    const Stopwatch watch;
    server = ServeEmpty(folder / "world.remora");
    starts_ms.push_back(1000 * watch.seconds());
  }
  figures.counters[prefix + "store_kb"] = bytes / 1000;
  figures.counters[prefix + "start_median_ms"] = Percentile(starts_ms, 0.5);
  figures.counters[prefix + "start_max_ms"] = Percentile(starts_ms, 1);
}

void MillionEdits(Figures& figures) {
  constexpr int kNodes = 5;
  constexpr int kBatches = 20'000;
  constexpr int kEditsInBatch = 50;
  const TemporaryFolder folder;
  std::unique_ptr<ServerProcess> server = ServeEmpty(folder / "world.remora");
  v1::EditBatch first;
  for (int i = 0; i < kNodes; ++i) first.add_edits()->mutable_add_node()->set_name(absl::StrCat(i));
  if (!Send(*ConnectTo(*server), first)) throw std::runtime_error(server->err());
  MeasureStore(figures, "baseline_", folder, server);

  const std::shared_ptr<Connection> connection = ConnectTo(*server);
  const auto move_to = [&](int x) {
    v1::EditBatch batch;
    batch.set_brief(true);
    for (int i = 0; i < kEditsInBatch; ++i) {
      v1::SetNode& edit = *batch.add_edits()->mutable_set_node();
      edit.mutable_node()->set_name(absl::StrCat(i % kNodes));
      edit.mutable_values()->mutable_translation_m()->set_x(x);
      edit.mutable_values()->mutable_translation_m()->set_y(i);
    }
    if (!Send(*connection, batch)) throw std::runtime_error("an edit was refused");
  };
  std::atomic<int> sent = 1;
  std::vector<std::future<void>> editors(4);
  for (auto& editor : editors) {
    editor = std::async(std::launch::async, [&] {
      for (int x = sent++; x < kBatches; x = sent++) move_to(x);
    });
  }
  for (auto& editor : editors) editor.get();
  move_to(kBatches);
  MeasureStore(figures, "", folder, server);
  if (SceneOf(*server)->nodes(0).values().translation_m().x() != kBatches) {
    throw std::runtime_error("the last edit is lost");
  }
}

const bool kSavingBenchmarks =
    Measure("Saving/Kills", Kills) && Measure("Saving/MillionEdits", MillionEdits);

}  // namespace
}  // namespace remora::test
