// The true light at shaded points.
//
// Where a shading normal differs from the triangle's, the truth is the irradiance on a tiny plate
// that faces along the shading normal, just clear of the surface. The part of the plate's
// hemisphere that dips below the triangle sees the triangle itself, lit as it is. So under even
// light every normal has the same truth, and where the two normals agree it is the surface's own
// irradiance.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tests/bench/shaded_point.h"
#include "tests/support/accuracy.h"

namespace remora::test {

struct Truth {
  std::vector<ShadedPoint> points;
  std::vector<vec3> lux;
};

// Paths a pixel for a camera's picture. They leave a median noise of about 0.15% in the reference
// scenes, which adds to every error. Halving it takes four times as long, and they take seconds on
// a GPU as it is.
inline constexpr uint32_t kViewPaths = 1 << 19;

// Traces `paths` paths a point, or $REMORA_TRUTH_PATHS if that is fewer. A result is kept for the
// rest of the run, and in the folder $REMORA_TRUTH if that is set.
Truth TracePoints(const Scene& scene, std::vector<ShadedPoint> points, uint32_t paths);

// The same for the seeded pixels of a camera's picture, less those that show the sky.
Truth TraceView(const Scene& scene, const Camera& camera, uint32_t paths = kViewPaths);

// A table such as reference.csv. Its one normal a point serves as both.
Truth ReadTruth(const std::filesystem::path& path);

}  // namespace remora::test
