// Reads the points that `remora probe` measures, from CSV as people and spreadsheets save it.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include <glm/glm.hpp>

#include "absl/status/statusor.h"

namespace remora {

struct ProbePoint {
  glm::dvec3 position_m{0};
  glm::dvec3 normal{0};  // As the file gives it: not zero, but of any length.

  bool operator==(const ProbePoint&) const = default;
};

// One point for each row, in order, all finite. An error names the line.
absl::StatusOr<std::vector<ProbePoint>> ParsePointsCsv(std::string_view text);

// The same from a file, or from standard input for "-". An error also names the file.
absl::StatusOr<std::vector<ProbePoint>> ReadPointsCsv(const std::filesystem::path& path);

}  // namespace remora
