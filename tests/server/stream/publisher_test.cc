// The publisher with its real thread, between a world that only records and clients with no gRPC.
#include "server/stream/publisher.h"

#include <gtest/gtest.h>

#include <atomic>
#include <limits>
#include <map>
#include <thread>

#include "client/stream/outbox.h"
#include "client/stream/replica.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "remora/v1/scene.pb.h"
#include "tests/support/sample_cells.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Its scene is the plane y = 0.
struct RecordingWorld final : World {
  [[nodiscard]] const Lattice& lattice() const override { return grid; }
  [[nodiscard]] WorldStats stats() const override { return {.capacity = 1 << 16}; }
  absl::Status SetScene(const Scene&, uint64_t) override { return absl::OkStatus(); }
  absl::StatusOr<TickResult> Tick(double) override { return TickResult(); }
  void Relight() override {}

  void SetInterest(uint64_t client, Interest interest) override {
    interests[client] = interest;
    if (interest.viewers.empty() && interest.spots.empty()) interests.erase(client);
  }

  absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) override {
    std::vector<std::optional<Spot>> hits;
    for (const auto& [origin, direction, footprint] : rays) {
      hits.emplace_back();
      if (direction.y < 0)
        hits.back() = {
            origin - dvec3(direction) * origin.y / double{direction.y}, {0, 1, 0}, footprint};
    }
    return hits;
  }

  void Submit(std::span<const SubmittedSample> batch) override {
    samples.insert(samples.end(), batch.begin(), batch.end());
  }

  absl::Status Restore(std::span<const KeyedCell> cells) override {
    ApplyChanges(cells, restored);
    return absl::OkStatus();
  }

  Lattice grid;
  std::map<uint64_t, Interest> interests;
  std::vector<SubmittedSample> samples;
  CellBits restored;
};

class DirectClient {
 public:
  explicit DirectClient(Publisher& publisher, SubscriberOptions options = {})
      : subscriber_(publisher.Subscribe(std::move(options))) {
    v1::ClientMessage message;
    replica.Describe(*message.mutable_hello());
    message.mutable_hello()->set_follow_scene(true);
    EXPECT_EQ(Send(message), absl::OkStatus());
  }

  absl::Status Send(const v1::ClientMessage& message) { return subscriber_->Receive(message); }
  absl::Status Send(const Outgoing& outgoing) { return Send(outgoing.ToMessage(0)); }

  void LookFrom(dvec3 position_m) {
    Outgoing outgoing;
    outgoing.interest = {++serial_, {{position_m}}};
    EXPECT_EQ(Send(outgoing), absl::OkStatus());
  }

  void Read() {
    for (v1::ServerMessage message; subscriber_->Next(&message);) {
      EXPECT_EQ(replica.Apply(message, nullptr), absl::OkStatus());
      if (!message.scene().empty()) {
        scene = Decompress(message.scene(), kMaxSceneStateBytes, scene).value();
        scene_bytes = message.scene().size();
      }
      if (message.has_progress()) progress = message.progress();
      if (message.has_submitted()) submitted = message.submitted();
      v1::ClientMessage acknowledgement;
      acknowledgement.set_acknowledged(++applied_);
      EXPECT_EQ(Send(acknowledgement), absl::OkStatus());
    }
  }

  [[nodiscard]] bool ReadUntil(const std::function<bool()>& done) {
    return WaitUntil([&] { return Read(), done(); });
  }

  Replica replica{kDefaultTableCells};
  std::string scene;
  size_t scene_bytes = 0;
  v1::Progress progress;
  v1::SubmitCounts submitted;

 private:
  std::unique_ptr<Subscriber> subscriber_;
  uint64_t serial_ = 0;
  uint64_t applied_ = 0;
};

class PublisherTest : public testing::Test {
 protected:
  void Tick(std::vector<KeyedCell> changes = {}, bool settled = true) {
    EXPECT_EQ(publisher->Feed(world), absl::OkStatus());
    publisher->Publish({std::move(changes), 0, settled});
  }

  RecordingWorld world;
  std::atomic<int> wakes = 0;
  std::unique_ptr<Publisher> publisher = Publisher::Create({}, [this] { ++wakes; });
};

