// A reflection probe with the words that shaders read of it.
#pragma once

#include <memory>
#include <vector>

#include "proto/codec/probe.h"

namespace remora {

struct ShadedProbe {
  // It takes about a millisecond.
  explicit ShadedProbe(ProbePtr probe);

  ProbePtr probe;
  uint64_t hash;
  std::vector<uint32_t> words;  // A slot's maps, as remora_probe_buffer.glsl lays them out.
};
using ShadedProbePtr = std::shared_ptr<const ShadedProbe>;

}  // namespace remora
