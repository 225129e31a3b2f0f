// A server in this process, on real worlds whose device is made to fail, fill up or stall.
#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "server/host/log.h"
#include "server/rpc/server.h"
#include "server/scene/built_in.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

struct Troubles {
  std::atomic<bool> broken = false;
  std::atomic<bool> full = false;
  std::atomic<bool> stalled = false;
  std::atomic<bool> stall_after_edit = false;
  std::atomic<bool> stalling = false;  // A tick has met `stalled`.
  std::atomic<size_t> most_instances = SIZE_MAX;
  std::atomic<int> scenes_set = 0;
  std::atomic<int> idle_ticks = 0;  // In a row, up to the last tick.
};

class TroubledWorld final : public World {
 public:
  TroubledWorld(std::unique_ptr<World> world, Troubles& troubles)
      : world_(std::move(world)), troubles_(troubles) {}

  [[nodiscard]] const Lattice& lattice() const override { return world_->lattice(); }
  [[nodiscard]] WorldStats stats() const override { return world_->stats(); }
  std::shared_ptr<const void> Prepare(const Scene& from, const Scene& to) override {
    return world_->Prepare(from, to);
  }
  void SetInterest(uint64_t client, Interest interest) override {
    world_->SetInterest(client, std::move(interest));
  }
  absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) override {
    return world_->Cast(rays);
  }
  absl::StatusOr<std::vector<vec3>> MeasureDirect(std::span<const Spot> points) override {
    return world_->MeasureDirect(points);
  }
  absl::Status TraceReference(ReferenceJob& job, double budget_ms) override {
    return world_->TraceReference(job, budget_ms);
  }
  void Submit(std::span<const SubmittedSample> samples) override { world_->Submit(samples); }
  void Relight() override { world_->Relight(); }
  absl::Status Restore(std::span<const KeyedCell> cells) override { return world_->Restore(cells); }

  absl::Status SetScene(const Scene& scene, uint64_t revision) override {
    ++troubles_.scenes_set;
    if (troubles_.stall_after_edit) troubles_.stalled = true;
    if (scene.instances.size() > troubles_.most_instances)
      return absl::ResourceExhaustedError("no room");
    return world_->SetScene(scene, revision);
  }

  absl::StatusOr<TickResult> Tick(double budget_ms) override {
    if (troubles_.broken) return absl::InternalError("an illegal memory access");
    troubles_.stalling = troubles_.stalled.load();
    EXPECT_TRUE(WaitUntil([&] { return !troubles_.stalled; }));
    absl::StatusOr<TickResult> result = world_->Tick(budget_ms);
    troubles_.idle_ticks = result.value().idle ? troubles_.idle_ticks + 1 : 0;
    return result;
  }

 private:
  std::unique_ptr<World> world_;
  Troubles& troubles_;
};

class HostTest : public ServerTest {
 protected:
  HostTest() {
    ConfigureLog(LogFormat::kPlain, Severity::kWarning);
    options_.listen = "127.0.0.1:0";
    options_.host.defaults.scene = box_;
    options_.host.defaults.cells = 4096;
    options_.worlds = {options_.host.defaults};
  }
  ~HostTest() override { stop_ = true; }

  void RunServer() {
    running_ = Server::Start(options_, device_).value();
    outcome_ = std::async(std::launch::async, [this] { return running_->Run(stop_); });
    connection_ = Connection::Create(To(running_->address())).value();
  }

  absl::StatusOr<std::unique_ptr<World>> MakeWorld(const Scene& scene,
                                                   const WorldOptions& options) {
    if (troubles_.broken) return absl::InternalError("an illegal memory access");
    if (troubles_.full) return absl::ResourceExhaustedError("no room");
    return std::make_unique<TroubledWorld>(World::Create(scene, options).value(), troubles_);
  }

  // Queues batches while a tick is under way, and returns the revisions, with 0 for a refusal.
  std::vector<uint64_t> EditDuringATick(const std::vector<v1::EditBatch>& batches) {
    const auto world = HostedWorld::Start(options_.host.defaults, device_).value();
    troubles_.stalled = true;
    world->Change({[](SceneSnapshot&) { return absl::AbortedError(""); }, [](const auto&) {}});
    EXPECT_TRUE(WaitUntil([&] { return troubles_.stalling.load(); }));
    std::vector<uint64_t> revisions;
    for (const v1::EditBatch& batch : batches) {
      world->Change({[&](SceneSnapshot& scene) { return scene.editor.Apply(batch); },
                     [&](const auto& revision) { revisions.push_back(revision.value_or(0)); }});
    }
    troubles_.stalled = false;
    world->Stop();
    return revisions;
  }