TEST_F(PublisherTest, GivesTheWorldAClientsInterestUntilItLeaves) {
  {
    DirectClient client(*publisher);
    client.LookFrom({1, 2, 3});
    EXPECT_GT(wakes, 0);
    Tick(Floor(8, 100));
    ASSERT_EQ(world.interests.size(), 1);
    EXPECT_EQ(world.interests.begin()->second.viewers.at(0).position_m, dvec3(1, 2, 3));
    ASSERT_TRUE(client.ReadUntil([&] { return client.progress.settled(); }));
    EXPECT_EQ(client.replica.cell_count(), 256);

    // Settled speaks of an interest only once a tick has had it.
    client.LookFrom({2, 2, 3});
    ASSERT_TRUE(client.ReadUntil([&] { return !client.progress.settled(); }));
    EXPECT_EQ(client.progress.interest_serial(), 1);
  }
  Tick();
  EXPECT_TRUE(world.interests.empty());
  EXPECT_EQ(publisher->stats().subscribers, 0);
}

TEST_F(PublisherTest, StreamsWhereRaysLandForAsLongAsTheyLive) {
  DirectClient client(*publisher);
  Outgoing outgoing;
  outgoing.rays = {{{30, 2, 0}, {0, -5, 0}, 0, 1000},
                   {{0, 2, 0}, {0, -1, 0}, 0, 0.01f},
                   {{0, 2, 0}, {0, 1, 0}},
                   {{0, kNan, 0}, {0, -1, 0}},
                   {{0, 2, 0}, {0, 0, 0}}};
  ASSERT_EQ(client.Send(outgoing), absl::OkStatus());
  Tick({MakeCell({480, 0, 0}, 0, 2, vec3(9)), MakeCell({-480, 0, 0}, 0, 2, vec3(9))});
  const std::vector<Spot>& spots = world.interests.begin()->second.spots;
  EXPECT_EQ(spots.size(), 2);
  ASSERT_TRUE(client.ReadUntil(
      [&] { return client.progress.settled() && client.replica.cell_count() > 0; }));
  EXPECT_TRUE(client.replica.Sample({30.03, 0.03, 0.03}, {0, 1, 0}, {0, 1, 0}, 0).found);
  EXPECT_EQ(client.replica.cell_count(), 1);
  EXPECT_EQ(client.submitted.rays_accepted(), 3);
  EXPECT_EQ(client.submitted.rays_invalid(), 2);
  ASSERT_TRUE(WaitUntil([&] { return Tick(), spots.size() == 1; }));
  EXPECT_EQ(spots[0].position_m, dvec3(30, 0, 0));
}

TEST_F(PublisherTest, DropsAndCountsStaleAndUnsoundSamples) {
  publisher->SetScene({}, 5);
  DirectClient client(*publisher);
  const RadianceSample sound{{0, 0, 0}, {0, 3, 0}, 0.1f, {0, 2, 0}, vec3(10), 0.5f};
  Outgoing outgoing;
  outgoing.samples = {std::vector(7, sound), 5};
  std::vector<RadianceSample>& samples = outgoing.samples.samples;
  samples[0].radiance_nits.y = kNan;
  samples[1].radiance_nits.z = -1;
  samples[2].density_per_sr = 0;
  samples[3].normal = {};
  samples[4].position_m.x = std::numeric_limits<double>::infinity();
  ASSERT_EQ(client.Send(outgoing), absl::OkStatus());
  outgoing.samples = {{sound}, 4};
  ASSERT_EQ(client.Send(outgoing), absl::OkStatus());
  Tick();
  ASSERT_EQ(world.samples.size(), 2);
  EXPECT_EQ(world.samples[0].normal, vec3(0, 1, 0));
  ASSERT_TRUE(client.ReadUntil([&] { return client.submitted.samples_stale() == 1; }));
  EXPECT_EQ(client.submitted.samples_accepted(), 2);
  EXPECT_EQ(client.submitted.samples_invalid(), 5);

  // An edit can overtake samples that are queued.
  outgoing.samples = {{sound}, 5};
  ASSERT_EQ(client.Send(outgoing), absl::OkStatus());
  publisher->SetScene({}, 6);
  Tick();
  EXPECT_EQ(world.samples.size(), 2);
  EXPECT_EQ(publisher->stats().samples_stale, 2);

  DirectClient viewer(*publisher, {false, nullptr});
  EXPECT_TRUE(absl::IsPermissionDenied(viewer.Send(outgoing)));
}

