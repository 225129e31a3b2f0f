// Measures the direct light at points, between ticks.
#pragma once

#include <span>
#include <vector>

#include "kernels/device/device.h"
#include "server/world/world.h"

namespace remora {

class DirectMeter {
 public:
  DirectMeter(Device& device, dvec3 origin_m) : device_(device), origin_m_(origin_m) {}

  // See World::MeasureDirect. It adds the rays that it casts to `rays`.
  absl::StatusOr<std::vector<vec3>> Measure(const SceneView& scene, std::span<const Spot> points,
                                            uint64_t& rays);

 private:
  Device& device_;
  dvec3 origin_m_;
  Buffer<Receiver> receivers_;
  Buffer<vec4> lux_;
  Buffer<uint64_t> rays_;
};

}  // namespace remora
