// Path-traces reference pictures, between ticks.
#pragma once

#include "server/world/device_glosses.h"
#include "server/world/world.h"

namespace remora {

// After an error it is of no more use.
class PictureTracer {
 public:
  PictureTracer(Device& device, dvec3 origin_m)
      : device_(device), origin_m_(origin_m), glosses_(device) {}

  // See World::TraceReference. `view` is `scene` on the device. It adds its rays to `rays`.
  absl::Status Advance(const Scene& scene, const SceneView& view, ReferenceJob& job,
                       double budget_ms, uint64_t& rays);

 private:
  absl::Status Trace(const SceneView& view, ReferenceJob& job, uint32_t pixels, uint64_t& rays);

  Device& device_;
  dvec3 origin_m_;
  DeviceGlosses glosses_;
  Buffer<vec4> nits_;
  Buffer<uint64_t> rays_;
};

}  // namespace remora
