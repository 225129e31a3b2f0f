#include "client/reflect/probe_set.h"

#include <bit>

#include "client/reflect/buffer_maths.h"
#include "client/reflect/probe_index.h"

namespace remora {
namespace {

// The shaders' look-up, for words in host memory.
struct ProbeFilter {
#include "shaders/remora_reflect.glsl"

  // NOLINTBEGIN(readability-identifier-naming): GLSL's own names.
  static int findLSB(uint bits) { return std::countr_zero(bits); }
  static float uintBitsToFloat(uint bits) { return std::bit_cast<float>(bits); }
  // NOLINTEND(readability-identifier-naming)
  [[nodiscard]] uint RemoraIndexWord(uint word) const { return index[word]; }
  [[nodiscard]] uint RemoraMapWord(uint slot, uint word) const { return probes[slot]->words[word]; }

  std::span<const uint32_t> index;
  std::span<const ShadedProbePtr> probes;
};

}  // namespace

ProbeSet::ProbeSet(const Lattice& lattice, std::vector<ShadedProbePtr> probes)
    : lattice_(lattice), probes_(std::move(probes)) {
  std::vector<IndexedProbe> slots;
  slots.reserve(probes_.size());
  for (const ShadedProbePtr& own : probes_) slots.push_back({own->probe->key, own->probe->place});
  index_ = MakeProbeIndex(slots);
}

vec3 ProbeSet::Reflect(dvec3 position_m, vec3 geometric_normal, vec3 direction, float roughness,
                       const RemoraLight& light) const {
  return ProbeFilter{index_, probes_}.RemoraFilterProbes(
      lattice_.Locate(position_m), geometric_normal, direction, roughness, light);
}

}  // namespace remora
