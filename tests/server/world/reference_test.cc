// World::TraceReference, against furnaces and closed forms.
#include <gtest/gtest.h>

#include <numeric>
#include <optional>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

constexpr double kNoHurryMs = 1e9;

// GGX times the cosine, on a surface that faces +y, for a reflectance `f0` head on.
double Ggx(double f0, double roughness, dvec3 v, dvec3 l) {
  const dvec3 h = normalize(v + l);
  const double a2 = std::pow(roughness, 4);
  const double d = a2 / (std::numbers::pi * std::pow(h.y * h.y * (a2 - 1) + 1, 2));
  return mix(f0, 1.0, std::pow(1 - dot(v, h), 5)) * d * 0.5 * l.y /
         (l.y * std::sqrt(a2 + (1 - a2) * v.y * v.y) + v.y * std::sqrt(a2 + (1 - a2) * l.y * l.y));
}

// Its integral over the hemisphere.
double GgxIntegral(double f0, double roughness, dvec3 v) {
  constexpr int kSteps = 200;
  constexpr double kStepRad = std::numbers::pi / 2 / kSteps;
  double sum = 0;
  for (int i = 0; i < kSteps; ++i) {
    const double down = (i + 0.5) * kStepRad;
    for (int j = 0; j < 4 * kSteps; ++j) {
      const double around = (j + 0.5) * kStepRad;
      const dvec3 l(sin(down) * cos(around), cos(down), sin(down) * sin(around));
      sum += Ggx(f0, roughness, v, l) * sin(down) * kStepRad * kStepRad;
    }
  }
  return sum;
}

// What the material reflects of a light in direction `l`, or without one of even light. A layer
// makes up for what a white one would lose, and the base gets the rest.
double Reflected(double color, double metallic, double roughness, dvec3 v,
                 std::optional<dvec3> l = {}) {
  const double lost = 1 / GgxIntegral(1, roughness, v) - 1;
  const auto albedo = [&](double f0) { return GgxIntegral(f0, roughness, v) * (1 + f0 * lost); };
  const auto layer = [&](double f0) {
    return l ? Ggx(f0, roughness, v, *l) * (1 + f0 * lost) : albedo(f0);
  };
  const double base = color * (1 - albedo(0.04)) * (l ? l->y / std::numbers::pi : 1);
  return mix(layer(0.04) + base, layer(color), metallic);
}

class Reference : public testing::Test {
 protected:
  // It faces up, and its u and v run along x and z.
  Primitive Floor() const { return Inverted(Quad({-1, 0, -1}, {2, 0, 0}, {0, 0, 2}, floor_)); }

  Material& Finish(float color, float metallic, float roughness) {
    Material& material = scene_.materials.Mutable(floor_);
    material.base_color = vec4(vec3(color), 1);
    material.metallic = metallic;
    material.roughness = roughness;
    return material;
  }

  Texture AddTexel(uint8_t r, uint8_t g, uint8_t b) {
    const int index = static_cast<int>(scene_.images.size());
    scene_.images.Mutable(index) = std::make_shared<const Image>(Image{1, 1, {r, g, b, 255}});
    return {.image = index};
  }

  // A narrow view of the origin.
  static ReferenceJob LookFrom(dvec3 to_eye, uint32_t paths) {
    const Camera camera{"", to_eye, -to_eye, {0, 1, 0}, 1e-3f};
    return {.camera = camera, .width = 4, .height = 4, .rows = 4, .paths = paths};
  }

  std::vector<vec3> Trace(ReferenceJob job) const {
    LitWorld lit(scene_, SmallWorld());
    EXPECT_TRUE(lit.world().TraceReference(job, kNoHurryMs).ok());
    EXPECT_EQ(job.nits.size(), job.rows * job.width);
    return job.nits;
  }

  float MeanNits(dvec3 to_eye, uint32_t paths, bool is_matte = false) const {
    ReferenceJob job = LookFrom(to_eye, paths);
    job.is_matte = is_matte;
    const std::vector<vec3> nits = Trace(job);
    return std::accumulate(nits.begin(), nits.end(), vec3(0)).y / static_cast<float>(nits.size());
  }

