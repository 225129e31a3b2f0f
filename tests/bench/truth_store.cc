#include "tests/bench/truth_store.h"

#include <cstring>
#include <iostream>

#include "absl/strings/escaping.h"
#include "proto/digest/digest.h"
#include "proto/files/cache_file.h"
#include "server/scene/fingerprint.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

constexpr const char* kTruthExtension = ".truth";

// For values without padding.
template <typename... Values>
void AppendBytes(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

}  // namespace

std::string_view TracerSourceHash() {
  return
#include "tracer_source_hash.inc"
      ;
}

std::string TruthKey(const Scene& scene, std::span<const ShadedPoint> points, uint32_t paths,
                     std::string_view tracer) {
  std::string bytes = SceneFingerprint(scene);
  // The fingerprint has the hierarchy. The tracer reads the placed instances and lights, which a
  // benchmark may set directly.
  AppendBytes(bytes, scene.instances.size(), scene.lights.size(), points.size(), paths);
  for (const Instance& instance : scene.instances) {
    AppendBytes(bytes, instance.mesh, instance.to_world);
  }
  for (const Light& light : scene.lights) AppendBytes(bytes, light.position_m, light.direction);
  AppendBytes(bytes, scene.sky.rotation_rad);
  if (const auto& air = scene.sky.atmosphere) AppendBytes(bytes, air->haze, air->ground_albedo);
  for (const ShadedPoint& point : points) {
    AppendBytes(bytes, point.position_m, point.geometric_normal, point.shading_normal);
  }
  bytes += tracer;
  return absl::BytesToHexString(Sha256(bytes));
}

std::optional<std::vector<vec3>> TruthStore::Find(const std::string& key, size_t points) const {
  if (const auto kept = kept_.find(key); kept != kept_.end()) return kept->second;
  if (folder_.empty()) return std::nullopt;
  const std::string bytes = ReadFile(folder_ / (key + kTruthExtension));
  if (bytes.empty() || bytes.size() != points * sizeof(vec3)) return std::nullopt;
  std::vector<vec3> lux(points);
  std::memcpy(lux.data(), bytes.data(), bytes.size());
  return lux;
}

void TruthStore::Keep(const std::string& key, const std::vector<vec3>& lux) {
  kept_[key] = lux;
  if (folder_.empty()) return;
  std::error_code ignored;  // Writing the file reports it.
  std::filesystem::create_directories(folder_, ignored);
  const absl::Status status =
      WriteFileAtomically(folder_ / (key + kTruthExtension),
                          {reinterpret_cast<const char*>(lux.data()), lux.size() * sizeof(vec3)});
  if (!status.ok()) std::cerr << "The truth is not saved: " << status.message() << '\n';
}

}  // namespace remora::test
