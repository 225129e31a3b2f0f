// A world's probes, read as a client would but with no stream between.
#include <gtest/gtest.h>

#include <map>

#include "client/reflect/probe_set.h"
#include "kernels/core/sampling.h"
#include "server/scene/hierarchy.h"
#include "tests/client/reflect/rooms.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/path_tracer.h"

namespace remora::test {
namespace {

constexpr std::array kEveryRoughness = {0.0f, 0.1f, 0.2f, 0.35f, 0.5f, 0.7f, 1.0f};
constexpr vec3 kUp(0, 1, 0);

// It wants the cells and the probes of some spots.
class ReflectingWorld {
 public:
  ReflectingWorld(const Scene& scene, const std::vector<Spot>& spots)
      : lit_(scene, {.backend = BestBackend(), .cells = 1 << 16, .settled_error = 0.02f}) {
    lit_.world().SetInterest(1, {{}, spots, 0, {kDefaultProbes, {}, spots}});
    Settle();
  }

  void Edit(const Scene& scene) {
    lit_.Edit(scene);
    Settle();
  }

  [[nodiscard]] vec3 Reflect(const Spot& spot, vec3 direction, float roughness) const {
    return set_->Reflect(spot.position_m, spot.normal, normalize(direction), roughness,
                         lit_.Read(spot));
  }

  [[nodiscard]] size_t updates() const { return updates_; }

 private:
  void Settle() {
    EXPECT_TRUE(lit_.TickUntil([&](const TickResult& result) {
      for (const auto& [key, probe] : result.probes) {
        ++updates_;
        probes_.erase(key);
        if (probe != nullptr) probes_[key] = std::make_shared<ShadedProbe>(probe);
      }
      return result.clients.at(0).settled && result.clients[0].lit_revision == lit_.revision();
    }));
    std::vector<ShadedProbePtr> list;
    for (const auto& [key, probe] : probes_) list.push_back(probe);
    set_ = std::make_shared<ProbeSet>(lit_.world().lattice(), list);
  }

