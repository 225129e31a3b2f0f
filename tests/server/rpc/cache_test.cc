// remora-server --cache.
#include <sys/resource.h>

#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

class CacheTest : public ServerTest {
 protected:
  // Leaves a cache of the box, edited to glow at 20 cd/m2.
  void LightAndStop(Arguments arguments = {}) {
    arguments.insert(arguments.end(), {box_, "--cache", cache_});
    Serve(arguments);
    ASSERT_EQ(Remora("edit", {"--material", "Glow", "--emission", "20,20,20"}).status, 0);
    const auto session = WatchFloor(To(address()));
    ASSERT_TRUE(FloorShows(*session, 20));
    ASSERT_TRUE(WaitUntil([&] { return session->state().settled; }));
    ASSERT_EQ(server_->Stop().status, 0) << server_->err();
  }

  std::string cache_ = folder_ / "box.remora";
};

TEST_F(CacheTest, ARestartHasTheLightAndTheEdits) {
  LightAndStop({"--cell-size", "0.125"});
  Serve({box_, "--cache", cache_, "--no-trace"});
  const auto session = WatchFloor(To(address()));
  EXPECT_TRUE(FloorShows(*session, 20));
  EXPECT_EQ(session->state().lattice->cell_size_m, 0.125f);
  EXPECT_EQ(session->scene()->materials(0).emission_nits().r(), 20);
  EXPECT_EQ(StatsOf(To(address())).paths(), 0u);
}

TEST_F(CacheTest, APeriodicSaveOutlastsAKill) {
  Serve({box_, "--cache", cache_, "--save-interval", "0.1"});
  ASSERT_EQ(Remora("edit", {"--material", "Glow", "--emission", "20,20,20"}).status, 0);
  ASSERT_TRUE(server_->WaitForOutput("saved"));
  server_->Stop(SIGKILL);
  Serve({box_, "--cache", cache_});
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 20));
}

TEST_F(CacheTest, AnEditThatNobodySawStillChangesTheLight) {
  LightAndStop();
  Serve({box_, "--cache", cache_});
  ASSERT_EQ(Remora("edit", {"--material", "Glow", "--emission", "2,2,2"}).status, 0);
  ASSERT_EQ(server_->Stop().status, 0);
  Serve({box_, "--cache", cache_});
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 2));
}

TEST_F(CacheTest, AnEditWithoutTracingLeavesTheFileOutdated) {
  LightAndStop();
  Serve({box_, "--cache", cache_, "--no-trace"});
  ASSERT_EQ(Remora("edit", {"--material", "Glow", "--emission", "2,2,2"}).status, 0);
  ASSERT_TRUE(WaitUntil([&] { return StatsOf(To(address())).lit_revision() == 1; }));
  ASSERT_EQ(server_->Stop().status, 0);
  EXPECT_TRUE(CacheReader::Open(cache_).value()->ReadAttachment("outdated").ok());
}

TEST_F(CacheTest, AnEditsFileCountsWhenItIsNew) {
  const auto edits_file = [&](const std::string& nits) {
    return folder_.Write("edits.json", R"({"version": 1, "edits": [{"setMaterial": {"material":
        {"name": "Glow"}, "emissionNits": {"r": 1, "b": 1, "g": )" +
                                           nits + "}}}]}");
  };
  LightAndStop({"--edits", edits_file("5")});
  Serve({box_, "--cache", cache_, "--edits", edits_file("5")});
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 20));
  server_->Stop();
  Serve({box_, "--cache", cache_, "--edits", edits_file("7")});
  EXPECT_TRUE(FloorShows(*WatchFloor(To(address())), 7));
}

TEST_F(CacheTest, AFileThatDoesNotFitIsSetAside) {
  LightAndStop();
  const std::string good = ReadFile(cache_);
  std::string damaged = good;
  damaged[damaged.size() / 3] ^= 1;
  const std::vector<std::pair<std::string, Arguments>> cases = {
      {good.substr(0, good.size() / 2), {box_}},
      {damaged, {box_}},
      {"a shopping list", {box_}},
      {good, {WriteGlowingBox(folder_, "another", 50)}},
      {good, {box_, "--cell-size", "0.25"}}};
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(i);
    server_.reset();
    Arguments arguments = cases[i].second;
    arguments.insert(arguments.end(), {"--cache", folder_.Write("box.remora", cases[i].first)});
    Serve(arguments);
    EXPECT_THAT(server_->err(), HasSubstr("set aside"));
    EXPECT_EQ(StatsOf(To(address())).cells(), 0u);
    EXPECT_EQ(ReadFile(cache_ + ".aside" + (i == 0 ? "" : std::to_string(i + 1))), cases[i].first);
  }
}

TEST_F(CacheTest, AnUploadDoesNotOverwriteTheFirstScenesLight) {
  LightAndStop();
  const std::string first = ReadFile(cache_);
  Serve({box_, "--cache", cache_});
  ASSERT_EQ(Remora("push", {WriteGlowingBox(folder_, "another", 50)}).status, 0);
  ASSERT_EQ(server_->Stop().status, 0);
  EXPECT_EQ(ReadFile(cache_ + ".aside"), first);
  EXPECT_EQ(CacheReader::Open(cache_).value()->info().scene_name, "another.gltf");
}

TEST_F(CacheTest, AFailedSaveIsAnErrorAndLeavesTheLastFile) {
  LightAndStop();
  const std::string last = ReadFile(cache_);
  Serve({box_, "--cache", cache_});
  ASSERT_EQ(Remora("edit", {"--sky", "1,1,1"}).status, 0);
  const rlimit nearly_full = {64, 64};
  ASSERT_EQ(prlimit(server_->id(), RLIMIT_FSIZE, &nearly_full, nullptr), 0);
  EXPECT_EQ(server_->Stop().status, 1);
  EXPECT_EQ(ReadFile(cache_), last);
}

}  // namespace
}  // namespace remora::test