  Scene scene_;
  int floor_ = AddMaterial(scene_, "Floor", vec3(0.5f));
};

TEST_F(Reference, AMatteFurnaceHasAllItsBounces) {
  scene_ = GlowingBox(vec3(10), vec3(0.75f));
  EXPECT_NEAR(MeanNits({0.1, 0.5, 0.2}, 1024, true), 40, 0.8);
}

TEST_F(Reference, InAFurnaceEveryFinishReflectsItsAlbedo) {
  const dvec3 to_eye(0.8, 0.6, 0);
  AddObject(scene_, "Floor", {Floor()});
  for (const bool is_walled : {false, true}) {
    scene_.sky.radiance_nits = vec3(is_walled ? 0 : 100);
    if (is_walled) {
      const int glow = AddMaterial(scene_, "Glow", vec3(0), vec3(100));
      AddObject(scene_, "Walls", {Inverted(Box(vec3(-2), vec3(2), glow))});
    }
    for (const float metallic : {0.0f, 0.5f, 1.0f}) {
      for (const float roughness : {0.2f, 0.5f, 1.0f}) {
        Finish(0.6f, metallic, roughness);
        EXPECT_NEAR(MeanNits(to_eye, 2048) / (100 * Reflected(0.6, metallic, roughness, to_eye)), 1,
                    0.02)
            << is_walled << " " << metallic << " " << roughness;
      }
    }
  }
}

TEST_F(Reference, AMirrorShowsASmallEmitterWithoutNoise) {
  Finish(1, 1, 0);
  const int glow = AddMaterial(scene_, "Glow", vec3(0), vec3(1000));
  AddObject(scene_, "Floor", {Floor(), Box({-0.9, 0.5, -0.1}, {-0.7, 0.7, 0.1}, glow)});
  EXPECT_LT(WorstError(Trace(LookFrom({0.8, 0.6, 0}, 256)), vec3(1000)), 0.02);
}

TEST_F(Reference, LiveAndBakedLightsFollowTheBrdfAndItsMap) {
  const dvec3 to_eye(0.6, 0.8, 0);
  const dvec3 to_light = normalize(dvec3(-1, 1, 0.2));
  AddObject(scene_, "Floor", {Floor()});
  AddSun(scene_, "Sun", -to_light, 100);
  AddPointLight(scene_, "Lamp", 2.0 * to_light, 200).baked = true;
  Finish(0.5f, 0.5f, 0.8f).metallic_roughness_texture = AddTexel(0, 102, 204);
  EXPECT_NEAR(MeanNits(to_eye, 4) / (150 * Reflected(0.5, 0.4, 0.32, to_eye, to_light)), 1, 0.005);
  EXPECT_NEAR(MeanNits(to_eye, 4, true), 150 * 0.5 / kPiF * to_light.y, 0.05);
}

TEST_F(Reference, LiveLightsBounce) {
  // The underside of a small tile sees only the sunlit floor.
  AddObject(scene_, "Floor",
            {Quad({-500, -1, -500}, {0, 0, 1000}, {1000, 0, 0}, floor_),
             Quad({-0.01, 0, -0.01}, {0.02, 0, 0}, {0, 0, 0.02}, floor_)});
  AddSun(scene_, "Sun", {0, -1, 0}, 100);
  EXPECT_NEAR(MeanNits({0.1, -0.5, 0}, 64, true), 0.25 * 100 / kPiF, 0.1);
}

TEST_F(Reference, GlassTintsTheLightAndTheView) {
  const int glass = AddMaterial(scene_, "Glass", vec3(1, 0.5f, 0));
  scene_.materials.Mutable(glass).transmission = 1;
  AddObject(scene_, "Floor", {Floor(), Quad({-9, 0.3, -9}, {0, 0, 18}, {18, 0, 0}, glass)});
  AddSun(scene_, "Sun", {0, -1, 0}, 100);
  EXPECT_NEAR(MeanNits({0.6, 0.8, 0}, 2048, true) / (0.25 * 50 / kPiF), 1, 0.04);
}

