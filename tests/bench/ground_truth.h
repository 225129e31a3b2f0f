// The true light in a camera's picture.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/path_tracer.h"

namespace remora::test {

inline constexpr ivec2 kViewSize{1920, 1080};

// 2,000 seeded pixels of a camera's 1080p picture, less those that see the sky. Each spot has the
// footprint of a viewer at the camera. Compare(measured, truth.lux).median is the view error.
struct ViewTruth : Reference {
  std::vector<ivec2> pixels;
};

// The same for any pixels, with no light yet.
ViewTruth SpotsAt(const Scene& scene, const Camera& camera, std::span<const ivec2> pixels);

// 2^20 paths a pixel take seconds on a GPU, so results are kept in the folder $REMORA_TRUTH, if
// that is set, under `name`. The name must say which scene, which edits and which camera.
ViewTruth TraceView(const Scene& scene, const Camera& camera, std::string_view name,
                    uint32_t paths = 1 << 20);

// A reference scene under the sky that its reference.csv assumes.
Scene LoadReferenceScene(const std::filesystem::path& path);

inline Viewer ViewerAt(const Camera& camera) { return {camera.position_m, camera.forward}; }

}  // namespace remora::test
