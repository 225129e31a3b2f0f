// How far measured light is from the true light.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "server/world/world.h"

namespace remora::test {

// Points with their true irradiance.
struct Reference {
  std::vector<Spot> spots;
  std::vector<vec3> lux;
};

// Reads a table with the columns x,y,z,nx,ny,nz,r,g,b, in that order.
Reference ReadReference(const std::filesystem::path& path);

// A reference scene under the sky that its reference.csv assumes.
Scene LoadReferenceScene(const std::filesystem::path& path);

// In per cent. A point's error is the sum of its channels' errors, over the sum of its channels
// plus 1% of the mean point's. Bias compares the totals.
struct Errors {
  double median = 0;
  double p90 = 0;
  double p99 = 0;
  double bias = 0;
};
Errors Compare(std::span<const vec3> measured, std::span<const vec3> truth);

}  // namespace remora::test
