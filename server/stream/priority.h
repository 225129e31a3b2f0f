// How soon a client is sent a brick that it lacks, or holds in an old version.
//
// A stale brick's priority grows with its age, and it is sent from 1 on. Shorter waits cost bytes,
// as each cell is then sent at every step from noisy to settled; longer ones show old light.
#pragma once

#include <cstdint>

#include "proto/codec/demand.h"

namespace remora {

// What a brick is to one client.
struct Need {
  float remoteness = 0;
  float weight = 0;  // How much of the picture it is likely to be, against one in plain view.
  bool is_ahead = false;
  bool is_detail = false;
};

Need NeedOf(BrickId id, float remoteness, const Demand& demand, bool is_detail = false);

float PriorityOfMiss(const Need& need, uint32_t age_ms);
// `change` is a difference of BrickVersion::total_change.
float PriorityOfChange(const Need& need, float change, uint32_t age_ms);

}  // namespace remora
