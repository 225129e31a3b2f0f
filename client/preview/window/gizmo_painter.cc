#include "client/preview/window/gizmo_painter.h"

#include <algorithm>
#include <cmath>

#include <glm/gtc/color_space.hpp>

#include "client/conversions.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

constexpr std::array kAxisColors = {IM_COL32(240, 85, 90, 255), IM_COL32(135, 205, 60, 255),
                                    IM_COL32(75, 145, 250, 255)};
constexpr ImU32 kShapeColor = IM_COL32(255, 205, 100, 235);
constexpr ImU32 kFaintColor = IM_COL32(255, 225, 160, 130);
// Under every line, so that it shows on a bright picture too.
constexpr ImU32 kEdgeColor = IM_COL32(0, 0, 0, 70);
constexpr float kThinEm = 0.09f;
constexpr float kThickEm = 0.17f;

Polyline Rectangle(const RemoraLightValues& light, const Placement& place) {
  const auto corner = [&](double x, double y) {
    return place.position_m +
           place.rotation * dvec3(x * light.width_m, y * light.height_m, 0) / 2.0;
  };
  return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1), corner(-1, -1)};
}

}  // namespace

GizmoPainter::GizmoPainter(const Viewport& view) : view_(view), canvas_(PictureCanvas()) {}

void GizmoPainter::Lines(const Polyline& points, ImU32 color, float width_em) const {
  for (const bool edge : {true, false}) {
    for (size_t i = 1; i < points.size(); ++i) {
      const auto line = view_.Project(points[i - 1], points[i]);
      if (!line) continue;
      canvas_.AddLine(ToImGui((*line)[0]), ToImGui((*line)[1]), edge ? kEdgeColor : color,
                      (width_em + (edge ? kThickEm : 0)) * Em());
    }
  }
}

void GizmoPainter::Mark(const RemoraSceneLight& light, vec2 pixel, bool named) const {
  const vec3 color = ToGlm(light.values.color);
  const vec3 shown = convertLinearToSRGB(color / std::max({color.r, color.g, color.b, 1e-6f}));
  const ImU32 tint = ImColor(shown.r, shown.g, shown.b);
  canvas_.AddCircleFilled(ToImGui(pixel), 0.55f * Em(), kCardColor);
  if (Shines(light)) {
    canvas_.AddCircleFilled(ToImGui(pixel), 0.32f * Em(), tint);
  } else {
    canvas_.AddCircle(ToImGui(pixel), 0.3f * Em(), tint, 0, kThinEm * Em());
  }
  if (!named) return;
  canvas_.AddCircle(ToImGui(pixel), 0.6f * Em(), IM_COL32_WHITE, 0, kThinEm * Em());
  PaintLabel(canvas_, NameOf(light), pixel + vec2(-0.7f, 0.7f) * Em(), {1, 0});
}

void GizmoPainter::Hint(const RemoraLightValues& light, const Placement& place,
                        double size_m) const {
  if (light.kind == kRemoraPointLight) return;
  const dvec3 from_m = place.position_m - place.direction() * (IsSun(light) ? size_m : 0);
  Lines({from_m, from_m + place.direction() * size_m / 2.0}, kFaintColor, kThinEm);
  if (light.kind == kRemoraRectangleLight) Lines(Rectangle(light, place), kFaintColor, kThinEm);
}

void GizmoPainter::Cone(const Placement& place, double angle_rad, double length_m,
                        ImU32 color) const {
  Lines(Circle(place.position_m + place.direction() * length_m * std::cos(angle_rad),
               place.direction(), length_m * std::sin(angle_rad)),
        color, kThinEm);
}

void GizmoPainter::Shape(const RemoraLightValues& light, const Placement& place, double size_m,
                         double beam_m) const {
  const dvec3 center_m = place.position_m;
  const dvec3 sight = Direction(center_m - view_.eye_m());
  if (sight == dvec3(0)) return;
  if (IsSun(light)) {
    // The ball, its horizon, and the sun's height over that.
    const dvec3 sun_m = center_m - place.direction() * size_m;
    Lines(Circle(center_m, sight, size_m), kFaintColor, kThinEm);
    Lines(Circle(center_m, {0, 1, 0}, size_m), kFaintColor, kThinEm);
    Lines({center_m, {sun_m.x, center_m.y, sun_m.z}, sun_m}, kFaintColor, kThinEm);
    return Lines({center_m, sun_m}, kShapeColor, kThickEm);
  }
  if (light.kind == kRemoraRectangleLight) {
    Lines(Rectangle(light, place), kShapeColor, kThickEm);
  } else if (light.radius_m > 0) {
    Lines(Circle(center_m, sight, light.radius_m), kShapeColor, kThinEm);
  }
  if (light.kind == kRemoraPointLight || beam_m <= 0) return;
  Lines({center_m, center_m + place.direction() * beam_m}, kFaintColor, kThinEm);
  if (light.kind != kRemoraSpotLight) return;
  Cone(place, light.inner_cone_rad, beam_m, kFaintColor);
  Cone(place, light.outer_cone_rad, beam_m, kShapeColor);
  const double angle = light.outer_cone_rad;
  for (const glm::dvec2 side : {glm::dvec2(1, 0), {0, 1}, {-1, 0}, {0, -1}}) {
    const dvec3 edge = place.rotation * dvec3(side * std::sin(angle), -std::cos(angle));
    Lines({center_m, center_m + edge * beam_m}, kShapeColor, kThinEm);
  }
}

void GizmoPainter::Box(const std::array<dvec3, 2>& corners, const dmat4& to_world) const {
  const auto corner = [&](int bits) {
    return dvec3(to_world *
                 dvec4(corners[bits & 1].x, corners[bits >> 1 & 1].y, corners[bits >> 2].z, 1));
  };
  for (int from = 0; from < 8; ++from) {
    for (const int bit : {1, 2, 4}) {
      if ((from & bit) == 0) Lines({corner(from), corner(from | bit)}, kShapeColor, kThinEm);
    }
  }
}

void GizmoPainter::Draw(const Handle& handle, bool hot) const {
  const Polyline& points = handle.outline;
  const ImU32 color = hot                  ? IM_COL32_WHITE
                      : points.size() == 1 ? kShapeColor
                                           : kAxisColors[handle.axis];
  Lines(points, color, handle.grip == Grip::kPlane ? kThinEm : kThickEm);
  std::vector<ImVec2> pixels;
  for (const dvec3& point_m : points) {
    const std::optional<vec2> pixel = view_.Project(point_m);
    if (!pixel) return;
    pixels.push_back(ToImGui(*pixel));
  }
  if (points.size() == 1) {
    canvas_.AddCircleFilled(pixels[0], 0.5f * Em(), kCardColor);
    canvas_.AddCircle(pixels[0], 0.5f * Em(), color, 0, kThickEm * Em());
    canvas_.AddCircleFilled(pixels[0], 0.15f * Em(), color);
  } else if (handle.grip == Grip::kPlane) {
    canvas_.AddConvexPolyFilled(pixels.data(), 4,
                                (color & ~IM_COL32_A_MASK) | IM_COL32(0, 0, 0, 110));
  } else if (handle.grip == Grip::kAxis) {
    const vec2 end = FromImGui(pixels[1]);
    const vec2 along = normalize(end - FromImGui(pixels[0])) * 0.4f * Em();
    const vec2 across = vec2(-along.y, along.x) * 0.85f;
    canvas_.AddTriangleFilled(ToImGui(end + along), ToImGui(end - along + across),
                              ToImGui(end - along - across), color);
  }
}

}  // namespace remora::preview
