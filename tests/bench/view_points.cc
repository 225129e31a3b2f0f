#include "tests/bench/view_points.h"

#include "kernels/core/sampling.h"
#include "tests/bench/smooth_normals.h"

namespace remora::test {
namespace {

constexpr int kSeededPixels = 2000;

std::vector<SubmittedRay> RaysThrough(const Camera& camera, std::span<const ivec2> pixels) {
  const float half_height = std::tan(camera.vertical_fov_rad / 2);
  const vec3 right = normalize(cross(camera.forward, camera.up));
  const vec3 up = cross(right, camera.forward);
  std::vector<SubmittedRay> rays;
  for (const ivec2 pixel : pixels) {
    const vec2 at = (2.0f * (vec2(pixel) + 0.5f) - vec2(kViewSize)) * (half_height / kViewSize.y);
    rays.push_back({camera.position_m, normalize(camera.forward + at.x * right - at.y * up)});
  }
  return rays;
}

}  // namespace

std::vector<ivec2> SeededPixels() {
  Random random(1);
  std::vector<ivec2> pixels(kSeededPixels);
  for (ivec2& pixel : pixels) pixel = random.Next2() * vec2(kViewSize);
  return pixels;
}

std::vector<ivec2> PixelGrid(int step) {
  std::vector<ivec2> pixels;
  for (int y = 0; y < kViewSize.y; y += step) {
    for (int x = 0; x < kViewSize.x; x += step) pixels.emplace_back(x, y);
  }
  return pixels;
}

// The world finds the surfaces, as it knows the holes in cut-outs. It does so on the CPU, so that
// the points are the same with either back end.
ViewPoints PointsInView(const Scene& scene, const Camera& camera, std::span<const ivec2> pixels) {
  WorldOptions options;
  options.cells = 1024;
  const std::vector<std::optional<Spot>> landings =
      World::Create(scene, options).value()->Cast(RaysThrough(camera, pixels)).value();
  const SmoothNormals normals(scene, camera.position_m);
  ViewPoints view;
  for (size_t i = 0; i < pixels.size(); ++i) {
    if (!landings[i]) continue;
    const Spot& spot = *landings[i];
    view.pixels.push_back(pixels[i]);
    view.points.push_back({spot.position_m, spot.normal, normals.At(spot.position_m, spot.normal)});
  }
  return view;
}

}  // namespace remora::test
