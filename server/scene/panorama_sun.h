// The sun of a panorama, taken out of it to be a directional light.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

// The id of that light. It is above any of a file, and below those that edits get.
inline constexpr uint32_t kPanoramaSunId = 1u << 29;

// A panorama whose sun's disc is filled from its surroundings, with the light that this took.
struct SunlessPanorama : Panorama {
  std::shared_ptr<const Panorama> whole;
  glm::dvec3 towards_sun{0};  // Before the sky is turned.
  glm::vec3 sun_lux{0};       // On a surface that faces it, before the sky's factor.
  float sun_diameter_rad = 0;
};

// An error says that the panorama has no sun, and why. It reads and copies every texel.
absl::StatusOr<std::shared_ptr<const SunlessPanorama>> ExtractSun(
    std::shared_ptr<const Panorama> whole);

// While a sky has `extract_sun`, its panorama is one that ExtractSun() made. Null if it has not, or
// its panorama is off.
inline std::shared_ptr<const SunlessPanorama> SunlessOf(const Sky& sky) {
  return sky.extract_sun ? std::static_pointer_cast<const SunlessPanorama>(sky.panorama) : nullptr;
}

// The sky's panorama as its file has it, or null.
inline std::shared_ptr<const Panorama> WholePanoramaOf(const Sky& sky) {
  const auto sunless = SunlessOf(sky);
  return sunless != nullptr ? sunless->whole : sky.panorama;
}

// The light that a sky's extracted sun is, if it has one.
std::optional<Light> PanoramaSunOf(const Sky& sky);

// What becomes of that light, which edits may have changed, when the sky changes: it keeps each
// value in which the two skies' suns agree. `light` is null if `before` has no sun.
std::optional<Light> FollowSky(const Light* light, const Sky& before, const Sky& after);

}  // namespace remora
