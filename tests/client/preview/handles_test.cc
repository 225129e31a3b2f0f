// The gizmos' geometry, with no window.
#include "client/preview/window/handles.h"

#include <gtest/gtest.h>

#include <numbers>

#include <glm/gtc/matrix_transform.hpp>

#include "client/conversions.h"

namespace remora::preview {
namespace {

// Far from the origin, where floats would be too coarse.
const dvec3 kCenter(1e6, 2, -3);
const Viewport kView({"", kCenter + dvec3(3, 2, 4), normalize(dvec3(-3, -2, -4))}, {800, 600});

vec2 PixelOf(dvec3 offset_m) { return kView.Project(kCenter + offset_m).value(); }

// Presses where the picture shows one offset from the centre, and lets go at another.
Placement Dragged(std::span<const Handle> handles, dvec3 from_m, dvec3 to_m, bool snap = false) {
  const Handle* handle = HandleAt(handles, kView, PixelOf(from_m), 5);
  EXPECT_NE(handle, nullptr);
  if (handle == nullptr) return {};
  return Drag(*handle, {kCenter}, 1, kView, PixelOf(from_m)).To(kView, PixelOf(to_m), snap).value();
}

TEST(HandlesTest, WhatWasGrabbedStaysUnderThePointer) {
  std::vector<Handle> handles;
  AddMoveHandles(kView, kCenter, 1, handles);
  const auto step = [&](dvec3 from_m, dvec3 to_m, bool snap = false) {
    return Dragged(handles, from_m, to_m, snap).position_m - kCenter;
  };
  EXPECT_LT(distance(step({0.8, 0, 0}, {1.53, 0, 0}), dvec3(0.73, 0, 0)), 1e-5);
  EXPECT_LT(distance(step({0.8, 0, 0}, {1.53, 0, 0}, true), dvec3(0.7, 0, 0)), 1e-9);
  EXPECT_LT(distance(step({0.4, 0, 0.4}, {-1, 0, 1}), dvec3(-1.4, 0, 0.6)), 1e-5);
  const dvec3 astray = step({0, 0.8, 0}, {1, 1.5, 0});
  EXPECT_EQ(astray * dvec3(1, 0, 1), dvec3(0));
  EXPECT_NEAR(dot(step({0, 0, 0}, {1, 1, 0}), kView.forward()), 0, 1e-9);
  EXPECT_EQ(HandleAt(handles, kView, PixelOf({-0.5, 0.5, 0}), 5), nullptr);
}

TEST(HandlesTest, AnArrowThatPointsAtTheCameraIsLeftOut) {
  std::vector<Handle> handles;
  AddMoveHandles(Viewport({}, {800, 600}), {0, 0, -2}, 1, handles);
  EXPECT_EQ(handles.size(), 4);  // The dot, two arrows and the square between them.
}

TEST(HandlesTest, ARingTurnsWithThePointerEvenWhenSeenOnEdge) {
  std::vector<Handle> rings;
  AddTurnHandles(kCenter, 1, rings);
  const Placement turned = Dragged(rings, {0.6, 0, 0.8}, {0.8, 0, -0.6});
  EXPECT_LT(distance(turned.direction(), dvec3(-1, 0, 0)), 1e-5);

  const Viewport level({"", kCenter + dvec3(0, 0, 5)}, {800, 600});
  const Drag drag(rings[1], {kCenter}, 1, level, {400, 300});
  EXPECT_GT((drag.To(level, {450, 300}, false)->rotation * dvec3(0, 0, 1)).x, 0.3);
}

TEST(HandlesTest, TheSunFollowsThePointerAndPassesOverTheRim) {
  const Placement start = Placement{kCenter}.Facing({0, 0, -1});
  const Drag drag({Grip::kSun}, start, 1, kView, PixelOf({0, 0, 1}));
  const dvec3 sun(0.6, 0.8, 0);
  EXPECT_LT(distance(drag.To(kView, PixelOf(sun), false)->direction(), -sun), 1e-5);
  EXPECT_LT(dot(drag.To(kView, PixelOf({0, 1.6, 0}), false)->direction(), kView.forward()), 0);
}

TEST(HandlesTest, ANodeTurnsAboutItsPivotUnderAnyParent) {
  for (const dvec3 factors : {dvec3(2), dvec3(-2, 2, 2)}) {
    const dmat4 parent =
        scale(rotate(translate(dmat4(1), kCenter), 1.0, dvec3(0.6, 0, 0.8)), factors);
    const RemoraNodeValues node{{1, 2, 3}, {0.6, 0, 0, 0.8}, {1, 2, 3}};
    const auto to_world = [&](const RemoraNodeValues& values, dvec3 point) {
      return PlacementOf(values, parent, point).position_m;
    };
    const dvec3 pivot(4, 5, 6);
    const Placement start = PlacementOf(node, parent, pivot);
    const glm::dquat turn = angleAxis(std::numbers::pi / 2, dvec3(0, 1, 0));
    const auto turned = PlacedAt({start.position_m, turn * start.rotation}, node, parent, pivot);
    const dvec3 corner(1, 0, 0);
    EXPECT_LT(distance(to_world(turned.value(), corner),
                       start.position_m + turn * (to_world(node, corner) - start.position_m)),
              1e-4);
  }
  EXPECT_FALSE(PlacedAt({}, {}, scale(dmat4(1), dvec3(0)), {}));
}

}  // namespace
}  // namespace remora::preview
