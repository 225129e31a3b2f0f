#include "tests/support/accuracy.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "server/scene/load.h"

namespace remora::test {

Reference ReadReference(const std::filesystem::path& path) {
  Reference reference;
  std::ifstream file(path);
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::ranges::replace(line, ',', ' ');
    dvec3 p;
    vec3 n;
    vec3 lux;
    std::istringstream(line) >> p.x >> p.y >> p.z >> n.x >> n.y >> n.z >> lux.x >> lux.y >> lux.z;
    reference.spots.push_back({p, normalize(n)});
    reference.lux.push_back(lux);
  }
  return reference;
}

Scene LoadReferenceScene(const std::filesystem::path& path) {
  const std::string name = path.stem();
  SceneOptions options;
  options.sky_nits =
      name == "sponza" || name == "breakfast_room" ? vec3(4000, 5000, 7000) : vec3(0);
  return LoadScene(path, options).value().scene;
}

Errors Compare(std::span<const vec3> measured, std::span<const vec3> truth) {
  const auto sum = [](vec3 v) { return double{v.x} + v.y + v.z; };
  double measured_total = 0;
  double true_total = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    measured_total += sum(measured[i]);
    true_total += sum(truth[i]);
  }
  const double floor = 0.01 * true_total / static_cast<double>(truth.size());
  std::vector<double> errors;
  for (size_t i = 0; i < truth.size(); ++i) {
    errors.push_back(100 * sum(abs(measured[i] - truth[i])) / (sum(truth[i]) + floor));
  }
  std::ranges::sort(errors);
  return {.median = errors[errors.size() / 2],
          .p90 = errors[errors.size() * 9 / 10],
          .p99 = errors[errors.size() * 99 / 100],
          .bias = 100 * (measured_total / true_total - 1)};
}

}  // namespace remora::test
