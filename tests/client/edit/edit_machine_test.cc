// The edit queue's state machine alone, with the test as its link, its server and its clock.
#include "client/edit/edit_machine.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::chrono_literals;

// Nodes 1 to 6, of which each even one is the child of the one before. Light 1 is on node 2, light
// 2 is on none, and node 5 shows mesh 1.
constexpr uint32_t kModelNodes = 6;

std::shared_ptr<const v1::SceneState> ModelScene() {
  auto scene = std::make_shared<v1::SceneState>();
  for (uint32_t id = 1; id <= kModelNodes; ++id) {
    v1::SceneNode& node = *scene->add_nodes();
    node.set_id(id);
    node.set_name(absl::StrCat("N", id));
    node.set_parent(id % 2 == 0 ? id - 1 : 0);
  }
  scene->add_meshes()->set_id(1);
  scene->mutable_nodes(4)->set_mesh(0);
  scene->add_lights()->set_node(2);
  scene->mutable_lights(0)->set_id(1);
  scene->add_lights()->set_name("Sun");
  scene->mutable_lights(1)->set_id(2);
  return scene;
}

RemoraEdit PlaceNode(uint32_t node, double x) {
  return {.kind = kRemoraSetNode, .id = node, .fields = kRemoraFieldTranslation, .node = {{x}}};
}

RemoraEdit AimLight(uint32_t id, const char* name = nullptr) {
  return {.kind = kRemoraSetLight, .id = id, .name = name, .fields = kRemoraFieldDirection};
}

RemoraEdit NewTexture() { return {.kind = kRemoraAddTexture, .file = {"png", 3}}; }

// A world in which the order of edits shows: most of them log the places that they depend on.
struct ModelWorld {
  std::map<uint32_t, double> places{{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 0}, {6, 0}};
  std::vector<std::string> log;

  [[nodiscard]] double PlaceOf(uint32_t node) const {
    return places.contains(node) ? places.at(node) : -1;
  }

  // False if it is refused.
  bool Apply(const v1::Edit& edit) {
    const v1::SetTransforms& moves = edit.set_transforms();
    for (int i = 0; i < moves.nodes_size(); ++i) {
      if (places.contains(moves.nodes(i))) places[moves.nodes(i)] = moves.translations_m(3 * i);
    }
    if (edit.has_add_texture()) log.emplace_back("texture");
    if (edit.has_set_light()) {
      const bool on_node = edit.set_light().light().id() == 1;
      log.push_back(on_node ? absl::StrCat("light ", PlaceOf(1), " ", PlaceOf(2)) : "sun");
    }
    const uint32_t node =
        edit.set_node().node().id() + edit.copy_node().node().id() + edit.remove_node().node().id();
    if (node == 0) return true;
    if (!places.contains(node)) return false;
    if (edit.has_set_node()) places[node] = edit.set_node().values().translation_m().x();
    log.push_back(absl::StrCat(edit.change_case(), " ", node, " at ", PlaceOf(node), " with ",
                               node % 2 == 1 ? PlaceOf(node + 1) : 0));
    if (edit.has_remove_node()) places.erase(node);
    return true;
  }
};

struct ModelServer {
  ModelWorld world;
  std::set<std::string> assets;
  uint64_t revision = 0;
  uint64_t number = 0;
  v1::EditResult last;

  v1::EditResult Edit(const v1::EditBatch& batch) {
    EXPECT_GE(batch.number(), std::max<uint64_t>(number, 1));
    if (std::exchange(number, batch.number()) == batch.number()) return last;
    last.Clear();
    ModelWorld draft = world;
    for (const v1::Edit& edit : batch.edits()) {
      const bool lacks = edit.has_add_texture() && !assets.contains(edit.add_texture().image());
      if (lacks || !draft.Apply(edit)) {
        last.Clear();
        last.mutable_refusal()->set_code(lacks ? kRemoraFailedPrecondition : kRemoraNotFound);
        return last;
      }
      last.add_ids(edit.set_node().node().id());
    }
    world = draft;
    last.set_revision(++revision);
    return last;
  }
};

class EditMachineTest : public testing::Test {
 protected:
  EditMachineTest() { machine_.Observe(stream_); }

  uint64_t Queue(const RemoraEdit& edit, StreamTime deadline = kNever) {
    machine_.Add({.ticket = ++tickets_, .batch = *MakeBatch({&edit, 1}), .deadline = deadline});
    return tickets_;
  }

  template <typename Item>
  uint64_t Set(const std::vector<Item>& items) {
    Motion motion;
    motion.Set(items);
    machine_.Add({.ticket = ++tickets_, .motion = std::move(motion)});
    return tickets_;
  }

  uint64_t Move(uint32_t node, double x) {
    return Set<RemoraTransform>({{.node = node, .translation_m = {x}}});
  }

