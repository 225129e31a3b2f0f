// Keeps traced light, under a key of all that decides it, so that it is traced only once.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/scene/scene.h"
#include "tests/bench/shaded_point.h"

namespace remora::test {

// A hash of the path tracer's source files, which the build makes.
std::string_view TracerSourceHash();

// In hexadecimal digits. The points stand for the camera that they were seen from.
std::string TruthKey(const Scene& scene, std::span<const ShadedPoint> points, uint32_t paths,
                     std::string_view tracer);

// A file KEY.truth holds three floats a point, bit for bit as they were traced.
class TruthStore {
 public:
  // With an empty path it keeps them in memory alone.
  explicit TruthStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Empty if there is none, or if its file does not hold exactly that many points.
  std::optional<std::vector<vec3>> Find(const std::string& key, size_t points) const;

  // Nobody ever finds a part of the file. If it can't be written, that is said on stderr.
  void Keep(const std::string& key, const std::vector<vec3>& lux);

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::vector<vec3>> kept_;
};

}  // namespace remora::test
