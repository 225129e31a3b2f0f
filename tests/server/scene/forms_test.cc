// Every form of a scene flattens to the same triangles, and gives the same light.
#include "tests/server/scene/forms.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "server/scene/load.h"
#include "tests/fuzz/scene_fuzz.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

// A triangle in the world, wound towards its front, and what colour it has near each corner.
struct FlatTriangle {
  std::array<dvec3, 3> corners;
  std::array<vec3, 3> colors;
};

vec3 ColorAt(const Scene& scene, const Material& material, vec2 uv) {
  vec3 color = vec3(material.base_color) + material.emission_nits / 100.f;
  if (const Texture& texture = material.base_color_texture; texture.image >= 0) {
    const Image& image = *scene.images[texture.image];
    const ivec2 at = fract(texture.uv_transform * vec3(uv, 1)) * vec2(image.width, image.height);
    const uint8_t* texel = &image.rgba[size_t{4} * (at.y * image.width + at.x)];
    color *= vec3(texel[0], texel[1], texel[2]) / 255.f;
  }
  return color;
}

std::vector<FlatTriangle> Flatten(const Scene& scene) {
  std::vector<FlatTriangle> triangles;
  for (const Instance& instance : scene.instances) {
    for (const Primitive& p : scene.meshes[instance.mesh]->primitives) {
      const auto uv = [&](size_t i) { return p.uvs[0].empty() ? vec2(0) : p.uvs[0][p.indices[i]]; };
      for (size_t i = 0; i < p.indices.size(); i += 3) {
        FlatTriangle& triangle = triangles.emplace_back();
        for (int k = 0; k < 3; ++k) {
          const int corner = glm::determinant(instance.to_world) < 0 ? 2 - k : k;
          triangle.corners[corner] =
              instance.to_world * glm::dvec4(p.positions[p.indices[i + k]], 1);
          triangle.colors[corner] =
              ColorAt(scene, scene.materials[p.material],
                      0.7f * uv(i + k) + 0.1f * (uv(i) + uv(i + 1) + uv(i + 2)));
        }
      }
    }
  }
  return triangles;
}

void ExpectSameTriangles(const Scene& scene, double tolerance_m) {
  const auto same = [&](const FlatTriangle& a, const FlatTriangle& b) {
    for (int turn = 0; turn < 3; ++turn) {
      int matches = 0;
      for (int k = 0; k < 3; ++k) {
        matches += glm::distance(a.corners[k], b.corners[(k + turn) % 3]) < tolerance_m &&
                   glm::distance(a.colors[k], b.colors[(k + turn) % 3]) < 1e-3f;
      }
      if (matches == 3) return true;
    }
    return false;
  };
  std::vector<FlatTriangle> found = Flatten(scene);
  for (const FlatTriangle& expected : Flatten(FormsScene())) {
    const auto match = std::ranges::find_if(found, [&](auto& t) { return same(expected, t); });
    ASSERT_NE(match, found.end()) << "a triangle is missing";
    found.erase(match);
  }
  EXPECT_TRUE(found.empty());
  ASSERT_EQ(scene.lights.size(), 1);
  EXPECT_LT(glm::distance(scene.lights[0].position_m, dvec3(0.5, 0.9, -0.5)), tolerance_m);
  EXPECT_NEAR(scene.lights[0].direction.y, -1, 1e-5);
}

Scene LoadForm(const Form& form) {
  auto loaded =
      LoadUploadedScene("a.glb", {{"a.glb", std::make_shared<std::string>(form.file.Glb())}});
  EXPECT_TRUE(loaded.ok()) << loaded.status();
  EXPECT_TRUE(!loaded.ok() || loaded->warnings.empty());
  return loaded.ok() ? loaded->scene : Scene();
}

TEST(Forms, FlattenToTheSameTriangles) {
  for (const Form& form : AllForms()) {
    SCOPED_TRACE(form.name);
    ExpectSameTriangles(LoadForm(form), 1e-5);
  }
}

TEST(Forms, GiveTheSameLight) {
  // Above each prop's panel, which shines up even where it is mirrored.
  const std::vector<Spot> spots = {{{0.5, 1, 0.45}, {0, -1, 0}, 0.25f},
                                   {{-0.5, 1, -0.4}, {0, -1, 0}, 0.25f},
                                   {{-0.45, 1, 0.5}, {0, -1, 0}, 0.25f}};
  const auto light = [&](const Scene& scene) {
    LitWorld world(
        scene,
        {.backend = BestBackend(), .cells = 4096, .cell_size_m = 0.25f, .settled_error = 0.02f});
    world.world().SetInterest(1, {.spots = spots});
    EXPECT_TRUE(world.Settle());
    return world.Read(spots);
  };
  const std::vector<vec3> expected = light(FormsScene());
  for (const vec3 lux : expected) EXPECT_GT(lux.g, 40);
  for (const Form& form : AllForms()) {
    const Errors errors = Compare(light(LoadForm(form)), expected);
    EXPECT_LT(errors.p90, 8) << form.name;
    EXPECT_LT(std::abs(errors.bias), 5) << form.name;
  }
}

void ExpectToolKeepsTriangles(const std::filesystem::path& tool, const Arguments& flags) {
  const TemporaryFolder folder;
  Arguments command = {tool, "-i", WriteGlb(FormsScene(), folder / "in.glb"), "-o",
                       folder / "out.glb"};
  command.insert(command.end(), flags.begin(), flags.end());
  const Outcome outcome = RunProgram(command);
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const auto loaded = LoadScene(folder / "out.glb");
  ASSERT_TRUE(loaded.ok()) << loaded.status();
  ExpectSameTriangles(loaded->scene, 2e-3);
}

TEST(Forms, SurviveGltfpack) {
  const auto tool = FindTool("gltfpack");
  if (!tool) GTEST_SKIP() << "gltfpack is not installed";
  ExpectToolKeepsTriangles(*tool, {});
  ExpectToolKeepsTriangles(*tool, {"-cc"});
  ExpectToolKeepsTriangles(*tool, {"-cc", "-mi"});
}

TEST(Forms, MutatedLoadSoundlyOrAreRefused) {
  int loaded = 0;
  constexpr int kFiles = 400;
  for (int seed = 0; seed < kFiles; ++seed) {
    ASSERT_NO_THROW(loaded += CheckSceneBytes(MutateScene("", seed))) << "seed " << seed;
  }
  EXPECT_GT(loaded, kFiles / 10);
  EXPECT_LT(loaded, kFiles * 9 / 10);
}

TEST(Forms, CutAnywhereAreRefused) {
  const std::string glb = GltfFile(FormsScene()).Glb();
  for (size_t size = 0; size < glb.size(); size += 1 + size / 16) {
    EXPECT_FALSE(CheckSceneBytes(glb.substr(0, size))) << size;
  }
}

}  // namespace
}  // namespace remora::test
