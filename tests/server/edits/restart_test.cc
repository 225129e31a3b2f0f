// A real server's edits, through kills, new exports, bad files and a full disk.
#include <sys/resource.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <thread>

#include <google/protobuf/text_format.h>

#include "absl/strings/str_replace.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

using testing::AllOf;
using testing::Not;

v1::EditBatch BatchOf(const std::string& text) {
  v1::EditBatch batch;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &batch));
  return batch;
}

class RestartTest : public ServerTest {
 protected:
  void ServeBox(Arguments arguments = {}) {
    server_.reset();
    arguments.insert(arguments.end(), {box_, "--cache", cache_});
    Serve(arguments);
  }

  void AddTorch() {
    const Outcome added =
        Remora("edit", {"--add-light", "Torch", "--intensity", "300", "--position", "0,50,0"});
    ASSERT_EQ(added.status, 0) << added.err;
  }

  // Leaves a cache file with light and a torch.
  void SaveTorch(const Arguments& arguments = {}) {
    ServeBox(arguments);
    AddTorch();
    ASSERT_TRUE(FloorShows(*WatchFloor(To(address())), 100));
    ASSERT_EQ(server_->Stop().status, 0);
  }

  // -1 if there is no such light.
  [[nodiscard]] float IntensityOf(const std::string& name) const {
    const auto session = WatchFloor(To(address()));
    EXPECT_TRUE(WaitUntil([&] { return session->scene() != nullptr; }));
    const auto scene = session->scene();
    for (const auto& light : scene->lights()) {
      if (light.name() == name) return light.values().intensity();
    }
    return -1;
  }

  absl::StatusOr<v1::EditResult> Send(const v1::EditBatch& batch) {
    v1::EditResult result;
    const absl::Status status = Connect()->Request("Edit", batch, &result, kPatience);
    if (!status.ok()) return status;
    return result;
  }

  const std::string cache_ = folder_ / "box.remora";
  const std::string store_ = cache_ + ".edits";
};

TEST_F(RestartTest, AKillAtAnyMomentLosesNoEditThatWasSaved) {
  std::mt19937 random(1);
  std::atomic<int> saved = 0;
  for (int round = 0; round < 6; ++round) {
    ServeBox({"--save-interval", "0.1"});
    int sent = static_cast<int>(IntensityOf("Lamp"));
    ASSERT_GE(sent, saved);
    const int goal = sent + 1 + static_cast<int>(random() % 20);
    std::thread editor([&] {
      while (Send(BatchOf(absl::StrCat("wait_for_save: true edits { set_light { light { name: ",
                                       "'Lamp' } values { intensity: ", ++sent, " } } }")))
                 .ok()) {
        saved = sent;
      }
    });
    EXPECT_TRUE(WaitUntil([&] { return saved >= goal; }));
    server_->Stop(SIGKILL);
    editor.join();
  }
}

TEST_F(RestartTest, AnEditThatDidNotWaitIsSavedByItself) {
  ServeBox();
  const uint64_t revision = Send(SetGlow(20)).value().revision();
  ASSERT_TRUE(WaitUntil([&] { return StatsOf(To(address())).saved_revision() == revision; }));
  ServeBox();
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 20));
}

TEST_F(RestartTest, SavedLightThatLacksAnEditIsComputedAgain) {
  SaveTorch();
  ServeBox();
  ASSERT_EQ(
      Remora("edit", {"--material", "Glow", "--emission", "2,2,2", "--light", "Torch", "--remove"})
          .status,
      0);
  ServeBox();
  EXPECT_THAT(server_->err(), HasSubstr("starting warm"));
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 2));
}

TEST_F(RestartTest, EditsOutlastWhateverHappensToTheLight) {
  SaveTorch();
  const std::string light = ReadFile(cache_);
  for (const size_t at : {size_t{3}, size_t{40}, light.size() / 2, light.size() - 2}) {
    std::string damaged = light;
    damaged[at] ^= 4;
    folder_.Write("box.remora", damaged);
    ServeBox();
    EXPECT_THAT(server_->err(), HasSubstr("set aside"));
    EXPECT_EQ(IntensityOf("Torch"), 300);
  }
  folder_.Write("box.remora", light);
  ServeBox({"--cell-size", "0.25"});
  EXPECT_EQ(IntensityOf("Torch"), 300);
}

