// The queue of edits against a real server, over links that break.
#include <sys/wait.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "tests/client/edit/live.h"
#include "tests/support/loopback_proxy.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr RemoraEdit kEmptyNode{.kind = kRemoraAddNode};

// Returns once all its threads have stopped.
void Freeze(Process& process) {
  process.Signal(SIGSTOP);
  ASSERT_EQ(waitpid(process.id(), nullptr, WUNTRACED), process.id());
}

TEST(QueueTest, NothingIsLostOrAppliedTwiceWhileTheLinkIsCut) {
  const auto server = ServeScene(LampOverFloor());
  LoopbackProxy proxy(server->address(), {.round_trip = std::chrono::milliseconds(20)});
  Client client = Join(proxy.address());
  const Client watcher = Join(server->address());
  const uint32_t mover = Done(client.Queue(kEmptyNode)).ids()[0];
  constexpr size_t kFirst = 3;  // After the floor, the lamp and the mover.

  std::mt19937 random(1);
  std::vector<Ticket> tickets;
  for (int cut = 0; cut < 8; ++cut) {
    const size_t nodes_before = kFirst + tickets.size();
    for (int i = 0; i < 5; ++i) {
      const std::string name = absl::StrCat(tickets.size());
      tickets.push_back(Must(client.Queue({.kind = kRemoraAddNode, .new_name = name.c_str()})));
      Must(client.SetTransform({.node = mover, .translation_m = {1.0 * cut, 1.0 * i, 0}}));
    }
    if (cut % 2 == 0) {  // As a rule, the answer is now on its way.
      SceneWhere(watcher,
                 [&](const RemoraScene& scene) { return scene.node_count > nodes_before; });
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 20));
    }
    const uint64_t connections = client.state().connections;
    proxy.Cut();
    ASSERT_TRUE(WaitUntil([&] { return client.state().connections > connections; }));
    Must(client.Flush(kHangTimeoutS));
  }
  Must(client.TakeEditError());
  EXPECT_EQ(client.state().edits_waiting, 0u);

  const auto scene = SceneAt(watcher, Must(ApplyOne(client, kEmptyNode)));
  ASSERT_EQ(scene->node_count, kFirst + tickets.size() + 1);
  EXPECT_EQ(ToGlm(scene->nodes[kFirst - 1].values.translation_m), dvec3(7, 4, 0));
  for (size_t i = 0; i < tickets.size(); ++i) {
    EXPECT_EQ(scene->nodes[kFirst + i].name, absl::StrCat(i));
    EXPECT_THAT(tickets[i].ids(), ElementsAre(scene->nodes[kFirst + i].id));
  }
}

TEST(QueueTest, ABatchThatWasUnderWayAtARestartIsReportedAndNotRepeated) {
  const auto first = ServeScene(LampOverFloor());
  const auto second = ServeScene(LampOverFloor());
  LoopbackProxy proxy(first->address());
  Client client = Join(proxy.address());
  const Ticket earlier = Must(client.Queue(kEmptyNode));
  Must(earlier.Wait(kHangTimeoutS));
  Freeze(*first);
  const uint64_t bytes_before = proxy.bytes_up();
  const std::string name(1000, 'x');
  const Ticket in_doubt = Must(client.Queue({.kind = kRemoraAddNode, .new_name = name.c_str()}));
  ASSERT_TRUE(WaitUntil([&] { return proxy.bytes_up() > bytes_before + name.size(); }));
  const Ticket later = Must(client.Queue(kEmptyNode));
  proxy.Redirect(second->address());
  proxy.Cut();
  EXPECT_EQ(in_doubt.Wait(kHangTimeoutS).code(), kRemoraAborted);
  Must(later.Wait(kHangTimeoutS));
  EXPECT_EQ(later.revision(), 1u);
  EXPECT_NE(later.ids()[0], earlier.ids()[0]) << "an id from before must name no new thing";
}

TEST(QueueTest, SaysWhyEditsWaitForAWorldThatIsNotThere) {
  const auto server = ServeScene(LampOverFloor());
  Client client = Must(Client::Open({.address = server->address().c_str(), .world = "macth-7"}));
  ASSERT_EQ(client.WaitForSource(kHangTimeoutS).code(), kRemoraNotFound);
  EXPECT_TRUE(client.TakeEditError().ok());
  Must(client.Queue(kEmptyNode));
  EXPECT_EQ(client.TakeEditError().code(), kRemoraNotFound);
}

