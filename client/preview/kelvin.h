// The colour of a light, from its temperature.
#pragma once

#include <algorithm>

#include <glm/glm.hpp>

namespace remora {

// The range over which KelvinToRgb follows a black body. It clamps to these.
inline constexpr float kLowestKelvin = 1000;
inline constexpr float kHighestKelvin = 15000;

// A black body's colour in linear Rec. 709, with a luminance of 1. Below about 1,900 K that lies
// outside the gamut, and blue is cut off at 0.
inline glm::vec3 KelvinToRgb(float kelvin) {
  const double t = std::clamp(kelvin, kLowestKelvin, kHighestKelvin);
  // Krystek's fit (1985) of the Planckian locus in CIE 1960 (u, v).
  const double u = (0.860117757 + (1.54118254e-4 + 1.28641212e-7 * t) * t) /
                   (1 + (8.42420235e-4 + 7.08145163e-7 * t) * t);
  const double v = (0.317398726 + (4.22806245e-5 + 4.20481691e-8 * t) * t) /
                   (1 + (-2.89741816e-5 + 1.61456053e-7 * t) * t);
  const glm::dvec3 xyz(3 * u, 2 * v, 4 - u - 10 * v);  // Up to a factor.
  const glm::dvec3 rgb = glm::max(glm::dvec3(glm::dot(xyz, {3.2409699, -1.5373832, -0.4986108}),
                                             glm::dot(xyz, {-0.9692436, 1.8759675, 0.0415551}),
                                             glm::dot(xyz, {0.0556301, -0.2039770, 1.0569715})),
                                  0.0);
  return rgb / glm::dot(rgb, {0.2126, 0.7152, 0.0722});
}

}  // namespace remora
