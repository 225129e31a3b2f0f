#include "server/scene/enclosures.h"

#include <gmock/gmock.h>

#include "server/scene/open_scene.h"
#include "server/scene/shapes.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class EnclosuresTest : public testing::Test {
 protected:
  EnclosuresTest() { AddObject(scene_, "Table", {Box({-1, 0, -1}, {1, 1, 1}, grey_)}); }

  std::vector<std::string> Hints() const { return WarnOfEnclosures(SceneEditor(scene_)); }

  // In place of the last one.
  std::vector<std::string> HintsWith(std::vector<Primitive> shell, const Transform& place = {}) {
    const Scene without = scene_;
    AddObject(scene_, "Shell", std::move(shell), place);
    std::vector<std::string> hints = Hints();
    scene_ = without;
    return hints;
  }

  Scene scene_;
  int grey_ = AddMaterial(scene_, "Grey", glm::vec3(0.5f));
};

TEST_F(EnclosuresTest, ADomeIsNamedWithTheLightThatItStops) {
  const Primitive sphere = Sphere({0, 0, 0}, 50, grey_, 8);
  EXPECT_THAT(HintsWith({sphere}), IsEmpty()) << "nothing shines outside";
  AddSun(scene_, "Noon", {0, -1, 0}, 1000);
  AddPointLight(scene_, "Lamp", {0, 2, 0}, 10);
  const auto is_dome = ElementsAre(AllOf(HasSubstr("sky dome"), HasSubstr("light \"Noon\""),
                                         HasSubstr("--node \"Shell\""), HasSubstr("--hide")));
  EXPECT_THAT(HintsWith({sphere}), is_dome);
  EXPECT_THAT(
      HintsWith({Inverted(Box(glm::vec3(-1), glm::vec3(1), grey_))}, {.scale = {90, 90, -90}}),
      is_dome);
  AddObject(scene_, "Ground", {Quad({-500, 0, -500}, {0, 0, 1000}, {1000, 0, 0}, grey_)});
  EXPECT_THAT(HintsWith({Lathe({0, 0, 0}, {{40, 0}, {30, 25}, {0, 40}}, grey_)}), is_dome);
  EXPECT_THAT(HintsWith({Lathe({0, 0, 0}, {{40, 0}, {30, 25}, {1, 40}}, grey_)}), IsEmpty());

  AddObject(scene_, "Sky", {sphere});
  scene_.nodes.back().no_shadow = true;
  EXPECT_THAT(Hints(), IsEmpty());
}

TEST_F(EnclosuresTest, AClosedRoomIsADomeOnlyIfItHasNoLight) {
  scene_.sky.radiance_nits = glm::vec3(100);
  const Primitive room = Inverted(Box({-4, 0, -4}, {4, 3, 4}, grey_));
  EXPECT_THAT(HintsWith({room}), ElementsAre(HasSubstr("from the sky")));
  AddPointLight(scene_, "Lamp", {0, 2.9, 0}, 10);
  EXPECT_THAT(HintsWith({room}), IsEmpty());
}

TEST_F(EnclosuresTest, ALampInItsBulbIsNamedUnlessLightGetsOut) {
  const glm::vec3 at(0, 2, 0);
  AddPointLight(scene_, "Lamp", at, 10);
  const auto is_bulb = ElementsAre(
      AllOf(HasSubstr("light \"Lamp\""), HasSubstr("bulb"), HasSubstr("--node \"Shell\"")));
  const Primitive bulb = Sphere(at, 0.05f, grey_);
  EXPECT_THAT(HintsWith({bulb}), is_bulb);
  EXPECT_THAT(
      HintsWith({Sphere({0, 0, 0}, 1, grey_)}, {.translation_m = at, .scale = glm::dvec3(0.1)}),
      is_bulb);
  EXPECT_THAT(HintsWith({bulb, Inverted(Box({-4, 0, -4}, {4, 3, 4}, grey_))}), is_bulb);
  EXPECT_THAT(HintsWith({Lathe(at, {{0.15f, -0.15f}, {0.1f, 0.15f}}, grey_)}), IsEmpty());

  const Primitive can = Lathe(at, {{0.05f, -0.2f}, {0.05f, 0.05f}, {0, 0.05f}}, grey_);
  Light& lamp = scene_.lights.back();
  lamp.type = LightType::kSpot;
  lamp.outer_cone_rad = 0.3f;
  lamp.direction = {0, -1, 0};
  EXPECT_THAT(HintsWith({can}), IsEmpty());
  scene_.materials[grey_].transmission = 1;
  EXPECT_THAT(HintsWith({bulb}), IsEmpty());
  scene_.materials[grey_].metallic = 1;
  EXPECT_THAT(HintsWith({bulb}), is_bulb);
  scene_.lights.back().no_shadow = true;
  EXPECT_THAT(HintsWith({bulb}), IsEmpty());
}

TEST_F(EnclosuresTest, ManyBulbsAreCountedAndNamesakesGetTheirIds) {
  for (int i = 0; i < 9; ++i) {
    AddPointLight(scene_, "Lamp", {i, 2, 0}, 10);
    AddObject(scene_, "Bulb", {Sphere({i, 2, 0}, 0.05f, grey_, 4)});
  }
  const std::vector<std::string> hints = Hints();
  ASSERT_EQ(hints.size(), 6);
  EXPECT_THAT(hints[0], HasSubstr("--node \"Bulb\" --id 2 "));
  EXPECT_THAT(hints[5], HasSubstr("4 more"));
}

TEST(Enclosures, OrdinaryScenesGetNoHint) {
  EXPECT_THAT(OpenScene("").value().warnings, IsEmpty());
  for (const char* name : {"cornell_sphere", "two_rooms", "breakfast_room", "sponza"}) {
    const auto path = ReferenceScene(name);
    if (!path) GTEST_SKIP() << "the reference scenes are not at hand";
    const SceneEditor editor = OpenScene(*path, {.sky_nits = glm::vec3(9)}).value().editor;
    EXPECT_THAT(WarnOfEnclosures(editor), IsEmpty()) << name;
  }
}

}  // namespace
}  // namespace remora::test
