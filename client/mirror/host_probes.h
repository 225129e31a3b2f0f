// A client's reflection probes in host memory. shaders/remora_probe_buffer.glsl has their layout.
#pragma once

#include "client/mirror/host_buffer.h"
#include "client/reflect/probe_slots.h"

namespace remora {

class HostProbes {
 public:
  // For a client that holds `probes` at most. With none, the buffer is a few words.
  explicit HostProbes(uint32_t probes);

  // Takes one frame's step towards `set`. It writes as many probes as fit in `map_bytes`, but at
  // least one if any is due, and the index with them.
  void Advance(const ProbeSetPtr& set, size_t map_bytes);

  [[nodiscard]] HostBuffer& buffer() { return buffer_; }
  [[nodiscard]] bool Shows(const ProbeSetPtr& set) const { return slots_.Shows(set); }

 private:
  ProbeSlots slots_;
  HostBuffer buffer_;
};

}  // namespace remora