TEST_F(PublisherTest, RefusesMessagesThatBreakTheRules) {
  const auto code = [&](const std::function<void(v1::ClientMessage&)>& write) {
    v1::ClientMessage message;
    write(message);
    return DirectClient(*publisher).Send(message).code();
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_TRUE(absl::IsInvalidArgument(publisher->Subscribe({})->Receive({})));
  EXPECT_EQ(code([](auto& m) { m.mutable_hello()->set_brick_format(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.set_acknowledged(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_offered()->add_ids(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_interest()->add_views(); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_interest()->mutable_spots()->add_footprints_m(1); }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_rays()->add_footprints_m(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_samples()->add_footprints_m(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) {
              WriteViews(std::vector<ViewRequest>{{{0, kNan, 0}}}, m.mutable_interest());
            }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) {
              WriteViews(std::vector<ViewRequest>(kMaxViews + 1), m.mutable_interest());
            }),
            absl::StatusCode::kResourceExhausted);
}

TEST_F(PublisherTest, ServesViewsAtTheEndsOfTheNumbers) {
  DirectClient client(*publisher);
  Outgoing outgoing;
  outgoing.interest = {1,
                       {{dvec3(1e308), vec3(3e38f), vec3(-3e38f), 3e38f},
                        {dvec3(-1e308), vec3(1e-44f), {}, 1e-44f}}};
  ASSERT_EQ(client.Send(outgoing), absl::OkStatus());
  Tick(Floor(8, 100));
  ASSERT_TRUE(client.ReadUntil([&] { return client.progress.settled(); }));
  EXPECT_EQ(client.replica.cell_count(), 0);
}

TEST_F(PublisherTest, TellsAnEditToALargeSceneInFewBytes) {
  v1::SceneState state;
  for (uint32_t i = 0; i < 5000; ++i) state.add_nodes()->set_name(std::to_string(i * 2654435761u));
  DirectClient client(*publisher);
  for (const uint64_t revision : {1, 2}) {
    state.mutable_nodes(2500)->set_visible(revision == 2);
    publisher->SetScene(state, revision);
    ASSERT_TRUE(client.ReadUntil([&] { return client.progress.revision() == revision; }));
    EXPECT_EQ(client.scene, state.SerializeAsString());
  }
  EXPECT_LT(client.scene_bytes, 100);
}

TEST_F(PublisherTest, SavesAllThatWasPublishedAndStartsFromIt) {
  const TemporaryFolder folder;
  Tick(Floor(16, 100));
  CacheWriter writer({});
  publisher->Save(writer);
  ASSERT_TRUE(writer.Commit(folder / "cache").ok());

  publisher = Publisher::Create({}, [] {});
  ASSERT_EQ(publisher->Restore(*CacheReader::Open(folder / "cache").value(), world),
            absl::OkStatus());
  EXPECT_EQ(world.restored, AsStreamed(Floor(16, 100)));
  DirectClient client(*publisher);
  client.LookFrom({0, 1, 0});
  EXPECT_TRUE(client.ReadUntil([&] { return client.replica.cell_count() == 32 * 32; }));
}

TEST_F(PublisherTest, ServesClientsThatComeAndGoOnOtherThreads) {
  std::atomic<int> running = 4;
  std::vector<std::jthread> threads;
  for (int i = running; i > 0; --i) {
    threads.emplace_back([&] {
      for (int visit = 0; visit < 8; ++visit) {
        std::atomic<int> messages = 0;
        DirectClient client(*publisher, {true, [&] { ++messages; }});
        client.LookFrom({visit * 0.1, 1, 0});
        EXPECT_TRUE(client.ReadUntil(
            [&] { return messages > 2 && client.replica.totals().bricks_checked > 8; }));
        EXPECT_GT(publisher->stats().subscribers, 0);
      }
      --running;
    });
  }
  for (int tick = 0; running > 0; ++tick) {
    Tick(Floor(8, tick % 2 == 0 ? 100 : 200, tick), false);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  Tick();
  EXPECT_TRUE(world.interests.empty());
}

}  // namespace
}  // namespace remora::test