TEST_F(RestartTest, AnEditWhoseTargetIsGoneIsListedAndKeptThroughExportsAndPushes) {
  ServeBox();
  AddTorch();
  ASSERT_EQ(Remora("edit", {"--light", "Lamp", "--intensity", "5"}).status, 0);
  EXPECT_THAT(Remora("push", {WriteGlowingBox(folder_, "renamed", 100, "Bulb")}).err,
              AllOf(HasSubstr("skipped"), HasSubstr("Lamp")));
  ASSERT_EQ(Remora("edit", {"--light", "Torch", "--intensity", "200"}).status, 0);
  ServeBox();
  EXPECT_EQ(IntensityOf("Lamp"), 5);
  EXPECT_EQ(IntensityOf("Torch"), 200);

  WriteGlowingBox(folder_, "box", 100, "Bulb");
  for (int start = 0; start < 2; ++start) {
    ServeBox();
    EXPECT_THAT(server_->err(), HasSubstr("no light \"Lamp\""));
    EXPECT_THAT(Remora("stats").out, HasSubstr("no light \"Lamp\""));
    EXPECT_EQ(IntensityOf("Torch"), 200);
  }
  ASSERT_EQ(Remora("push", {WriteGlowingBox(folder_, "back")}).err, "");
  EXPECT_EQ(IntensityOf("Lamp"), 5);

  ServeBox();
  ASSERT_EQ(Remora("edit", {"--reset"}).status, 0);
  ServeBox();
  EXPECT_EQ(StatsOf(To(address())).skipped_edits(), 0u);
}

TEST_F(RestartTest, AnOverriddenFlagOrValueIsNamed) {
  ServeBox();
  ASSERT_EQ(Remora("edit", {"--sky", "1,2,3", "--material", "Glow", "--emission", "2,2,2"}).status,
            0);
  ServeBox();
  EXPECT_THAT(server_->err(), Not(HasSubstr("overrides")));
  WriteGlowingBox(folder_, "box", 50);
  ServeBox({"--sky", "9,9,9"});
  EXPECT_THAT(server_->err(), AllOf(HasSubstr("overrides --sky"),
                                    HasSubstr("overrides emission_nits of material \"Glow\"")));
}

TEST_F(RestartTest, ACacheFileWithoutAStoreBringsItsEditsOnce) {
  SaveTorch();
  std::filesystem::remove(store_);
  const std::string light = ReadFile(cache_);
  WriteGlowingBox(folder_, "box", 50);
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 300);
  ASSERT_EQ(Remora("edit", {"--light", "Torch", "--intensity", "200"}).status, 0);
  folder_.Write("box.remora", light);
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 200);
}

TEST_F(RestartTest, AStoreThatIsRestoredCountsAgain) {
  SaveTorch();
  ServeBox();
  ASSERT_EQ(Remora("edit", {"--light", "Torch", "--intensity", "200"}).status, 0);
  server_.reset();
  std::filesystem::rename(store_, folder_ / "backup");
  ServeBox();
  EXPECT_THAT(server_->err(), HasSubstr("missing or empty"));
  EXPECT_EQ(IntensityOf("Torch"), 300);
  ASSERT_EQ(Remora("edit", {"--sky", "1,1,1"}).status, 0);
  ASSERT_EQ(server_->Stop().status, 0);
  std::filesystem::rename(folder_ / "backup", store_);
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 200);
}

TEST_F(RestartTest, EditsThatGiveWayToOthersAreSetAside) {
  SaveTorch();
  const std::string with_torch = ReadFile(cache_);
  const std::string flag = folder_.Write("edits.json", R"({"version": 1, "edits": [
      {"setLight": {"light": {"name": "Lamp"}, "values": {"intensity": 4}}}]})");
  ServeBox({"--edits", flag});
  EXPECT_THAT(server_->err(), HasSubstr("set aside as box.remora.edits.aside"));
  EXPECT_EQ(IntensityOf("Torch"), -1);
  EXPECT_EQ(IntensityOf("Lamp"), 4);
  server_.reset();
  std::filesystem::rename(store_ + ".aside", store_);
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 300);

  server_.reset();
  std::filesystem::remove(store_);
  std::filesystem::remove(cache_);
  ServeBox();
  ASSERT_EQ(Remora("edit", {"--light", "Lamp", "--intensity", "5"}).status, 0);
  folder_.Write("box.remora", with_torch);
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 300);
  EXPECT_TRUE(std::filesystem::exists(store_ + ".aside"));
}

TEST_F(RestartTest, AnUnchangedEditsFileDoesNotReplaceEditsAfterANewExport) {
  const Arguments flag = {"--edits", folder_.Write("edits.json", R"({"version": 1, "edits": [
      {"setLight": {"light": {"name": "Lamp"}, "values": {"intensity": 4}}}]})")};
  ServeBox(flag);
  AddTorch();
  WriteGlowingBox(folder_, "box", 100, "Bulb");
  ServeBox();
  ServeBox(flag);
  EXPECT_EQ(IntensityOf("Torch"), 300);
  EXPECT_THAT(server_->err(), HasSubstr("override --edits"));
}

