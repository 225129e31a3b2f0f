// What a publisher carries between its clients and a world that only records.
#include "server/stream/publisher.h"

#include <gtest/gtest.h>

#include <atomic>
#include <limits>
#include <thread>

#include "proto/codec/wire.h"
#include "remora/v1/scene.pb.h"
#include "server/stream/publisher_thread.h"
#include "tests/server/stream/simulation.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::string HelloFrom(dvec3 position_m) {
  v1::ClientMessage message;
  message.mutable_hello()->set_brick_format(1);
  WriteViews(std::vector<ViewRequest>{{position_m}}, message.mutable_interest());
  return message.SerializeAsString();
}

class PublisherTest : public testing::Test, public Simulation {
 protected:
  using Simulation::Run;
};

TEST_F(PublisherTest, GivesTheWorldAClientsInterestUntilItLeaves) {
  SimulatedClient& client = Join();
  client.MoveTo({1, 2, 3});
  Run(10);
  ASSERT_EQ(world.interests.size(), 1);
  EXPECT_EQ(world.interests.begin()->second.viewers.at(0).position_m, dvec3(1, 2, 3));
  Tick(Floor(8, 100));
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.state().cells, 256);

  // Settled speaks of an interest only once a tick has had it.
  ticking = false;
  client.MoveTo({2, 2, 3});
  Run(5000);
  EXPECT_FALSE(client.state().settled);
  ticking = true;
  Run(100);
  EXPECT_TRUE(client.state().settled);

  client.reachable = false;
  client.Cut();
  Run(10);
  EXPECT_TRUE(world.interests.empty());
  EXPECT_EQ(publisher().stats().subscribers, 0);
}

TEST_F(PublisherTest, CastsAllClientsRaysTogetherAndGivesEachItsOwn) {
  for (int i = 1; i <= 3; ++i) {
    const std::vector<RayRequest> rays(i, {{i, 2, 0}, {0, -1, 0}});
    ASSERT_EQ(Join().requests.SubmitRays(rays), absl::OkStatus());
  }
  Run(10);
  EXPECT_EQ(world.casts, 1);
  for (int i = 1; i <= 3; ++i) {
    ASSERT_EQ(world.interests.at(i).spots.size(), i);
    for (const Spot& spot : world.interests.at(i).spots) EXPECT_EQ(spot.position_m.x, i);
  }
}

TEST_F(PublisherTest, StreamsWhereRaysLandForAsLongAsTheyLive) {
  SimulatedClient& client = Join();
  const std::vector<RayRequest> rays = {{{30, 2, 0}, {0, -5, 0}, 0, 1000},
                                        {{0, 2, 0}, {0, -1, 0}, 0, 5},
                                        {{0, 2, 0}, {0, 1, 0}},
                                        {{0, kNan, 0}, {0, -1, 0}},
                                        {{0, 2, 0}, {0, 0, 0}}};
  ASSERT_EQ(client.requests.SubmitRays(rays), absl::OkStatus());
  Tick({MakeCell({480, 0, 0}, 0, 2, vec3(9)), MakeCell({-480, 0, 0}, 0, 2, vec3(9))});
  ASSERT_TRUE(Settle());
  EXPECT_TRUE(client.replica.Sample({30.03, 0.03, 0.03}, {0, 1, 0}, {0, 1, 0}, 0).found);
  EXPECT_EQ(client.state().cells, 1);
  EXPECT_EQ(client.state().rays_accepted, 3);
  EXPECT_EQ(client.state().rays_dropped, 2);
  EXPECT_EQ(publisher().stats().rays_accepted, 3);
  EXPECT_EQ(publisher().stats().rays_invalid, 2);

  const std::vector<Spot>& spots = world.interests.begin()->second.spots;
  Run(4500);
  Tick({});
  EXPECT_EQ(spots.size(), 2);
  Run(1000);
  Tick({});
  ASSERT_EQ(spots.size(), 1);
  EXPECT_EQ(spots[0].position_m, dvec3(30, 0, 0));
}

