// Which probe lies in which slot of a buffer, from frame to frame. Probes fade in and out, so that
// nothing pops as they come and go.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/reflect/probe_index.h"
#include "client/reflect/probe_set.h"

namespace remora {

class ProbeSlots {
 public:
  // For a client that holds `probes` at most. It has some more slots, for those that fade out.
  explicit ProbeSlots(uint32_t probes);

  struct Upload {
    uint32_t slot;
    ShadedProbePtr probe;
  };
  struct Frame {
    std::vector<Upload> uploads;
    std::vector<uint32_t> index;  // Empty if it is as it was.
  };
  // Takes one frame's step towards `set`, which may be null. New probes are uploaded first, and
  // then those that have gone longest without, so that one that keeps changing holds up no other.
  Frame Advance(const ProbeSetPtr& set, size_t most_uploads);

  [[nodiscard]] size_t size() const { return slots_.size(); }
  // The buffer now shows the last set as it is.
  [[nodiscard]] bool up_to_date() const { return up_to_date_; }
  [[nodiscard]] bool Shows(const ProbeSetPtr& set) const { return up_to_date_ && set == set_; }

 private:
  struct Slot {
    ShadedProbePtr probe;
    int weight = 0;
    bool is_held = false;
    uint64_t upload_number = 0;  // Of its last upload, counted from 1.
  };

  // An empty one, or else the one that has faded most.
  uint32_t TakeSlot();

  std::vector<Slot> slots_;
  absl::flat_hash_map<Key, uint32_t> slot_of_;
  ProbeSetPtr set_;
  uint64_t uploads_ = 0;
  bool up_to_date_ = false;
};

}  // namespace remora