TEST_F(RestartTest, AFullDiskIsReportedAndTheEditIsSavedOnceThereIsRoom) {
  ServeBox();
  AddTorch();
  const std::string last = ReadFile(store_);
  rlimit room = {1000, RLIM_INFINITY};
  ASSERT_EQ(prlimit(server_->id(), RLIMIT_FSIZE, &room, nullptr), 0);
  const Outcome edited = Remora("edit", {"--light", "Torch", "--intensity", "200"});
  EXPECT_EQ(edited.status, 1);
  EXPECT_THAT(edited.err, AllOf(HasSubstr("is applied"), HasSubstr("box.remora.edits")));
  EXPECT_THAT(Send(SetGlow(20)).value().save_error(), HasSubstr("cannot save"));
  const v1::Stats stats = StatsOf(To(address()));
  EXPECT_GT(stats.save_failures(), 0u);
  EXPECT_EQ(stats.saved_revision(), 1u);
  EXPECT_THAT(Remora("push", {box_}).err, HasSubstr("cannot save"));
  EXPECT_TRUE(FailsWith(Remora("worlds", {"--remove", "default"}), "cannot save"));
  EXPECT_EQ(ReadFile(store_), last);

  room.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(server_->id(), RLIMIT_FSIZE, &room, nullptr), 0);
  ASSERT_TRUE(WaitUntil([&] { return StatsOf(To(address())).saved_revision() == 4; }));
  EXPECT_EQ(StatsOf(To(address())).save_error(), "");
  ServeBox();
  EXPECT_EQ(IntensityOf("Torch"), 200);
}

TEST_F(RestartTest, ASecondServerOnTheSameFilesIsRefused) {
  ServeBox();
  const auto second = [&] { return ServerProcess::Start({box_, "--cache", cache_}).status(); };
  std::filesystem::create_symlink("box.remora", folder_ / "link");
  EXPECT_THAT(ServerProcess::Start({box_, "--cache", folder_ / "link"}).status().ToString(),
              HasSubstr("in use"));
  EXPECT_THAT(second().ToString(), HasSubstr("in use by another server"));
  AddTorch();
  EXPECT_THAT(second().ToString(), HasSubstr("in use by another server"));
}

TEST_F(RestartTest, ACacheFlagThatNamesSomeonesWorkIsRefused) {
  SaveTorch();
  for (const std::string& path : {box_, store_}) {
    const std::string bytes = ReadFile(path);
    EXPECT_THAT(ServerProcess::Start({box_, "--cache", path}).status().ToString(),
                HasSubstr(", not a"));
    EXPECT_EQ(ReadFile(path), bytes);
  }
  for (const size_t zeros : {0, 5000}) {
    folder_.Write("box.remora", std::string(zeros, 0));
    ServeBox();
    EXPECT_EQ(IntensityOf("Torch"), 300);
  }
}

TEST_F(RestartTest, ADamagedStoreStopsItsWorldAloneAndIsLeftAsItIs) {
  SaveTorch();
  const std::string damaged = absl::StrReplaceAll(ReadFile(store_), {{"Torch", "Porch"}});
  folder_.Write("box.remora.edits", damaged);
  EXPECT_THAT(ServerProcess::Start({box_, "--cache", cache_}).status().ToString(),
              HasSubstr("box.remora.edits are damaged"));
  Serve(
      {"--config", folder_.Write("worlds.toml", "[worlds.a]\ncache = 'box.remora'\n[worlds.b]\n")});
  EXPECT_THAT(server_->err(), HasSubstr("going on without it"));
  EXPECT_EQ(StatsOf(To(address(), "b")).world(), "b");
  EXPECT_EQ(ReadFile(store_), damaged);
}

TEST_F(RestartTest, AResultThatIsTooLargeIsAbridged) {
  ServeBox();
  v1::EditBatch group = BatchOf("edits { add_node { name: 'Group' } }");
  for (int i = 0; i < 1000; ++i) {
    v1::AddNode& add = *group.add_edits()->mutable_add_node();
    add.set_name(absl::StrCat(std::string(900, 'a'), i));
    add.mutable_parent()->set_name("Group");
  }
  EXPECT_FALSE(Send(group).value().abridged());

  v1::EditBatch copies;
  for (int i = 0; i < 6; ++i)
    copies.MergeFrom(BatchOf("edits { copy_node { node { name: 'Group' }}}"));
  const v1::EditResult copied = Send(copies).value();
  EXPECT_TRUE(copied.abridged());
  EXPECT_EQ(copied.ids_size(), 6);
  EXPECT_EQ(copied.undo().edits_size(), 6);

  const v1::EditResult removed = Send(copied.undo()).value();
  EXPECT_TRUE(removed.abridged());
  EXPECT_EQ(removed.revision(), 3u);
  EXPECT_LT(removed.ByteSizeLong(), 4u << 20);
}

}  // namespace
}  // namespace remora::test
