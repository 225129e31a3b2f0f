// The choice among lamps, suns and emitters: a strong one must not starve a weak one.

#include "tests/server/world/traced_scene.h"

namespace remora::test {
namespace {

const Receiver kOnTheFloor{{0, 1e-3f, 0}, {0, 1, 0}};
constexpr float kWeakLux = 1;

Light& AddLamp(Scene& scene, dvec3 position_m, float candela) {
  Light& lamp = AddPointLight(scene, "Lamp", position_m, candela);
  lamp.baked = true;
  return lamp;
}

void Aim(Light& lamp, vec3 direction, float outer_rad) {
  lamp.type = LightType::kSpot;
  lamp.direction = normalize(direction);
  lamp.inner_cone_rad = outer_rad / 2;
  lamp.outer_cone_rad = outer_rad;
}

// What glTF says that the lamps give.
double LuxOf(const Scene& scene, const Receiver& at) {
  double lux = 0;
  for (const Light& lamp : scene.lights) {
    const dvec3 to = lamp.position_m - dvec3(at.position);
    double share = at.Cosine(normalize(to)) / dot(to, to);
    if (lamp.range_m > 0) share *= std::max(1 - std::pow(length(to) / lamp.range_m, 4), 0.0);
    if (lamp.type == LightType::kSpot) {
      const double outer = std::cos(lamp.outer_cone_rad);
      const double cone = (-dot(dvec3(lamp.direction), normalize(to)) - outer) /
                          std::max(std::cos(lamp.inner_cone_rad) - outer, 1e-5);
      share *= std::pow(std::clamp(cone, 0.0, 1.0), 2);
    }
    lux += lamp.intensity * share;
  }
  return lux;
}

class Choice : public TracedScene {
 protected:
  Choice() { AddObject(scene_, "Wall", {Box({1, -1, -9}, {1.1f, 9, 9}, black_)}); }

  void AddWeakLamp() { AddLamp(scene_, {0, 2, 0}, 4 * kWeakLux); }

  void ExpectWeakLight(float most_spread) {
    const Measured measured = Measure(scene_, kOnTheFloor);
    EXPECT_NEAR(measured.lux, kWeakLux, 0.01 + 0.03 * most_spread);
    EXPECT_LT(measured.spread, most_spread);
  }

  Scene scene_;
  int black_ = AddMaterial(scene_, "Black", vec3(0));
};

TEST_P(Choice, NeverFallsOnALampThatAimsAwayOrIsOutOfRange) {
  AddWeakLamp();
  Aim(AddLamp(scene_, {-1, 2, 0}, 1e9f), {1, 0, 0}, 0.7f);
  Aim(AddLamp(scene_, {-1, 2, 0.1}, 1e9f), {-1, -1, 0}, 0.7f);
  AddLamp(scene_, {-3, 1, 0}, 1e9f).range_m = 3;
  AddLamp(scene_, {0, 1, 3}, 1e9f).range_m = 3;
  ExpectWeakLight(0.02f);
}

TEST_P(Choice, PassesOverACrowdOfLampsThatGiveNothing) {
  AddWeakLamp();
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    const vec3 offset = random.Next3();
    Aim(AddLamp(scene_, vec3(-4, 3, 0) + offset, 1e6f), vec3(-1, 1, 0) + offset / 2.0f, 0.5f);
    AddLamp(scene_, vec3(0, 2, 5) + offset, 1e6f).range_m = 4;
  }
  ExpectWeakLight(0.02f);
}

TEST_P(Choice, FindsAWeakLampWhenAStrongOneIsBehindAWall) {
  AddWeakLamp();
  AddLamp(scene_, {2, 2, 0}, 1e9f);
  ExpectWeakLight(3);
}

TEST_P(Choice, FindsAWeakSunWhenAStrongOneIsBehindAWall) {
  AddSun(scene_, "Moon", {0, -1, 0}, kWeakLux).baked = true;
  AddSun(scene_, "Sun", {-0.6f, -0.8f, 0}, 1e5f).baked = true;
  ExpectWeakLight(3);
}

TEST_P(Choice, FindsAWeakEmitterWhenAStrongOneIsBehindAWallOrFacesAway) {
  const int weak = AddMaterial(scene_, "Weak", vec3(0), vec3(kWeakLux * 4 / 1e-4f));
  const int strong = AddMaterial(scene_, "Strong", vec3(0), vec3(1e9f));
  AddObject(scene_, "Weak", {Quad({0, 2, 0}, {0.01f, 0, 0}, {0, 0, 0.01f}, weak)});
  const Scene alone = scene_;
  AddObject(scene_, "Behind", {Quad({2, 2, 0}, {1, 0, 0}, {0, 0, 1}, strong)});
  ExpectWeakLight(3);
  scene_ = alone;
  AddObject(scene_, "Away", {Quad({-3, 2, 0}, {0, 0, 1}, {1, 0, 0}, strong)});
  ExpectWeakLight(3);
}

// A lamp with no chance would be missed, and one with too little would show as noise.
TEST_P(Choice, LosesNoLampOfManyInEitherOfTwoStates) {
  Random random(2);
  const auto strew = [&](Light& lamp) {
    lamp.position_m = 6.0f * random.Next3() - 3.0f;
    lamp.range_m = random.Next() < 0.3f ? 0 : 4 * random.Next();
    lamp.type = LightType::kPoint;
    if (lamp.range_m == 0 || random.Next() < 0.7f) {
      Aim(lamp, SampleCap(random.Next2(), -1), 0.02f + 1.5f * Square(random.Next()));
    }
  };
  Scene before;
  for (int i = 0; i < 100; ++i) strew(AddLamp(before, dvec3(0), powf(100, random.Next())));
  Scene after = before;
  for (int i = 0; i < 100; i += 4) strew(after.lights[i]);
  DeviceScene loaded(*device_, dvec3(0));
  ASSERT_TRUE(loaded.Set(before).ok());
  ASSERT_TRUE(loaded.Set(after).ok());
  loaded.BeginComparison();
  for (int i = 0; i < 12; ++i) {
    const Receiver at{6.0f * random.Next3() - 3.0f,
                      i % 3 == 0 ? vec3(0) : SampleCap(random.Next2(), -1)};
    for (const auto& [view, scene] :
         {std::pair(loaded.before(), &before), {loaded.after(), &after}, {loaded.view(), &after}}) {
      const double truth = LuxOf(*scene, at);
      const Measured measured = Measure(view, at);
      const double error = truth > 0 ? measured.spread / std::sqrt(kJobs * kPathsPerJob) : 0;
      EXPECT_NEAR(measured.lux, truth, truth * (4 * error + 1e-3)) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Intersectors, Choice,
                         testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

}  // namespace
}  // namespace remora::test
