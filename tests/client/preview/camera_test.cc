#include "client/preview/camera.h"

#include <gtest/gtest.h>

namespace remora::preview {
namespace {

glm::dvec2 OnScreen(const Camera& camera, dvec3 point_m) {
  const dvec4 clip = WorldToClip(camera, {100, 100}) * dvec4(point_m, 1);
  return clip / clip.w;
}

TEST(Camera, ShowsRightAsRightAndUpAsUp) {
  const glm::dvec2 place = OnScreen({.vertical_fov_rad = glm::radians(90.0)}, {1, 0.5, -2});
  EXPECT_NEAR(place.x, 0.5, 1e-12);
  EXPECT_NEAR(place.y, -0.25, 1e-12);
}

TEST(Camera, OrbitKeepsThePivotInPlaceAndAtItsDistance) {
  Camera camera{.position_m = {1e6, 2, 3}};
  const dvec3 pivot_m(1e6 + 1, 1, -4);
  const Camera before = camera;
  Orbit(camera, pivot_m, {0.7, 0.3});
  EXPECT_GT(distance(camera.position_m, before.position_m), 1);
  EXPECT_LT(distance(OnScreen(camera, pivot_m), OnScreen(before, pivot_m)), 1e-8);
  EXPECT_NEAR(distance(camera.position_m, pivot_m), distance(before.position_m, pivot_m), 1e-8);
}

TEST(Camera, PanKeepsTheGrabbedPointUnderThePointer) {
  Camera camera;
  Pan(camera, 5, {0.1, -0.2});
  EXPECT_LT(distance(OnScreen(camera, {0, 0, -5}), {0.2, -0.4}), 1e-12);
}

TEST(Camera, TurnsFromLookingStraightDownWithoutSpinning) {
  Camera camera{.forward = {0, -1, 0}, .up = {1, 0, 0}};
  const dvec3 right = MakeBasis(camera.forward, camera.up).right;
  Look(camera, {0, -0.1});
  EXPECT_LT(distance(MakeBasis(camera.forward, camera.up).right, right), 1e-9);
  Look(camera, {0, -100});
  EXPECT_LT(camera.forward.y, 1);
}

TEST(Camera, OverviewSeesEveryCorner) {
  const dvec3 low_m(-30, 0, 100);
  const dvec3 high_m(10, 4, 103);
  for (int corner = 0; corner < 8; ++corner) {
    const dvec3 point_m = mix(low_m, high_m, dvec3(ivec3(corner, corner >> 1, corner >> 2) & 1));
    EXPECT_LT(length(OnScreen(Overview(low_m, high_m), point_m)), 1);
  }
}

}  // namespace
}  // namespace remora::preview
