#include "client/mirror/host_probes.h"

#include <algorithm>

#include "client/reflect/buffer_maths.h"

namespace remora {

HostProbes::HostProbes(uint32_t probes)
    : slots_(probes), buffer_(WordsBeforeMaps(slots_.size(), slots_.size())) {}

void HostProbes::Advance(const ProbeSetPtr& set, size_t map_bytes) {
  const size_t fitting = map_bytes / (kRemoraProbeWords * sizeof(uint32_t));
  const ProbeSlots::Frame frame = slots_.Advance(set, std::max<size_t>(fitting, 1));
  buffer_.Set(0, frame.index);
  for (const auto& [slot, probe] : frame.uploads) {
    buffer_.Set(WordsBeforeMaps(slots_.size(), slot), probe->words);
  }
}

}  // namespace remora
