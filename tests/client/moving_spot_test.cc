// A spot's velocity, from the public API through a real server and back.
#include <gtest/gtest.h>

#include <numbers>

#include "remora/client.h"
#include "server/scene/shapes.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

TEST(MovingSpot, HasItsLightBeforeItArrives) {
  Scene scene;
  AddObject(
      scene, "Track",
      {Quad({-20, 0, -20}, {0, 0, 40}, {40, 0, 0}, AddMaterial(scene, "Black", glm::vec3(0)))});
  const TemporaryFolder folder;
  const auto server =
      ServerProcess::Start({WriteGlb(scene, folder / "track.glb"), "--sky", "100,100,100"});
  ASSERT_EQ(server.status(), absl::OkStatus());

  constexpr float kSpeedMS = 6;
  // On the floor, and at a runner's chest.
  for (RemoraSpot spot : {RemoraSpot{{0, 0, -8}, {0, 1, 0}}, RemoraSpot{{0, 1.2, 8}}}) {
    Result<Client> client = Client::Open({.address = (*server)->address().c_str()});
    ASSERT_TRUE(client.ok());
    const auto settle = [&] {
      return client->SetSpots({&spot, 1}).ok() && client->Wait(kHangTimeoutS).ok();
    };
    const auto read_after = [&](double seconds) {
      RemoraSpot later = spot;
      later.position_m.x += kSpeedMS * seconds;
      return client->Lookup(later, {0, 1, 0});
    };
    ASSERT_TRUE(settle());
    const RemoraReading here = read_after(0);
    const auto is_as_good = [&](const RemoraReading& reading) {
      return reading.found != 0 && reading.level <= here.level + 0.01f;
    };
    ASSERT_TRUE(is_as_good(here));
    EXPECT_FALSE(is_as_good(read_after(0.45)));

    spot.velocity_m_s.x = kSpeedMS;
    ASSERT_TRUE(settle());
    for (int ms = 0; ms <= 450; ms += 10) {
      const RemoraReading ahead = read_after(ms / 1e3);
      EXPECT_TRUE(is_as_good(ahead)) << ms;
      EXPECT_NEAR(ahead.irradiance_lux.y, 100 * std::numbers::pi, 15) << ms;
    }
    EXPECT_FALSE(is_as_good(read_after(-0.45)));
  }
}

}  // namespace
}  // namespace remora::test
