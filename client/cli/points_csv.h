// Reads the points that `remora probe` measures, from CSV as people and spreadsheets save it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include <glm/glm.hpp>

#include "absl/status/statusor.h"

namespace remora {

struct ProbePoint {
  glm::dvec3 position_m{0};
  glm::dvec3 normal{0};  // As the file gives it: not zero, but of any length.
  // For a reflection alone.
  glm::dvec3 direction{0};  // The same.
  double roughness = 0;     // 0 to 1.

  bool operator==(const ProbePoint&) const = default;
};

// A point has x, y, z, nx, ny and nz. A reflection has dx, dy, dz and roughness too.
enum class PointColumns : uint8_t { kPoint = 6, kReflection = 10 };

// One point for each row, in order, all finite. An error names the line.
absl::StatusOr<std::vector<ProbePoint>> ParsePointsCsv(std::string_view text,
                                                       PointColumns columns = PointColumns::kPoint);

// The same from a file, or from standard input for "-". An error also names the file.
absl::StatusOr<std::vector<ProbePoint>> ReadPointsCsv(const std::filesystem::path& path,
                                                      PointColumns columns = PointColumns::kPoint);

}  // namespace remora
