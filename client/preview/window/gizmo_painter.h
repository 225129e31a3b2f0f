// How the gizmos look.
#pragma once

#include "client/preview/window/gui.h"
#include "client/preview/window/handles.h"

namespace remora::preview {

class GizmoPainter {
 public:
  // Paints over the picture, in this frame of the GUI. `view` must outlive it.
  explicit GizmoPainter(const Viewport& view);

  // A light's dot, in its colour and hollow if it is dark. A `named` one has a ring and its name.
  void Mark(const RemoraSceneLight& light, vec2 pixel, bool named) const;
  // Of a light that is not selected: the way it shines, and a rectangle's edge.
  void Hint(const RemoraLightValues& light, const Placement& place, double size_m) const;
  // Of the selected one: its cones out to `beam_m`, its radius, its rectangle, or the sun's ball.
  void Shape(const RemoraLightValues& light, const Placement& place, double size_m,
             double beam_m) const;
  void Box(const std::array<dvec3, 2>& corners, const dmat4& to_world) const;
  void Draw(const Handle& handle, bool hot) const;

 private:
  void Lines(const Polyline& points, ImU32 color, float width_em) const;
  void Cone(const Placement& place, double angle_rad, double length_m, ImU32 color) const;

  const Viewport& view_;
  ImDrawList& canvas_;
};

}  // namespace remora::preview
