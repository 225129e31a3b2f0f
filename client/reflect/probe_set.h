// The probes that a client holds at one moment. It never changes, so any thread may read it.
#pragma once

#include <memory>
#include <vector>

#include "client/reflect/shaded_probe.h"

namespace remora {

class ProbeSet {
 public:
  // No key may be there twice.
  ProbeSet(const Lattice& lattice, std::vector<ShadedProbePtr> probes);

  [[nodiscard]] const Lattice& lattice() const { return lattice_; }
  [[nodiscard]] const std::vector<ShadedProbePtr>& probes() const { return probes_; }

  // What remora.glsl's RemoraReflectLit would give.
  [[nodiscard]] vec3 Reflect(dvec3 position_m, vec3 geometric_normal, vec3 direction,
                             float roughness, const RemoraLight& light) const;

 private:
  Lattice lattice_;
  std::vector<ShadedProbePtr> probes_;  // By slot.
  std::vector<uint32_t> index_;
};
using ProbeSetPtr = std::shared_ptr<const ProbeSet>;

}  // namespace remora