TEST_F(Reference, ShadesByNormalsAndNormalMapsWhereverTheMeshIs) {
  // The map leans the normal towards +u and -v. The vertices lean it about u.
  const vec3 bump = vec3(204, 179, 217) / 127.5f - 1.0f;
  const vec3 vertex_normal(0, 0.96f, 0.28f);
  const vec3 expected =
      normalize(bump.x * vec3(1, 0, 0) + bump.y * vec3(0, 0.28f, -0.96f) + bump.z * vertex_normal);
  Finish(0.5f, 0, 1).normal_texture = AddTexel(204, 179, 217);
  const Scene empty = scene_;
  const glm::dquat turn = glm::angleAxis(1.0, normalize(dvec3(1, 2, 3)));
  for (const double mirror : {1, -1}) {
    for (const bool is_posed : {false, true}) {
      const glm::dmat3 map(ToMatrix({.rotation = turn, .scale = {2 * mirror, 2, 2}}));
      Primitive floor = Floor();
      floor.normals.assign(floor.positions.size(), vertex_normal);
      floor.rig = std::make_shared<Rig>(
          Rig{{}, {}, 1, std::vector<uint16_t>(4, 0), std::vector(4, 1.0f), {}});
      scene_ = empty;
      scene_.meshes.Mutable(0) = std::make_shared<const Mesh>(Mesh{{floor}});
      Instance& instance = scene_.instances.Mutable(0) = {0, 0, glm::dmat4(map)};
      if (is_posed) {
        instance.to_world = glm::dmat4(map * mat3_cast(inverse(turn)));
        instance.deformation =
            std::make_shared<Deformation>(Deformation{{glm::mat4x3(mat4_cast(turn))}, {}});
      }
      const dvec3 to_light = normalize(dvec3(1, 2, -1.5));
      AddSun(scene_, "Sun", -normalize(map * to_light), 100);
      EXPECT_NEAR(MeanNits(map * dvec3(0.1, 1, 0), 4, true),
                  50 / kPiF * dot(dvec3(expected), to_light), 0.05)
          << mirror << " " << is_posed;
    }
  }
}

TEST_F(Reference, PixelsAreBoxesInTheCamerasFrame) {
  // At 1 m a pixel is 0.5 m wide. The panel covers the top right pixel and half of the next one.
  const int glow = AddMaterial(scene_, "Glow", vec3(0), vec3(8));
  AddObject(scene_, "Panel", {Quad({0.25, 0, -1}, {1, 0, 0}, {0, 1, 0}, glow)});
  const Camera camera{"", dvec3(0), {0, 0, -1}, {0, 1, 0}, 2 * std::atan(0.5f)};
  ReferenceJob job{.camera = camera, .width = 4, .height = 2, .rows = 2, .paths = 64};
  const std::vector<vec3> nits = Trace(job);
  const std::array<float, 8> expected = {0, 0, 4, 8, 0, 0, 0, 0};
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(nits[i].x, expected[i], 0.15) << i;
  job.first_row = job.rows = 1;
  EXPECT_EQ(Brightest(Trace(job)), 0);
}

TEST_F(Reference, WithNoTimeItGoesOnAPixelAtATime) {
  LitWorld lit(GlowingBox(vec3(10), vec3(0.5f)), SmallWorld());
  ReferenceJob job = LookFrom({0.1, 0.5, 0.2}, 0);
  for (size_t pixels = 1; pixels <= job.width; ++pixels) {
    ASSERT_TRUE(lit.world().TraceReference(job, 0).ok());
    EXPECT_EQ(job.nits.size(), pixels);
  }
  EXPECT_EQ(job.paths, 1u);
  ReferenceJob next = LookFrom({0.1, 0.5, 0.2}, 1);
  next.pass = 1;
  ASSERT_TRUE(lit.world().TraceReference(next, kNoHurryMs).ok());
  EXPECT_NE(next.nits[0], job.nits[0]);
}

}  // namespace
}  // namespace remora::test