TEST_F(PublisherTest, DropsAndCountsStaleAndInvalidSamples) {
  const auto submit = [](SimulatedClient& client, const std::vector<RadianceSample>& samples,
                         uint64_t revision) {
    EXPECT_EQ(client.requests.SubmitSamples(samples, revision, client.machine.samples_done()),
              absl::OkStatus());
  };
  SetScene({}, 5);
  SimulatedClient& client = Join();
  const RadianceSample valid{{0, 0, 0}, {0, 3, 0}, 0.1f, {0, 2, 0}, vec3(10), 0.5f};
  std::vector samples(7, valid);
  samples[0].radiance_nits.y = kNan;
  samples[1].radiance_nits.z = -1;
  samples[2].density_per_sr = 0;
  samples[3].normal = {};
  samples[4].position_m.x = std::numeric_limits<double>::infinity();
  submit(client, samples, 5);
  submit(client, {valid}, 4);
  ASSERT_TRUE(Settle());
  ASSERT_EQ(world.samples.size(), 2);
  EXPECT_EQ(world.samples[0].normal, vec3(0, 1, 0));
  EXPECT_EQ(client.state().samples_accepted, 2);
  EXPECT_EQ(client.state().samples_dropped, 6);
  EXPECT_EQ(publisher().stats().samples_invalid, 5);
  EXPECT_EQ(publisher().stats().samples_stale, 1);

  // An edit can overtake samples that are queued.
  ticking = false;
  submit(client, {valid}, 5);
  Run(10);
  SetScene({}, 6);
  Tick({});
  EXPECT_EQ(world.samples.size(), 2);
  EXPECT_EQ(publisher().stats().samples_stale, 2);

  SimulatedClient& viewer = Join({.subscription = {.may_submit_samples = false}});
  submit(viewer, {valid}, 6);
  Run(20);
  EXPECT_TRUE(absl::IsPermissionDenied(viewer.state().error));
  Tick({});
  EXPECT_EQ(world.samples.size(), 2);
}

TEST_F(PublisherTest, EndsAStreamForWhatItCannotRead) {
  v1::ClientMessage short_sample;
  short_sample.mutable_samples()->add_footprints_m(1);
  for (const std::string& bytes : {std::string("\xff\xff"), short_sample.SerializeAsString()}) {
    const std::unique_ptr<Subscriber> subscriber = publisher().Subscribe({}, nullptr);
    ASSERT_EQ(subscriber->Receive(HelloFrom({})), absl::OkStatus());
    EXPECT_TRUE(absl::IsInvalidArgument(subscriber->Receive(bytes)));
    EXPECT_TRUE(absl::IsInvalidArgument(subscriber->Poll().value().status));
  }
}

TEST_F(PublisherTest, WakesATransportWhenItsCloseTimesOut) {
  int wakes = 0;
  const std::unique_ptr<Subscriber> subscriber = publisher().Subscribe({}, [&] { ++wakes; });
  subscriber->Close(absl::UnavailableError("stopping"));
  ASSERT_EQ(subscriber->Poll().value().kind, SubscriptionCommand::Kind::kFinish);
  Run(1990);
  EXPECT_EQ(wakes, 0);
  Run(10);
  EXPECT_EQ(wakes, 1);
  EXPECT_EQ(subscriber->Poll().value().kind, SubscriptionCommand::Kind::kAbort);
  Run(10);
  EXPECT_TRUE(idle());
}

TEST_F(PublisherTest, ServesViewsAtTheEndsOfTheNumbers) {
  SimulatedClient& client = Join();
  const std::vector<ViewRequest> views = {{dvec3(1e308), vec3(3e38f), vec3(-3e38f), 3e38f},
                                          {dvec3(-1e308), vec3(1e-44f), {}, 1e-44f}};
  client.requests.SetViews(views, Lattice().cell_size_m);
  Tick(Floor(8, 100));
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.state().cells, 0);
}

