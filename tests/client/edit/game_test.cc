// The example game, as a program.
#include <gmock/gmock.h>

#include <map>

#include "absl/strings/str_split.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

struct GameMoment {
  int torches = 0;
  double yard_lux = 0;
  double hut_lux = 0;
  std::string picture;
};

TEST(GameTest, ItsLightFollowsTheDoorTheWallTheDayAndThePlayers) {
  const TemporaryFolder folder;
  const Outcome outcome = RunProgram({"remora-game", folder.path()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  SCOPED_TRACE(outcome.out);
  std::map<std::string, GameMoment> moments;
  for (const auto row : absl::StrSplit(outcome.out, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> fields = absl::StrSplit(row, ',');
    if (fields[0] == "moment") continue;
    GameMoment& moment = moments[fields[0].substr(2)];
    moment = {std::stoi(fields.at(1)), std::stod(fields.at(2)), std::stod(fields.at(3)),
              ReadFile(folder / (fields[0] + ".ppm"))};
    EXPECT_GT(moment.picture.size(), 320u * 200 * 3);
  }
  const auto at = [&](const char* name) { return moments.at(name); };

  // A torch of 60 cd, 2 m away, is all the light that the shut hut has.
  EXPECT_GT(at("door-shut").hut_lux, 5);
  EXPECT_LT(at("door-shut").hut_lux, 30);
  EXPECT_GT(at("door-open").hut_lux, 10 * at("door-shut").hut_lux);

  const double open_yard_lux = at("door-open").yard_lux;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Bo: .*Wall"));
  EXPECT_LT(at("wall-built").yard_lux, open_yard_lux / 4);
  EXPECT_NEAR(at("wall-down").yard_lux / open_yard_lux, 1, 0.03);
  EXPECT_NE(at("wall-built").picture, at("wall-down").picture);

  EXPECT_LT(at("morning").yard_lux, open_yard_lux / 3);
  EXPECT_LT(at("sunset").yard_lux, at("morning").yard_lux / 2);
  EXPECT_LT(at("night").yard_lux, at("sunset").yard_lux / 20);

  EXPECT_EQ(at("night").torches, 2);
  EXPECT_EQ(at("bo-has-left").torches, 1);
  EXPECT_LT(at("bo-has-left").yard_lux, at("night").yard_lux / 2);
  EXPECT_NEAR(at("bo-has-left").yard_lux, 1.03, 0.1) << "Ada's torch, 3.8 m away and low";
}

}  // namespace
}  // namespace remora::test
