#include "client/preview/window/handles.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/conversions.h"

namespace remora::preview {
namespace {

// More cost time, and fewer show corners.
constexpr int kCircleSides = 48;
// An arrow is left out when its cosine to the line of sight is larger, and a plane or a ring counts
// as seen on edge when its normal's is smaller. Wider limits make drags jumpy, and narrower ones
// take handles away.
constexpr double kMaxArrowCosine = 0.94;
constexpr double kMinPlaneCosine = 0.25;
// Where the squares lie and the arrows begin, in the gizmo's size. Nearer to the middle they crowd
// its dot, and further out they are short.
constexpr double kHandleStart = 0.25;
constexpr double kSquareEnd = 0.5;
// The steps of a snapping drag. Larger ones are too coarse to place by, and smaller go unnoticed.
constexpr double kSnapM = 0.1;
constexpr double kSnapRad = std::numbers::pi / 12;

dvec3 Axis(int axis) { return glm::dmat3(1)[axis % 3]; }

float DistanceToLine(vec2 pixel, const std::array<vec2, 2>& line) {
  const vec2 way = line[1] - line[0];
  const float along = dot(pixel - line[0], way) / std::max(dot(way, way), 1e-6f);
  return distance(pixel, line[0] + way * std::clamp(along, 0.0f, 1.0f));
}

bool Covers(const Handle& handle, const Viewport& view, vec2 pixel, float reach_pixels) {
  const Polyline& points = handle.outline;
  if (points.size() == 1) {
    const std::optional<vec2> dot = view.Project(points[0]);
    return dot && distance(*dot, pixel) < reach_pixels;
  }
  if (handle.grip != Grip::kPlane) return false;
  const std::optional<dvec3> hit_m = view.OnPlane(pixel, points[0], Axis(handle.axis));
  if (!hit_m) return false;
  const dvec3 off_m = *hit_m - clamp(*hit_m, min(points[0], points[2]), max(points[0], points[2]));
  return length(off_m) < view.PixelAt(*hit_m);
}

// A mirror turns things the other way round, as its negative does, which is a rotation.
glm::dquat TurnOf(const dmat4& to_world) {
  const glm::dmat3 axes = glm::dmat3(to_world) * (determinant(to_world) < 0 ? -1.0 : 1.0);
  const dvec3 forward = Direction(-axes[2]);
  if (forward == dvec3(0)) return {1, 0, 0, 0};
  return RotationOf(MakeBasis(normalize(forward), Direction(axes[1])));
}

}  // namespace

Placement Placement::Facing(dvec3 direction) const {
  return {position_m, RotationOf(MakeBasis(normalize(direction), rotation * dvec3(0, 1, 0)))};
}

Polyline Circle(dvec3 center_m, dvec3 normal, double radius_m) {
  const Basis basis = MakeBasis(normal);
  Polyline points;
  for (int i = 0; i <= kCircleSides; ++i) {
    const double angle = 2 * std::numbers::pi * i / kCircleSides;
    points.push_back(center_m +
                     (basis.right * std::cos(angle) + basis.down * std::sin(angle)) * radius_m);
  }
  return points;
}

void AddMoveHandles(const Viewport& view, dvec3 center_m, double size_m, std::vector<Handle>& out) {
  const dvec3 sight = normalize(center_m - view.eye_m());
  out.push_back({Grip::kFree, 0, {center_m}});
  for (int axis = 0; axis < 3; ++axis) {
    const dvec3 arrow_m = Axis(axis) * size_m;
    if (std::abs(sight[axis]) < kMaxArrowCosine) {
      out.push_back({Grip::kAxis, axis, {center_m + arrow_m * kHandleStart, center_m + arrow_m}});
    }
    if (std::abs(sight[axis]) < kMinPlaneCosine) continue;
    const auto corner = [&](double u, double v) {
      return center_m + (Axis(axis + 1) * u + Axis(axis + 2) * v) * size_m;
    };
    const double low = kHandleStart;
    const double high = kSquareEnd;
    out.push_back({Grip::kPlane,
                   axis,
                   {corner(low, low), corner(high, low), corner(high, high), corner(low, high),
                    corner(low, low)}});
  }
}

void AddTurnHandles(dvec3 center_m, double size_m, std::vector<Handle>& out) {
  for (int axis = 0; axis < 3; ++axis) {
    out.push_back({Grip::kRing, axis, Circle(center_m, Axis(axis), size_m)});
  }
}

const Handle* HandleAt(std::span<const Handle> handles, const Viewport& view, vec2 pixel,
                       float reach_pixels) {
  const Handle* nearest = nullptr;
  float least = reach_pixels;
  for (const Handle& handle : handles) {
    if (Covers(handle, view, pixel, reach_pixels)) return &handle;
    for (size_t i = 1; i < handle.outline.size(); ++i) {
      const auto line = view.Project(handle.outline[i - 1], handle.outline[i]);
      if (const float gap = line ? DistanceToLine(pixel, *line) : least; gap < least) {
        least = gap;
        nearest = &handle;
      }
    }
  }
  return nearest;
}

Drag::Drag(const Handle& handle, const Placement& start, double size_m, const Viewport& view,
           vec2 pixel)
    : grip_(handle.grip),
      axis_(handle.axis),
      start_(start),
      size_m_(size_m),
      sight_(normalize(start.position_m - view.eye_m())),
      normal_(view.forward()) {
  if (grip_ == Grip::kAxis) normal_ = normalize(sight_ - Axis(axis_) * sight_[axis_]);
  if (grip_ == Grip::kPlane ||
      (grip_ == Grip::kRing && std::abs(sight_[axis_]) > kMinPlaneCosine)) {
    normal_ = Axis(axis_);
  }
  const dvec3 held_m = grip_ == Grip::kAim ? handle.outline[0] : start.position_m;
  grabbed_m_ = view.OnPlane(pixel, held_m, normal_).value_or(held_m);
}

// A ring that is seen on edge rolls with the pointer.
double Drag::AngleTo(dvec3 point_m) const {
  const dvec3 axis = Axis(axis_);
  if (std::abs(sight_[axis_]) <= kMinPlaneCosine) {
    return dot(point_m - grabbed_m_, cross(sight_, axis)) / size_m_;
  }
  const dvec3 from_m = grabbed_m_ - start_.position_m;
  const dvec3 to_m = point_m - start_.position_m;
  return std::atan2(dot(cross(from_m, to_m), axis), dot(from_m, to_m));
}

// Past the rim, the point comes back over the ball's other half.
dvec3 Drag::OnBall(const Viewport& view, vec2 pixel) const {
  const dvec3 ray = view.RayAt(pixel);
  const dvec3 center = (start_.position_m - view.eye_m()) / size_m_;
  dvec3 across = ray * dot(center, ray) - center;
  double side = dot(start_.direction(), sight_) > 0 ? -1 : 1;
  if (const double radius = length(across); radius > 1) {
    across *= std::max(2 - radius, 0.0) / radius;
    side = -side;
  }
  return across + ray * side * std::sqrt(std::max(1 - dot(across, across), 0.0));
}

std::optional<Placement> Drag::To(const Viewport& view, vec2 pixel, bool snap) const {
  if (grip_ == Grip::kSun) return start_.Facing(-OnBall(view, pixel));
  const std::optional<dvec3> point_m = view.OnPlane(pixel, grabbed_m_, normal_);
  if (!point_m || *point_m == start_.position_m) return std::nullopt;
  if (grip_ == Grip::kAim) return start_.Facing(*point_m - start_.position_m);
  if (grip_ == Grip::kRing) {
    double angle = AngleTo(*point_m);
    if (snap) angle = std::round(angle / kSnapRad) * kSnapRad;
    return Placement{start_.position_m, angleAxis(angle, Axis(axis_)) * start_.rotation};
  }
  dvec3 step_m = *point_m - grabbed_m_;
  if (grip_ == Grip::kAxis) step_m *= Axis(axis_);
  if (grip_ == Grip::kPlane) step_m[axis_] = 0;
  if (snap) step_m = round(step_m / kSnapM) * kSnapM;
  return Placement{start_.position_m + step_m, start_.rotation};
}

Placement PlacementOf(const RemoraNodeValues& node, const dmat4& parent, dvec3 pivot) {
  const glm::dquat turn(node.rotation.w, node.rotation.x, node.rotation.y, node.rotation.z);
  const dvec3 in_parent = ToGlm(node.translation_m) + turn * (pivot * ToGlm(node.scale));
  return {parent * dvec4(in_parent, 1), TurnOf(parent) * turn};
}

std::optional<RemoraNodeValues> PlacedAt(const Placement& place, RemoraNodeValues node,
                                         const dmat4& parent, dvec3 pivot) {
  if (determinant(parent) == 0) return std::nullopt;
  const glm::dquat turn = normalize(conjugate(TurnOf(parent)) * place.rotation);
  const dvec3 in_parent = inverse(parent) * dvec4(place.position_m, 1);
  node.rotation = {turn.x, turn.y, turn.z, turn.w};
  node.translation_m = ToPublic(in_parent - turn * (pivot * ToGlm(node.scale)));
  return node;
}

}  // namespace remora::preview
