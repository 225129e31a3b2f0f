// A flipped bit in a baked file never gives other light without a word.
#include "proto/files/cache_file.h"
#include "remora/client.h"
#include "remora/remora.h"
#include "tests/messages/programs.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

// They lie in two pages of the file, in this order.
const std::vector<RemoraSpot> kTwoSpots = {{{0.03, 0.03, 0.03}, {0, 1, 0}},
                                           {{64.03, 0.03, 0.03}, {0, 1, 0}}};

std::string TwoPages() {
  CacheWriter writer({});
  for (const int x : {0, 1024}) {
    const KeyedCell cell{JoinKey(RemoraKey(ivec3(x, 0, 0), 0, RemoraFacing({0, 1, 0}))),
                         RemoraMakeCell(RemoraPackLight(vec3(100), vec3(0)), uvec3(0),
                                        kRemoraPresent | kRemoraSettled)};
    writer.AddCells({&cell, 1});
  }
  return writer.Serialize();
}

std::string Flipped(std::string file, size_t byte) {
  file[byte] = static_cast<char>(file[byte] ^ 1 << byte % 8);
  return file;
}

class DamageTest : public testing::Test {
 protected:
  const TemporaryFolder folder_;
  const std::string sound_ = TwoPages();
  const std::string path_ = folder_.Write("level.remora", Flipped(sound_, sound_.size() - 1));
};

TEST_F(DamageTest, TheLibraryReportsAFlipInAnyByte) {
  const auto load = [&](const std::string& bytes) {
    folder_.Write("level.remora", bytes);
    Result<Client> client = Client::Open({.baked_file = path_.c_str()});
    if (!client.ok()) return client.status();
    EXPECT_TRUE(client->SetSpots(kTwoSpots).ok());
    return client->Wait(kHangTimeoutS);
  };
  ASSERT_TRUE(load(sound_).ok());
  for (size_t byte = 0; byte < sound_.size(); ++byte) {
    const std::string message = load(Flipped(sound_, byte)).message();
    ASSERT_THAT(message, testing::AllOf(HasSubstr(path_), HasSubstr("damage"))) << "byte " << byte;
  }
}

TEST_F(DamageTest, TheLibraryGoesOnWithTheOtherPagesAndKeepsSayingSo) {
  RemoraClient* client = nullptr;
  const RemoraClientOptions options{.baked_file = path_.c_str()};
  ASSERT_EQ(remora_client_open(&options, &client), kRemoraOk);
  const auto lux_at = [&](const RemoraSpot& spot) {
    EXPECT_EQ(remora_client_set_spots(client, &spot, 1), kRemoraOk);
    EXPECT_EQ(remora_client_wait(client, kHangTimeoutS), kRemoraDataLoss);
    RemoraReading reading{};
    remora_client_lookup(client, &spot, nullptr, &reading);
    return reading.irradiance_lux.y;
  };
  EXPECT_EQ(lux_at(kTwoSpots[1]), 0);
  EXPECT_NEAR(lux_at(kTwoSpots[0]), 100, 1);
  EXPECT_EQ(remora_client_status(client), kRemoraDataLoss);
  EXPECT_THAT(remora_last_error(), HasSubstr(path_ + " is damaged"));
  remora_client_close(client);
}

TEST_F(DamageTest, ALostServerDoesNotHideTheDamage) {
  const auto server = ServerProcess::Start({"--empty"}).value();
  server->Stop(SIGKILL);
  Result<Client> client =
      Client::Open({.address = server->address().c_str(), .baked_file = path_.c_str()});
  ASSERT_TRUE(client.ok());
  ASSERT_TRUE(WaitUntil([&] { return !client->status().ok(); }));
  ASSERT_TRUE(client->SetSpots(kTwoSpots).ok());
  ASSERT_TRUE(WaitUntil([&] { return client->state().cells != 0; }));
  EXPECT_THAT(client->status().message(), HasSubstr(path_ + " is damaged"));
  EXPECT_EQ(client->status().code(), kRemoraUnavailable);
}

TEST_F(DamageTest, EveryProgramRefusesTheFileAndLeavesItAlone) {
  const std::string points = folder_.Write("points.csv", kOnePoint);
  ExpectRefusal({"remora", "probe", path_, "--points", points}, path_, "is damaged");
  ExpectRefusal({"remora", "render", path_, "--out", folder_ / "a.png"}, path_, "is damaged");
  ExpectRefusal({"remora", "view", path_}, path_, "is damaged");

  const std::string baked = folder_ / "baked.remora";
  const Arguments bake = {"remora-bake", "--out",       baked, "--backend",       "cpu", "--cells",
                          "65536",       "--cell-size", "4",   "--settled-error", "0.5"};
  ASSERT_EQ(RunProgram(bake).status, 0);
  const std::string damaged = Flipped(ReadFile(baked), ReadFile(baked).size() - 1);
  folder_.Write("baked.remora", damaged);
  ExpectRefusal(bake, baked, "is damaged");
  const auto server = ServerProcess::Start().value();
  ExpectRefusal({"remora", "pull", server->address(), "--out", baked}, baked, "is damaged");
  EXPECT_TRUE(ReadFile(baked) == damaged);
}

}  // namespace
}  // namespace remora::test