  Troubles troubles_;
  SharedDevice device_{Backend::kCpu, "CPU", std::bind_front(&HostTest::MakeWorld, this)};
  ServerOptions options_;
  std::atomic<bool> stop_ = false;
  std::unique_ptr<Server> running_;
  std::future<absl::Status> outcome_;
  std::shared_ptr<Connection> connection_;
};

TEST_F(HostTest, EditsBetweenTicksAreAppliedTogether) {
  EXPECT_THAT(EditDuringATick({SetGlow(1), SetGlow(-1), SetGlow(3)}),
              testing::ElementsAre(1, 0, 2));
  EXPECT_EQ(troubles_.scenes_set, 1);
}

TEST_F(HostTest, AnEditThatDoesNotFitFailsAlone) {
  v1::EditBatch copy;
  copy.add_edits()->mutable_copy_node()->mutable_node()->set_name("Room");
  troubles_.most_instances = 1;
  EXPECT_THAT(EditDuringATick({SetGlow(1), copy, SetGlow(3)}), testing::ElementsAre(1, 0, 2));
}

TEST_F(HostTest, AWorldThatDoesNotFitIsRefusedAndTheRestGoOn) {
  RunServer();
  const auto session = WatchFloor(To(running_->address()));
  troubles_.full = true;
  v1::WorldInfo info;
  const auto big = Connection::Create(To(running_->address(), "big")).value();
  EXPECT_EQ(big->Request("CreateWorld", v1::CreateWorldRequest(), &info, kPatience).code(),
            StatusCode::kResourceExhausted);
  EXPECT_TRUE(FloorShows(*session, 100));
  troubles_.full = false;
  EXPECT_EQ(big->Request("CreateWorld", v1::CreateWorldRequest(), &info, kPatience),
            absl::OkStatus());
}

TEST_F(HostTest, AWorldSleepsWhenSettledOrAloneAndWakesForAnEdit) {
  RunServer();
  // A program's run leaves a world that does not sleep the time for many ticks.
  const auto ticks_later = [&] {
    EXPECT_EQ(RunProgram({"remora", "stats", running_->address()}).status, 0);
    return StatsOf(To(running_->address())).ticks();
  };
  EXPECT_EQ(ticks_later(), 0u);
  const auto session = WatchFloor(To(running_->address()));
  ASSERT_TRUE(FloorShows(*session, 100));
  ASSERT_TRUE(WaitUntil([&] { return troubles_.idle_ticks > 0; }));
  ticks_later();
  EXPECT_EQ(troubles_.idle_ticks, 1);
  v1::EditResult result;
  ASSERT_EQ(connection_->Request("Edit", SetGlow(10), &result, kPatience), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*session, 10));
}

TEST_F(HostTest, ADeviceFaultEndsTheServerAndKeepsTheEdits) {
  options_.worlds[0].cache = folder_ / "box.remora";
  RunServer();
  const std::unique_ptr<Call> stream = Greet(*connection_).value();
  troubles_.broken = true;
  v1::EditResult result;
  connection_->Request("Edit", SetGlow(10), &result, kPatience).IgnoreError();
  EXPECT_EQ(Drain(*stream).code(), StatusCode::kUnavailable);
  EXPECT_THAT(outcome_.get().ToString(), HasSubstr("an illegal memory access"));
  EXPECT_FALSE(Greet(*connection_).ok());
  EXPECT_EQ(CacheReader::Open(folder_ / "box.remora").ok(), result.revision() == 1);
}

TEST_F(HostTest, ADeviceFaultEndsAServerThatHasNoWorldToTick) {
  options_.worlds.clear();
  RunServer();
  troubles_.broken = true;
  v1::WorldInfo info;
  EXPECT_NE(connection_->Request("CreateWorld", v1::CreateWorldRequest(), &info, kPatience),
            absl::OkStatus());
  ASSERT_EQ(outcome_.wait_for(kPatience), std::future_status::ready);
  EXPECT_THAT(outcome_.get().ToString(), HasSubstr("an illegal memory access"));
}

