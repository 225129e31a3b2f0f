// The surface points that a camera's pixels show, with the scene's smooth normals.
#pragma once

#include <span>
#include <vector>

#include "server/world/world.h"
#include "tests/bench/shaded_point.h"

namespace remora::test {

inline constexpr ivec2 kViewSize{1920, 1080};

// The 2,000 pixels by which a picture is judged. They are the same for every camera and every run.
std::vector<ivec2> SeededPixels();

// Every `step`-th pixel across and down.
std::vector<ivec2> PixelGrid(int step);

// Pixels that show the sky are left out of both lists.
struct ViewPoints {
  std::vector<ivec2> pixels;
  std::vector<ShadedPoint> points;
};

// A shading normal is the interpolated vertex normal, turned to the side of the triangle that is
// seen, as the preview has it. Normal maps are not applied. A mesh without normals is flat.
ViewPoints PointsInView(const Scene& scene, const Camera& camera, std::span<const ivec2> pixels);

inline Viewer ViewerAt(const Camera& camera) { return {camera.position_m, camera.forward}; }

}  // namespace remora::test