  // Answers every batch that may go now, and returns them.
  std::vector<v1::EditBatch> Serve() {
    std::vector<v1::EditBatch> sent;
    while (const std::optional<EditCall> call = machine_.PollEdit(now_)) {
      sent.push_back(*call->batch);
      machine_.HandleEdit(server_.Edit(*call->batch), now_);
    }
    return sent;
  }

  void BreakCall(const absl::Status& error = absl::UnavailableError("cut")) {
    ASSERT_TRUE(machine_.PollEdit(now_));
    machine_.HandleEdit(error, now_);
  }

  void Reconnect(uint64_t epoch) {
    stream_ = {true, epoch, stream_.connections + 1, stream_.scene};
    machine_.Observe(stream_);
    now_ += EditMachine::kShortestRetry;
  }

  // Null unless the ticket is done.
  const EditOutcome* OutcomeOf(uint64_t ticket) {
    for (const EditOutcome& outcome : machine_.TakeOutcomes()) {
      for (const uint64_t one : outcome.tickets) EXPECT_TRUE(done_.emplace(one, outcome).second);
    }
    return done_.contains(ticket) ? &done_.at(ticket) : nullptr;
  }

  EditMachine machine_;
  ModelServer server_;
  StreamView stream_{true, 1, 1, ModelScene()};
  StreamTime now_;
  uint64_t tickets_ = 0;
  std::map<uint64_t, EditOutcome> done_;
};

