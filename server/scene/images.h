// Image files, decoded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

// The width and height that a PNG, JPEG or WebP file states, without decoding it.
absl::StatusOr<glm::ivec2> ImageSize(std::string_view file);

absl::StatusOr<Image> DecodeImage(std::string_view file);

std::string EncodePng(const Image& image);

// Reads a Radiance HDR or OpenEXR file of `max_height` rows, and twice as many columns, at most.
// Texels that are negative or NaN become black, and infinite ones the brightest of the rest.
absl::StatusOr<Panorama> DecodePanorama(std::string_view file, uint64_t max_height);

}  // namespace remora
