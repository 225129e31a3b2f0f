// Reads a mirror's table at points through remora.glsl, and waits for the answers. For our own
// programs and tests.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/vulkan/compute.h"
#include "client/vulkan/gpu.h"
#include "remora/mirror.h"
#include "shaders/maths.h"

namespace remora {

// As in meter.glsl.
struct MeterQuery {
  static constexpr float kViewFootprint = -1;

  vec3 position_m{0};  // Relative to the origin of the last update.
  float footprint_m = 0;
  alignas(16) vec3 geometric_normal{0};
  alignas(16) vec3 shading_normal{0};  // For a reflection, its direction.
  float roughness = 0;
};

struct alignas(16) MeterAnswer {
  vec3 irradiance_lux{0};  // For a reflection, its radiance in cd/m².
  uint32_t found = 0;
  float level = 0;
  float confidence = 0;
};

class LightMeter {
 public:
  static absl::StatusOr<LightMeter> Create(const gpu::Gpu& gpu, VkDescriptorBufferInfo table);
  // One that reads reflections instead.
  static absl::StatusOr<LightMeter> ForReflections(const gpu::Gpu& gpu,
                                                   VkDescriptorBufferInfo table,
                                                   VkDescriptorBufferInfo probes);
  static absl::StatusOr<LightMeter> ForReflections(const gpu::Gpu& gpu, const Mirror& mirror) {
    return ForReflections(gpu, mirror.descriptor(), mirror.reflection_descriptor());
  }

  // For 1 to 2^20 queries.
  [[nodiscard]] absl::StatusOr<std::vector<MeterAnswer>> Read(
      std::span<const MeterQuery> queries) const;

 private:
  const gpu::Gpu* gpu_ = nullptr;
  VkDescriptorBufferInfo table_{};
  std::optional<VkDescriptorBufferInfo> probes_;
  gpu::Compute pass_;
};

// Updates a mirror, a submission at a time, until it has all that its client held when it began.
absl::Status CatchUp(const gpu::Gpu& gpu, Mirror& mirror, dvec3 origin_m);

}  // namespace remora
