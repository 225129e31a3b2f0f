// One finished picture in a file, for `remora render` and for screenshots.
#pragma once

#include <filesystem>
#include <variant>

#include "client/preview/image_file.h"
#include "client/preview/renderer.h"

namespace remora::preview {

// What a camera asks of the server.
RemoraView ViewOf(const Camera& camera, float resolution_scale = 1, vec3 velocity_m_s = vec3(0));

// A picture that has left the GPU.
struct Still {
  std::variant<Bitmap, FloatImage> image;
  double missed = 0;  // The share of pixels that missed the cache.
};

// Draws a shot: for a PNG as displayed, with its legend, and for an EXR in physical units.
absl::StatusOr<Still> TakeStill(Renderer& renderer, Shot shot, int samples, float cell_size_m,
                                ImageFormat format);
absl::Status WriteStill(const Still& still, const std::filesystem::path& path);

// Both, in the format that the path names. Returns Still::missed.
absl::StatusOr<double> SaveStill(Renderer& renderer, const Shot& shot, int samples,
                                 float cell_size_m, const std::filesystem::path& path);

}  // namespace remora::preview