TEST(QueueTest, ARefusalSparesTheEditsAroundItAndApplyKeepsItsPlace) {
  const auto server = ServeScene(LampOverFloor());
  Client client = Join(server->address());
  const Ticket added = Must(client.Queue({.kind = kRemoraAddNode, .new_name = "Crate"}));
  const Ticket refused = Must(client.Queue({.kind = kRemoraRemoveNode, .name = "Flor"}));
  const Ticket moved = Must(client.SetTransforms(
      std::vector<RemoraTransform>{{.node = 1, .translation_m = {3, 0, 0}}, {.node = 77}}));
  Must(client.Queue({.kind = kRemoraCopyNode, .name = "Floor", .new_name = "Copy"}));
  const uint64_t revision = Must(ApplyOne(client, {.kind = kRemoraRemoveNode, .name = "Crate"}));

  EXPECT_TRUE(added.status().ok());
  EXPECT_EQ(refused.status().code(), kRemoraNotFound);
  EXPECT_THAT(moved.skipped_nodes(), ElementsAre(77));
  EXPECT_THAT(client.TakeEditError().message(), HasSubstr("Floor"));
  EXPECT_TRUE(client.TakeEditError().ok());
  EXPECT_EQ(NodeNamed(*SceneAt(client, revision), "Copy")->to_world[9], 3);
}

TEST(QueueTest, WaitCoversQueuedEdits) {
  const auto server = ServeScene(GlowingBox(10));
  Client client = Join(server->address());
  const RemoraSpot floor{.normal = {0, 1, 0}};
  Must(client.SetSpots({&floor, 1}));
  Must(client.Wait(kHangTimeoutS));
  Freeze(*server);
  Must(client.Queue({.kind = kRemoraSetMaterial,
                     .name = "Glow",
                     .fields = kRemoraFieldEmission,
                     .material = {.emission_nits = {30, 30, 30}}}));
  EXPECT_EQ(client.state().settled, 0u);
  EXPECT_EQ(client.Wait(0).code(), kRemoraDeadlineExceeded);
  server->Signal(SIGCONT);
  Must(client.Wait(kHangTimeoutS));
  EXPECT_NEAR(client.Lookup(floor).irradiance_lux.y / GlowingBoxLux(30), 1, 0.03);
}

TEST(QueueTest, ASilentServerFillsTheQueueButNeverBlocksACallOrTheClose) {
  const auto server = ServeScene(LampOverFloor());
  std::vector<Ticket> tickets;
  {
    Client client = Join(server->address());
    Done(client.Queue(kEmptyNode));
    Freeze(*server);
    tickets.push_back(Must(client.Queue({.kind = kRemoraAddTexture, .file = {"png", 3}})));
    tickets.push_back(Must(client.MeasureDirect(std::vector<RemoraSpot>(1))));
    tickets.push_back(Must(client.RenewToken("new")));
    for (size_t i = 1; i < EditQueue::kMaxWaitingBatches; ++i) Must(client.Queue(kEmptyNode));
    EXPECT_THAT(client.Queue(kEmptyNode).status().message(), HasSubstr("queue is full"));
    tickets.push_back(Must(client.SetTransform({.node = 1})));
    for (int i = 0; i < 2 * TicketBook::kMaxTickets; ++i) Must(client.SetTransform({.node = 1}));
    EXPECT_EQ(client.Flush(0).code(), kRemoraDeadlineExceeded);
    EXPECT_FALSE(tickets[0].done());
  }
  for (const Ticket& ticket : tickets) EXPECT_EQ(ticket.status().code(), kRemoraCancelled);
}

TEST(QueueTest, MotionGoesOnDuringALongUpload) {
  const auto server = ServeScene(LampOverFloor());
  const LoopbackProxy proxy(server->address(), {.bits_per_second = 8e6});
  Client client = Join(proxy.address());
  Must(client.WaitForScene(kHangTimeoutS));
  std::vector<uint32_t> noise(size_t{2048} * 2048);  // 16 s of the link.
  std::ranges::generate(noise, std::mt19937(1));
  const RemoraPixels pixels{2048, 2048, reinterpret_cast<const uint8_t*>(noise.data())};
  const Ticket upload = Must(client.Queue({.kind = kRemoraAddTexture, .pixels = &pixels}));
  for (int frame = 0; frame < 3; ++frame) Done(client.SetTransform({.node = 1}));
  EXPECT_FALSE(upload.done());
}

}  // namespace
}  // namespace remora::test
