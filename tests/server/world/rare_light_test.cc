// Light that few paths find: through small openings, and from narrow spots.

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// A narrow torch leaves rare fireflies from the wall beside its spot. They must stay well under 3%.
constexpr float kSettledError = 0.005f;
constexpr float kSkyNits = 5000;

glm::dquat Turn() { return glm::angleAxis(0.4, dvec3(0, 1, 0)); }

// A black room of 4 x 3 x 4 m, turned off the lattice, with an opening in the middle of its roof.
Scene RoomWithOpening(vec2 opening_m, float glow_nits = 0) {
  Scene scene;
  scene.sky.radiance_nits = vec3(kSkyNits);
  const int black = AddMaterial(scene, "Black", vec3(0), vec3(glow_nits));
  const vec2 h = opening_m / 2.0f;
  const auto roof = [&](vec2 low, vec2 high) {
    return Quad({low.x, 3, low.y}, {high.x - low.x, 0, 0}, {0, 0, high.y - low.y}, black);
  };
  const vec3 x(4, 0, 0);
  const vec3 y(0, 3, 0);
  const vec3 z(0, 0, 4);
  const vec3 low(-2, 0, -2);
  Transform turned;
  turned.rotation = Turn();
  AddObject(scene, "Room",
            {Quad(low, z, x, black), Quad(low, x, y, black), Quad(low + z, y, x, black),
             Quad(low, y, z, black), Quad(low + x, z, y, black), roof({-2, -2}, {-h.x, 2}),
             roof({h.x, -2}, {2, 2}), roof({-h.x, -2}, {h.x, -h.y}), roof({-h.x, h.y}, {h.x, 2})},
            turned);
  return scene;
}

// Points on its floor, and the light that the opening gives them.
Reference OnTheFloor(vec2 opening_m) {
  Reference floor;
  for (int i = 0; i < 6; ++i) {
    const dvec3 at(0.6 * i - 1.5, 0, i * 5 % 6 * 0.5 - 1.3);
    double lux = 0;
    for (double along = -0.495; along < 0.5; along += 0.01) {
      const dvec3 to = dvec3(0, 3, along * opening_m.y) - at;
      lux += kSkyNits * opening_m.x * opening_m.y / 100 * 9 / std::pow(dot(to, to), 2);
    }
    floor.spots.push_back({Turn() * at, {0, 1, 0}});
    floor.lux.emplace_back(lux);
  }
  return floor;
}

// A grey sphere of radius 2 m, in which a torch shines from the centre.
Scene SphereWithTorch(float outer_deg, vec3 direction) {
  Scene scene;
  AddObject(scene, "Sphere",
            {Inverted(Sphere(vec3(0), 2, AddMaterial(scene, "Grey", vec3(0.5f)), 48))});
  Light& torch = AddPointLight(scene, "Torch", dvec3(0), 1e5f);
  torch.type = LightType::kSpot;
  torch.direction = normalize(direction);
  torch.inner_cone_rad = glm::radians(0.6f * outer_deg);
  torch.outer_cone_rad = glm::radians(outer_deg);
  return scene;
}

// Its bounces are the same everywhere: albedo / (1 - albedo) x flux / area.
float BouncedLux(const Light& torch) {
  const double outer = std::cos(double{torch.outer_cone_rad});
  const double inner = std::cos(double{torch.inner_cone_rad});
  return static_cast<float>(torch.intensity * (1 - inner + (inner - outer) / 3) / 8);
}

std::vector<Spot> OnTheSphere() {
  std::vector<Spot> spots;
  for (const vec3 way : {vec3(1, 0, 0), vec3(-1, -1, 2), vec3(0, -1, 0), vec3(-2, 0.5f, -1)}) {
    spots.push_back({dvec3(normalize(way)) * 1.997, -normalize(way)});
  }
  return spots;
}

void ExpectRight(const std::vector<vec3>& lux, const std::vector<vec3>& truth) {
  const Errors errors = Compare(lux, truth);
  EXPECT_LT(errors.p99, 8);
  EXPECT_LT(std::abs(errors.bias), 3);
}

class Openings : public testing::TestWithParam<vec2> {};

TEST_P(Openings, LetAllTheirLightIn) {
  const Reference floor = OnTheFloor(GetParam());
  LitWorld lit(RoomWithOpening(GetParam()), SmallWorld(kSettledError));
  lit.world().SetInterest(1, {{}, floor.spots});
  ASSERT_TRUE(lit.Settle());
  ExpectRight(lit.Read(floor.spots), floor.lux);
}

INSTANTIATE_TEST_SUITE_P(Sizes, Openings, testing::Values(vec2(0.4f), vec2(0.1f), vec2(0.02f)));

class Torches : public testing::TestWithParam<float> {};

TEST_P(Torches, LoseNoneOfTheirBounce) {
  const Scene scene = SphereWithTorch(GetParam(), {0.2f, 1, 0.1f});
  LitWorld lit(scene, SmallWorld(kSettledError));
  lit.world().SetInterest(1, {{}, OnTheSphere()});
  ASSERT_TRUE(lit.Settle());
  ExpectRight(lit.Read(OnTheSphere()), std::vector(4, vec3(BouncedLux(scene.lights[0]))));
}

INSTANTIATE_TEST_SUITE_P(Degrees, Torches, testing::Values(20, 7, 5, 1));