TEST_F(HostTest, LightThatIsSavedInTheMiddleOfAnEditIsLitAnewAfterARestart) {
  options_.worlds[0].cache = folder_ / "box.remora";
  options_.save_interval_s = 0.1;
  RunServer();
  const auto session = WatchFloor(To(running_->address()));
  ASSERT_TRUE(FloorShows(*session, 100));
  ASSERT_TRUE(WaitUntil([&] { return session->state().settled; }));
  troubles_.stall_after_edit = true;
  v1::EditResult result;
  ASSERT_EQ(connection_->Request("Edit", SetGlow(10), &result, kPatience), absl::OkStatus());
  ASSERT_TRUE(WaitUntil([&] { return HasSavedEdits(folder_ / "box.remora"); }));
  const std::string copy = folder_.Write("copy.remora", ReadFile(folder_ / "box.remora"));
  troubles_.stalled = false;

  Serve({box_, "--cache", copy});
  EXPECT_THAT(server_->err(), HasSubstr("starting warm"));
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 10));
}

TEST_F(HostTest, AnAnimatedWorldMovesOnlyWhileItHasAClient) {
  options_.worlds[0].animate = true;
  EXPECT_THAT(CheckWorldSpec(options_.worlds[0]).ToString(), HasSubstr("built-in"));
  options_.worlds[0].scene.clear();
  RunServer();
  const auto stats = [&] { return StatsOf(To(running_->address())); };
  // A program's run leaves the time for many frames.
  const auto revision_later = [&] {
    EXPECT_EQ(RunProgram({"remora", "stats", running_->address()}).status, 0);
    return stats().revision();
  };
  EXPECT_EQ(revision_later(), 0u);
  auto session = WatchFloor(To(running_->address()));
  ASSERT_TRUE(WaitUntil([&] { return session->scene() && session->scene()->revision() > 3; }));
  session.reset();
  ASSERT_TRUE(WaitUntil([&] { return stats().clients() == 0; }));
  const uint64_t ticks = stats().ticks();
  ASSERT_TRUE(WaitUntil([&] { return stats().ticks() > ticks + 1 || troubles_.idle_ticks > 0; }));
  const uint64_t revision = revision_later();
  EXPECT_EQ(revision_later(), revision);
}

TEST(Animation, MovesAndRestsAndComesBackToTheSceneAsLoaded) {
  const SceneEditor loaded(BuiltInScene());
  SceneSnapshot scene{loaded, SceneExporter(loaded), "", 0, {}};
  Animation animation(1);
  std::map<int, int> most_moved;  // By the second.
  for (int frame = 0; frame < 19 * 20; ++frame) {
    const absl::Time now = absl::UnixEpoch() + frame * absl::Milliseconds(50);
    const std::vector<SceneUpdate> moves = animation.Advance(now);
    for (const SceneUpdate& move : moves) ASSERT_EQ(move.apply(scene), absl::OkStatus());
    EXPECT_TRUE(animation.Advance(now).empty());
    most_moved[frame / 20] = std::max(most_moved[frame / 20], static_cast<int>(moves.size()));
    if (frame == 8 * 20) {
      EXPECT_EQ(scene.editor.NetEdits().edits_size(), 2);
    }
  }
  EXPECT_EQ(most_moved[2], 1);
  EXPECT_EQ(most_moved[6], 1);
  EXPECT_EQ(most_moved[8], 0);
  EXPECT_EQ(scene.editor.NetEdits().edits_size(), 0);
}

TEST(SharedDevice, BusyWorldsTakeTurns) {
  SharedDevice device(Backend::kCuda, "");
  std::optional<SharedDevice::Turn> first(std::in_place, device);
  EXPECT_EQ(first->budget_ms(), 16);
  std::vector<int> order;
  std::vector<double> budgets_ms;
  std::vector<std::jthread> worlds;
  for (int world = 0; world < 3; ++world) {
    worlds.emplace_back([&, world] {
      // The first asks again at once, and must wait behind the others.
      for (int turns = world == 0 ? 2 : 1; turns > 0; --turns) {
        const SharedDevice::Turn turn(device);
        order.push_back(world);
        budgets_ms.push_back(turn.budget_ms());
      }
    });
    EXPECT_TRUE(WaitUntil([&] { return device.contenders() == 1 + worlds.size(); }));
  }
  first.reset();
  worlds.clear();
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 0));
  EXPECT_EQ(budgets_ms.front(), 8);
  EXPECT_EQ(budgets_ms.back(), 16);
}

}  // namespace
}  // namespace remora::test