  LitWorld lit_;
  std::map<Key, ShadedProbePtr> probes_;
  ProbeSetPtr set_;
  size_t updates_ = 0;
};

vec3 AnyDirectionAbove(vec3 normal, Random& random) {
  return Basis(normal).ToWorld(SampleCap(random.Next2(), 0.02f));
}

TEST(Reflections, AFurnaceIsEvenAtEveryRoughness) {
  for (const vec3 nits : {vec3(0.003f, 0.002f, 0.001f), vec3(37'000)}) {
    Scene scene;
    const int glow = AddMaterial(scene, "Glow", vec3(0.5f), nits);
    AddObject(scene, "Box", {Inverted(Box({-1, 0, -1}, {1, 1.7, 1.2}, glow))});
    const std::vector<Spot> spots = {{{0.1, 0, 0.2}, kUp},
                                     {{0.98, 0, -0.98}, kUp},
                                     {{-1, 0.9, 0.3}, {1, 0, 0}},
                                     {{0.2, 0.8, 0.1}, vec3(0)}};
    const ReflectingWorld world(scene, spots);
    Random random(1);
    for (const Spot& spot : spots) {
      for (const float roughness : kEveryRoughness) {
        for (int i = 0; i < 8; ++i) {
          const vec3 direction =
              AnyDirectionAbove(spot.normal == vec3(0) ? kUp : spot.normal, random);
          EXPECT_LT(ErrorOf(world.Reflect(spot, direction, roughness), 2.0f * nits), 0.03f)
              << "roughness " << roughness;
        }
      }
    }
  }
}

TEST(Reflections, APolishedFloorShowsEachWallWhereItIs) {
  const GlowingRoom room{{-2.3, 0, -1.6}, {2.4, 2.8, 2.1}};
  const Transform turned{{31.3, -4.4, 7.7}, glm::angleAxis(0.5, dvec3(kUp))};
  Scene scene;
  room.AddTo(scene, "Room", turned);
  Random random(2);
  std::vector<vec3> feet;
  std::vector<Spot> spots;
  for (int i = 0; i < 8; ++i) {
    feet.push_back(room.PointOf(2, 0.03f + 0.94f * random.Next3()));
    spots.push_back({turned.translation_m + turned.rotation * dvec3(feet.back()), kUp});
  }
  const ReflectingWorld world(scene, spots);
  const auto reflect_wall = [&](size_t i, int wall, vec3 shares) {
    const vec3 direction(turned.rotation * dvec3(room.PointOf(wall, shares) - feet[i]));
    return world.Reflect(spots[i], direction, 0.05f);
  };
  // Seen along a wall, its outer parts lie within a texel or two of the next wall.
  std::vector<vec3> nits;
  std::vector<vec3> truth;
  for (size_t i = 0; i < spots.size(); ++i) {
    for (const int wall : {0, 1, 3, 4, 5}) {
      EXPECT_LT(ErrorOf(reflect_wall(i, wall, vec3(0.5f)), room.nits[wall]), 0.1f)
          << "wall " << wall << " from point " << i;
      for (int k = 0; k < 6; ++k) {
        nits.push_back(reflect_wall(i, wall, 0.2f + 0.6f * random.Next3()));
        truth.push_back(room.nits[wall]);
      }
    }
  }
  EXPECT_LT(Compare(nits, truth).p90, 10);
}

// Spots on both sides of a wall 2 cm thick, and close to it.
TEST(Reflections, DoNotPassThroughAWall) {
  for (const vec3 other_nits : {vec3(0), vec3(0, 0, 100)}) {
    GlowingRoom red{{-3, 0, -1.5}, {0.3, 2.5, 1.5}};
    GlowingRoom other{{0.32, 0, -1.5}, {2.5, 2.5, 1.5}};
    red.nits.fill({100, 0, 0});
    other.nits.fill(other_nits);
    Scene scene;
    red.AddTo(scene, "Red");
    other.AddTo(scene, "Other");
    std::vector<Spot> spots = {{{0.34, 0, 0.1}, kUp},
                               {{0.5, 0, -0.4}, kUp},
                               {{0.32, 1.2, 0.3}, {1, 0, 0}},
                               {{0.36, 0.7, 1.5}, {0, 0, -1}}};
    const size_t beyond = spots.size();
    for (size_t i = 0; i < beyond; ++i) {
      spots.push_back(spots[i]);
      spots.back().position_m.x = 0.62 - spots[i].position_m.x;
      spots.back().normal.x *= -1;
    }
    const ReflectingWorld world(scene, spots);
    Random random(3);
    for (size_t i = 0; i < spots.size(); ++i) {
      for (const float roughness : kEveryRoughness) {
        const vec3 nits =
            world.Reflect(spots[i], AnyDirectionAbove(spots[i].normal, random), roughness);
        EXPECT_LT(i < beyond ? nits.x : nits.z, 1) << "spot " << i << ", roughness " << roughness;
        EXPECT_GT(i < beyond ? nits.z + 1 : nits.x, 0.9f * (i < beyond ? other_nits.z : 100));
      }
    }
  }
}

TEST(Reflections, ShowDirectLightAndTheSkyAsAPathTracerDoes) {
  Scene scene;
  scene.sky.radiance_nits = {400, 500, 700};
  const int ochre = AddMaterial(scene, "Ochre", {0.7f, 0.5f, 0.2f});
  AddObject(
      scene, "Yard",
      {Quad({-20, 0, 20}, {40, 0, 0}, {0, 0, -40}, ochre), Box({-2, 0, -2.3}, {2, 2, -2}, ochre)});
  AddSun(scene, "Sun", normalize(vec3(0.3f, -0.7f, -0.6f)), 20'000);
  const std::vector<Spot> spots = {{{0.3, 0, -0.6}, kUp}, {{-0.8, 0, 0.9}, kUp}};
  const ReflectingWorld world(scene, spots);
  Random random(4);
  for (const float roughness : {0.15f, 0.3f, 0.6f}) {
    std::vector<Reflection> reflections;
    std::vector<vec3> nits;
    for (int i = 0; i < 40; ++i) {
      reflections.push_back({spots[i % 2], AnyDirectionAbove(kUp, random), roughness});
      nits.push_back(world.Reflect(spots[i % 2], reflections.back().direction, roughness));
    }
    EXPECT_LT(Compare(nits, TraceReflections(scene, reflections, 2048)).median, 10) << roughness;
  }
}

TEST(Reflections, FollowEditsThatTheySeeAndNoOthers) {
  const GlowingRoom room{{-1, 0, -1}, {1, 1.8, 1}};
  Scene scene;
  room.AddTo(scene, "Room");
  GlowingRoom{{5, 0, -1}, {7, 2, 1}}.AddTo(scene, "Elsewhere");
  const Spot spot{{0.1, 0, 0.2}, kUp};
  ReflectingWorld world(scene, {spot});
  EXPECT_LT(ErrorOf(world.Reflect(spot, kUp, 0.1f), room.nits[3]), 0.05f);

  const size_t updates = world.updates();
  scene.materials.at(6).base_color = vec4(0.5f);
  world.Edit(scene);
  EXPECT_EQ(world.updates(), updates);

  scene.materials.at(3).emission_nits = {300, 20, 200};
  world.Edit(scene);
  EXPECT_LT(ErrorOf(world.Reflect(spot, kUp, 0.1f), {300, 20, 200}), 0.05f);

  const int screen = AddMaterial(scene, "Screen", vec3(0), {0, 70, 70});
  AddObject(scene, "Screen", {Box({-0.9, 1.1, -0.9}, {0.9, 1.15, 0.9}, screen)});
  world.Edit(scene);
  EXPECT_LT(ErrorOf(world.Reflect(spot, kUp, 0.1f), {0, 70, 70}), 0.05f);
}

}  // namespace
}  // namespace remora::test