TEST(RareLight, FollowsATorchThatIsTurnedAndAnOpeningThatIsShutAndOpened) {
  Scene scene = SphereWithTorch(2, {0, 1, 0});
  LitWorld sphere(scene, SmallWorld(kSettledError));
  sphere.world().SetInterest(1, {{}, OnTheSphere()});
  ASSERT_TRUE(sphere.Settle());
  scene.lights[0].direction = {0, 0, 1};
  scene.lights[0].intensity *= 2;
  sphere.Edit(scene);
  ASSERT_TRUE(sphere.Settle());
  ExpectRight(sphere.Read(OnTheSphere()), std::vector(4, vec3(BouncedLux(scene.lights[0]))));

  const Reference floor = OnTheFloor(vec2(0.05f));
  scene = RoomWithOpening(vec2(0.05f));
  LitWorld room(scene, SmallWorld(0.03f));
  room.world().SetInterest(1, {{}, floor.spots});
  ASSERT_TRUE(room.Settle());
  const Scene open = scene;
  AddObject(scene, "Lid", {Box({-0.2f, 3, -0.2f}, {0.2f, 3.1f, 0.2f}, 0)});
  room.Edit(scene);
  ASSERT_TRUE(room.Settle());
  EXPECT_EQ(Brightest(room.Read(floor.spots)), 0);
  room.Edit(open);
  ASSERT_TRUE(room.Settle());
  EXPECT_LT(Compare(room.Read(floor.spots), floor.lux).median, 8);
}

TEST(RareLight, AnOpeningThatWasFoundAtDawnLightsOtherPlacesAtNoon) {
  Reference floor = OnTheFloor(vec2(0.02f));
  Scene scene = RoomWithOpening(vec2(0.02f));
  scene.sky.radiance_nits /= 1000;
  LitWorld lit(scene, SmallWorld(0.015f));
  lit.world().SetInterest(1, {{}, {floor.spots[0]}});
  ASSERT_TRUE(lit.Settle());
  // So few cells would run out of paths long before one of them found it.
  EXPECT_NEAR(lit.Read(floor.spots[0]).irradiance.g * 1000 / floor.lux[0].g, 1, 0.08);

  // The walls now give about as much as the opening does, so no cell looks as if it lacked light.
  constexpr float kGlowNits = 0.05f;
  lit.Edit(RoomWithOpening(vec2(0.02f), kGlowNits));
  ASSERT_TRUE(lit.Settle());
  lit.world().SetInterest(1, {{}, floor.spots});
  ASSERT_TRUE(lit.Settle());
  for (vec3& lux : floor.lux) lux += kPiF * kGlowNits;
  ExpectRight(lit.Read(floor.spots), floor.lux);
}

TEST(RareLight, AnOpeningThatWasFoundAtNoonStillLightsTheRoomEveryNight) {
  // With the glow no cell is black, so they may sleep before they have found the opening again.
  constexpr float kNightShare = 0.001f;
  constexpr float kGlowNits = 0.02f * kNightShare;
  const Scene noon = RoomWithOpening(vec2(0.02f));
  Scene night = RoomWithOpening(vec2(0.02f), kGlowNits);
  night.sky.radiance_nits *= kNightShare;
  const Reference floor = OnTheFloor(vec2(0.02f));
  const float night_lux = floor.lux[0].g * kNightShare + kPiF * kGlowNits;

  LitWorld lit(noon, SmallWorld(0.03f));
  lit.world().SetInterest(1, {{}, {floor.spots[0]}});
  for (int day = 0; day < 6; ++day) {
    ASSERT_TRUE(lit.Settle());
    lit.Edit(night);
    ASSERT_TRUE(lit.Settle());
    EXPECT_NEAR(lit.Read(floor.spots[0]).irradiance.g / night_lux, 1, 0.15) << "day " << day;
    lit.Edit(noon);
  }
}

// A slit is too long for a focus, so its light stays rare, and cells run out of paths.
TEST(RareLight, ACellThatGaveUpDoesNotClaimToBeSettled) {
  const Reference floor = OnTheFloor({0.01f, 3});
  LitWorld lit(RoomWithOpening({0.01f, 3}), SmallWorld(0.02f));
  lit.world().SetInterest(1, {{}, {floor.spots[0]}});
  ASSERT_TRUE(lit.Settle());
  const RemoraLight light = lit.Read(floor.spots[0]);
  EXPECT_LT(light.confidence, kRemoraSettled - 1);
  EXPECT_NEAR(light.irradiance.g / floor.lux[0].g, 1, 3 * std::exp2(-light.confidence));
}

TEST(RareLight, NorDoesOneThatFoundNothingInAFewPaths) {
  LitWorld lit(RoomWithOpening(vec2(0)), SmallWorld());
  const Viewer viewer{dvec3(0, 1, 0), {0, -1, 0}, vec3(0), 0.25f};
  lit.world().SetInterest(1, {{viewer}, {}});
  ASSERT_TRUE(lit.Settle());
  const RemoraLight light = lit.Read({dvec3(0), {0, 1, 0}, 0.125f});
  ASSERT_TRUE(light.found);
  EXPECT_LT(light.confidence, kRemoraSettled - 1);
}

}  // namespace
}  // namespace remora::test
