// One finished picture in a file, for `remora render` and for screenshots.
#pragma once

#include <filesystem>

#include "client/preview/renderer.h"

namespace remora::preview {

// What a camera asks of the server.
RemoraView ViewOf(const Camera& camera, float resolution_scale = 1, vec3 velocity_m_s = vec3(0));

// Draws a shot and writes it: a PNG as displayed, with its legend, or an EXR in physical units.
// Returns the share of pixels that missed the cache.
absl::StatusOr<double> SaveStill(Renderer& renderer, Shot shot, int samples, float cell_size_m,
                                 const std::filesystem::path& path);

}  // namespace remora::preview