TEST_F(EditMachineTest, TheNewestMotionReplacesOnlyTheValuesThatItHas) {
  const uint64_t first = Set<RemoraTransform>(
      {{.node = 1, .fields = kRemoraFieldScale | kRemoraFieldTranslation, .scale = {2, 2, 2}}});
  Queue(AimLight(0, "Sun"));
  const uint64_t second = Move(1, 5);
  const std::vector<v1::EditBatch> sent = Serve();
  ASSERT_EQ(sent.size(), 1u);
  ASSERT_EQ(sent[0].edits_size(), 2);
  EXPECT_TRUE(sent[0].brief());
  const v1::SetTransforms& moves = sent[0].edits(0).set_transforms();
  EXPECT_THAT(moves.translations_m(), ElementsAre(5, 0, 0));
  EXPECT_THAT(moves.rotations(), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(moves.scales(), ElementsAre(2, 2, 2));
  EXPECT_EQ(OutcomeOf(first)->revision, 1u);
  EXPECT_EQ(OutcomeOf(second)->revision, 1u);
}

TEST_F(EditMachineTest, MotionPassesAnUploadAndJustTheEditsThatDoNotConcernIt) {
  const float weight = 1;
  const auto passes = [&](const RemoraEdit& edit, uint32_t node) {
    machine_ = {};
    machine_.Observe(stream_);
    Queue(NewTexture());
    Queue(edit);
    Set<RemoraNodePose>({{node, {.morph_weights = &weight, .morph_weight_count = 1}}});
    return machine_.PollEdit(now_).has_value();
  };
  EXPECT_TRUE(passes({.kind = kRemoraRemoveNode, .id = 3}, 2));
  EXPECT_FALSE(passes({.kind = kRemoraRemoveNode, .id = 1}, 2));
  EXPECT_FALSE(passes({.kind = kRemoraCopyNode, .name = "N1"}, 2));
  EXPECT_FALSE(passes({.kind = kRemoraRemoveNode, .id = 3}, 99)) << "it may be below";
  EXPECT_TRUE(passes(AimLight(0, "Sun"), 1));
  EXPECT_TRUE(passes(AimLight(1), 3));
  EXPECT_FALSE(passes(AimLight(1), 1));
  EXPECT_FALSE(passes(AimLight(7), 1));
  EXPECT_TRUE(passes({.kind = kRemoraSetMesh, .id = 1}, 4));
  EXPECT_FALSE(passes({.kind = kRemoraSetMesh, .id = 1}, 5));
  EXPECT_FALSE(passes({.kind = kRemoraReset}, 1));
  stream_.scene = nullptr;
  EXPECT_TRUE(passes({.kind = kRemoraAddNode}, 1));
  EXPECT_FALSE(passes({.kind = kRemoraRemoveNode, .id = 3}, 2));

  stream_.scene = ModelScene();
  machine_.Observe(stream_);
  EXPECT_TRUE(machine_.PollEdit(now_)) << "a scene has come that tells";
}

TEST_F(EditMachineTest, SplitsMotionThatExceedsAMessage) {
  std::vector<RemoraTransform> transforms(150'000);
  std::vector<RemoraNodePose> poses(12'000);
  for (uint32_t i = 0; i < transforms.size(); ++i) transforms[i].node = ~i;
  for (uint32_t i = 0; i < poses.size(); ++i) poses[i].node = ~i;
  const uint64_t ticket = Set(transforms);
  Set(poses);
  size_t moved = 0;
  size_t posed = 0;
  while (const std::optional<EditCall> call = machine_.PollEdit(now_)) {
    EXPECT_EQ(OutcomeOf(ticket), nullptr);
    EXPECT_LE(call->batch->ByteSizeLong(), size_t{4} << 20);
    EXPECT_LE(call->batch->edits_size(), edit_limits::kBatchEdits);
    for (const v1::Edit& edit : call->batch->edits()) {
      moved += edit.set_transforms().nodes_size();
      posed += edit.has_set_pose();
    }
    v1::EditResult result;
    result.add_skipped_nodes(~5u);
    machine_.HandleEdit(result, now_);
  }
  EXPECT_EQ(moved, transforms.size());
  EXPECT_EQ(posed, poses.size());
  EXPECT_THAT(OutcomeOf(ticket)->skipped_nodes, ElementsAre(~5u));
  EXPECT_EQ(machine_.bytes(), 0u);
}

TEST_F(EditMachineTest, ABatchInDoubtWaitsForTheStreamAndIsReportedAfterARestart) {
  const uint64_t first = Queue(PlaceNode(1, 1));
  BreakCall();
  now_ += EditMachine::kShortestRetry;
  EXPECT_FALSE(machine_.PollEdit(now_)) << "the stream may not have noticed yet";
  const uint64_t second = Queue(PlaceNode(2, 1));
  Reconnect(2);
  EXPECT_EQ(Serve().size(), 1u);
  EXPECT_TRUE(absl::IsAborted(OutcomeOf(first)->status));
  EXPECT_THAT(OutcomeOf(first)->status.ToString(), HasSubstr("restarted"));
  EXPECT_EQ(OutcomeOf(second)->epoch, 2u);

  const uint64_t limited = Queue(PlaceNode(3, 1));
  BreakCall(absl::ResourceExhaustedError("rate"));
  Reconnect(3);
  Serve();
  EXPECT_TRUE(OutcomeOf(limited)->status.ok()) << "it was never in doubt";

  const uint64_t forgotten = Queue(PlaceNode(4, 1));
  BreakCall();
  now_ += EditMachine::kLongestDoubt;
  Reconnect(3);
  EXPECT_TRUE(Serve().empty());
  EXPECT_TRUE(absl::IsAborted(OutcomeOf(forgotten)->status));
}

TEST_F(EditMachineTest, AJobThatNamesWhatAnotherAddsTravelsApart) {
  Queue({.kind = kRemoraAddNode, .new_name = "Door"});
  Queue({.kind = kRemoraAddNode, .name = "House", .new_name = "Door"});
  Queue({.kind = kRemoraRemoveNode, .name = "Door"});
  EXPECT_EQ(machine_.PollEdit(now_)->batch->edits_size(), 2);
}

TEST_F(EditMachineTest, AnErrorThatNeverPassesDoesNotHoldTheQueue) {
  const uint64_t ticket = Queue(PlaceNode(1, 1));
  for (int i = 0; i < EditMachine::kTriesAfterOddErrors; ++i, now_ += 1s) {
    EXPECT_EQ(OutcomeOf(ticket), nullptr);
    BreakCall(absl::InternalError("fault"));
  }
  EXPECT_THAT(OutcomeOf(ticket)->status.ToString(), HasSubstr("may or may not"));
  EXPECT_EQ(machine_.wake_time(now_), kNever);
}

TEST_F(EditMachineTest, ABlockingJobKeepsItsPlaceGoesAloneAndIsTriedOnce) {
  Queue(PlaceNode(1, 1));
  Queue(PlaceNode(1, 2), now_ + 1s);
  Queue(PlaceNode(1, 3));
  EXPECT_EQ(Serve().size(), 3u);
  EXPECT_EQ(server_.world.places[1], 3);

  machine_.Observe({});
  const uint64_t cut = Queue(PlaceNode(1, 4), now_ + 1s);
  BreakCall();
  EXPECT_TRUE(absl::IsUnavailable(OutcomeOf(cut)->status));

  Queue(PlaceNode(1, 5));
  const uint64_t late = Queue(PlaceNode(1, 6), now_ + 1s);
  EXPECT_TRUE(Serve().empty());
  now_ += 1s;
  Reconnect(1);
  Serve();
  EXPECT_TRUE(absl::IsDeadlineExceeded(OutcomeOf(late)->status));
  EXPECT_EQ(server_.world.places[1], 5);
}

TEST_F(EditMachineTest, UploadsADroppedAssetAgainJustOnce) {
  const uint64_t ticket = Queue(NewTexture());
  int uploads = 0;
  for (; machine_.PollUpload(now_); ++uploads) {
    machine_.HandleUpload(UploadAnswer{{"dropped"}}, now_);
    Serve();
  }
  EXPECT_EQ(uploads, 2);
  EXPECT_TRUE(absl::IsFailedPrecondition(OutcomeOf(ticket)->status));
}

// A game makes random calls over a link that loses requests and answers.
class RandomEditsTest : public EditMachineTest, public testing::WithParamInterface<int> {
 protected:
  uint32_t Below(uint32_t limit) { return random_() % limit; }

  // Also applies the call to `expected_`, at once.
  void MakeACall() {
    const uint32_t node = 1 + Below(kModelNodes);
    const auto x = static_cast<double>(tickets_);
    if (Below(2) == 0) {
      codes_[Move(node, x)] = kRemoraOk;
      if (expected_.places.contains(node)) expected_.places[node] = x;
      return;
    }
    const RemoraEdit edits[] = {
        PlaceNode(node, x),
        PlaceNode(99, x),
        AimLight(1),
        AimLight(0, "Sun"),
        NewTexture(),
        {.kind = Below(20) == 0 ? kRemoraRemoveNode : kRemoraCopyNode, .id = node}};
    const RemoraEdit& edit = edits[Below(std::size(edits))];
    const bool applies = expected_.Apply(MakeBatch({&edit, 1})->message->edits(0));
    codes_[Queue(edit)] = applies ? kRemoraOk : kRemoraNotFound;
    if (applies) ids_[tickets_] = edit.kind == kRemoraSetNode ? node : 0;
  }

  void EndEditCall(const EditCall& call) {
    const uint32_t fate = Below(10);
    if (fate == 0) return machine_.HandleEdit(absl::ResourceExhaustedError("rate"), now_);
    if (fate == 1) return machine_.HandleEdit(absl::UnauthenticatedError("lapsed"), now_);
    if (fate == 2) return Cut();
    const v1::EditResult result = server_.Edit(*call.batch);
    fate == 3 ? Cut() : machine_.HandleEdit(result, now_);
  }

  void Cut() {
    machine_.HandleEdit(absl::UnavailableError("cut"), now_);
    stream_.connected = Below(2) == 0;
  }

  void EndUpload(const UploadCall& call) {
    if (Below(4) == 0) return machine_.HandleUpload(absl::UnavailableError("cut"), now_);
    const auto [known, is_new] = asset_ids_.emplace(call.assets, absl::StrCat(asset_ids_.size()));
    if (!is_new || Below(3) != 0) server_.assets.insert(known->second);  // Or it drops it.
    machine_.HandleUpload(UploadAnswer{{known->second}}, now_);
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  ModelWorld expected_;
  std::map<uint64_t, RemoraCode> codes_;
  std::map<uint64_t, uint32_t> ids_;
  std::map<std::shared_ptr<void>, std::string> asset_ids_;
};

TEST_P(RandomEditsTest, TheWorldEndsAsIfEachCallHadAppliedOnceAndAtOnce) {
  std::optional<EditCall> edit;
  std::optional<UploadCall> upload;
  const uint32_t steps_per_call = 1 + Below(12);
  for (int step = 0; tickets_ < 150 || machine_.wake_time(now_) != kNever; ++step) {
    ASSERT_LT(step, 100'000) << "the queue is stuck";
    now_ += 50ms;
    if (tickets_ < 150 && Below(steps_per_call) == 0) MakeACall();
    if (!stream_.connected && Below(4) == 0) Reconnect(1);
    if (Below(30) == 0) stream_.scene = Below(3) == 0 ? nullptr : ModelScene();
    machine_.Observe(stream_);
    if (edit && Below(2) == 0) EndEditCall(*std::exchange(edit, std::nullopt));
    if (upload && Below(8) == 0) EndUpload(*std::exchange(upload, std::nullopt));
    if (auto next = machine_.PollEdit(now_)) {
      ASSERT_FALSE(std::exchange(edit, next)) << "two batches are under way";
    }
    if (auto next = machine_.PollUpload(now_)) {
      ASSERT_FALSE(std::exchange(upload, next));
    }
  }
  EXPECT_EQ(server_.world.places, expected_.places);
  EXPECT_EQ(server_.world.log, expected_.log);
  for (const auto& [ticket, code] : codes_) {
    ASSERT_NE(OutcomeOf(ticket), nullptr);
    EXPECT_EQ(OutcomeOf(ticket)->status.raw_code(), code) << "ticket " << ticket;
  }
  for (const auto& [ticket, id] : ids_) EXPECT_THAT(OutcomeOf(ticket)->ids, ElementsAre(id));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomEditsTest, testing::Range(1, 101));

}  // namespace
}  // namespace remora::test
