// The geometry of a gizmo: its handles, and where dragging one takes the thing that it holds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/preview/window/viewport.h"
#include "remora/scene_types.h"

namespace remora::preview {

// In the world. A light shines along its -z.
struct Placement {
  dvec3 position_m{0};
  glm::dquat rotation{1, 0, 0, 0};

  bool operator==(const Placement&) const = default;
  [[nodiscard]] dvec3 direction() const { return rotation * dvec3(0, 0, -1); }
  [[nodiscard]] Placement Facing(dvec3 direction) const;
};

// Points that lines join.
using Polyline = std::vector<dvec3>;

// Closed: the last point is the first.
Polyline Circle(dvec3 center_m, dvec3 normal, double radius_m);

enum class Grip : uint8_t {
  kFree,   // Moves across the view.
  kAxis,   // Moves along one of the world's axes,
  kPlane,  // or across it.
  kRing,   // Turns about it.
  kAim,    // Turns a lamp towards the pointer.
  kSun,    // Moves over a ball, on the side that the light comes from.
};

struct Handle {
  Grip grip = Grip::kFree;
  int axis = 0;
  Polyline outline;  // One point for a dot.
};

// `size_m` is the length of an arrow and the radius of a ring. An arrow that points at the camera
// and a plane that is seen on edge are left out, as no drag could steer them.
void AddMoveHandles(const Viewport& view, dvec3 center_m, double size_m, std::vector<Handle>& out);
void AddTurnHandles(dvec3 center_m, double size_m, std::vector<Handle>& out);

// The handle under a pixel, or null. Dots and planes go before lines.
const Handle* HandleAt(std::span<const Handle> handles, const Viewport& view, vec2 pixel,
                       float reach_pixels);

class Drag {
 public:
  Drag(const Handle& handle, const Placement& start, double size_m, const Viewport& view,
       vec2 pixel);

  // Empty where the pointer has left the plane of the drag. `snap` moves and turns in whole steps.
  [[nodiscard]] std::optional<Placement> To(const Viewport& view, vec2 pixel, bool snap) const;

  [[nodiscard]] Grip grip() const { return grip_; }
  [[nodiscard]] bool Holds(const Handle& handle) const {
    return handle.grip == grip_ && handle.axis == axis_;
  }

 private:
  [[nodiscard]] double AngleTo(dvec3 point_m) const;
  [[nodiscard]] dvec3 OnBall(const Viewport& view, vec2 pixel) const;

  Grip grip_;
  int axis_;
  Placement start_;
  double size_m_;
  dvec3 sight_;   // The unit vector from the camera to the thing.
  dvec3 normal_;  // Of the plane that the pointer moves in.
  dvec3 grabbed_m_;
};

// A node's place in the world, with a point of its own space as the position. `parent` is the
// parent's transform.
Placement PlacementOf(const RemoraNodeValues& node, const dmat4& parent, dvec3 pivot);
// The values that put it there. Empty under a parent that is scaled to nothing.
std::optional<RemoraNodeValues> PlacedAt(const Placement& place, RemoraNodeValues node,
                                         const dmat4& parent, dvec3 pivot);

}  // namespace remora::preview
