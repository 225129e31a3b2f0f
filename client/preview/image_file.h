// Pictures on disk: PNG as displayed, and EXR in physical units.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "client/preview/appearance.h"
#include "client/preview/render_scene.h"

namespace remora::preview {

enum class ImageFormat : uint8_t { kPng, kExr };

// By the extension, in any case. Also fails if the folder is not there, so ask before long work.
absl::StatusOr<ImageFormat> FormatFor(const std::filesystem::path& path);

// Both leave out alpha.
absl::Status WritePng(const std::filesystem::path& path, const Bitmap& bitmap);
absl::Status WriteExr(const std::filesystem::path& path, const FloatImage& image);

// Paints a legend along the bottom edge, in proportion to the picture.
void PaintLegend(const Legend& legend, Bitmap& bitmap);

}  // namespace remora::preview