TEST_F(PublisherTest, TellsAnEditToALargeSceneInFewBytes) {
  v1::SceneState scene;
  for (uint32_t i = 0; i < 5000; ++i) scene.add_nodes()->set_name(std::to_string(i * 2654435761u));
  SimulatedClient& client = Join();
  for (const bool visible : {false, true}) {
    scene.mutable_nodes(2500)->set_visible(visible);
    client.bytes = 0;
    Edit(scene, {});
    ASSERT_TRUE(Settle());
    EXPECT_EQ(client.machine.scene()->SerializeAsString(), scene.SerializeAsString());
  }
  EXPECT_LT(client.bytes, 100);
}

TEST_F(PublisherTest, ReportsHowLongAClientHasLagged) {
  SimulatedClient& client = Join();
  client.reading = false;
  Run(10 + 500);
  EXPECT_DOUBLE_EQ(publisher().stats().max_lag_ms, 500);
  client.reading = true;
  ASSERT_TRUE(Settle());
  EXPECT_EQ(publisher().stats().max_lag_ms, 0);
}

TEST_F(PublisherTest, SavesAllThatWasPublishedAndStartsFromIt) {
  const TemporaryFolder folder;
  Tick(Floor(16, 100));
  CacheWriter writer({});
  publisher().Save(writer);
  ASSERT_TRUE(writer.Commit(folder / "cache").ok());

  Restart();
  ASSERT_EQ(publisher().Restore(*CacheReader::Open(folder / "cache").value(), world),
            absl::OkStatus());
  EXPECT_EQ(world.restored, AsStreamed(Floor(16, 100)));
  const SimulatedClient& client = Join();
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.mirror, world.restored);
}

// Subscribes, and applies and acknowledges messages until it has checked more than `bricks`.
void Visit(Publisher& publisher, uint64_t bricks) {
  std::atomic<bool> ready = false;
  const std::unique_ptr<Subscriber> subscriber = publisher.Subscribe({}, [&] { ready = true; });
  ASSERT_EQ(subscriber->Receive(HelloFrom({0, 1, 0})), absl::OkStatus());
  Replica replica(kDefaultTableCells);
  v1::ClientMessage reply;
  while (replica.totals().bricks_checked <= bricks) {
    ASSERT_TRUE(WaitUntil([&] { return ready.exchange(false); }));
    while (const std::optional<SubscriptionCommand> command = subscriber->Poll()) {
      v1::ServerMessage message;
      ASSERT_TRUE(message.ParseFromString(command->bytes));
      ASSERT_EQ(replica.Apply(message, nullptr), absl::OkStatus());
      subscriber->OnWritten();
      reply.set_acknowledged(reply.acknowledged() + 1);
      ASSERT_EQ(subscriber->Receive(reply.SerializeAsString()), absl::OkStatus());
    }
  }
  EXPECT_GT(publisher.stats().subscribers, 0);
}

TEST(PublisherThread, ServesClientsThatComeAndGoOnOtherThreads) {
  const PublisherThread thread({}, [] {});
  Publisher& publisher = thread.publisher();
  std::atomic<int> running = 4;
  std::vector<std::jthread> visitors;
  for (int i = running; i > 0; --i) {
    visitors.emplace_back([&] {
      for (int visit = 0; visit < 8; ++visit) Visit(publisher, 8);
      --running;
    });
  }
  RecordingWorld world;
  uint64_t tick = 0;
  EXPECT_TRUE(WaitUntil([&] {
    EXPECT_EQ(publisher.Feed(world), absl::OkStatus());
    ++tick;
    publisher.Publish({Floor(8, tick % 2 == 0 ? 100 : 200, tick)}, tick);
    CacheWriter writer({});
    publisher.Save(writer);
    EXPECT_EQ(writer.cell_count(), 256);
    return running == 0;
  }));
  EXPECT_EQ(publisher.Feed(world), absl::OkStatus());
  EXPECT_TRUE(world.interests.empty());
}

}  // namespace
}  // namespace remora::test
