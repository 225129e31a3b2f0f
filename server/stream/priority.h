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
  float weight = 0;       // How much of the picture it is likely to be, against one in plain view.
  bool is_shown = false;  // A look-up in the picture reads it.
  bool is_passing = false;  // Only views that move want it.
  bool is_detail = false;
};

// The difference of two versions' BrickVersion::total_change.
struct Staleness {
  float news = 0;
  float refinement = 0;
};

// What has lately happened to a client's light.
struct Pace {
  // From 1, just after a cut to another place or an edit that ends a pause, down to 0. The world's
  // light then improves by the tick.
  float haste = 0;
  bool is_calm = false;  // The scene has not been edited for a while, so any change is refinement.
};

Need NeedOf(BrickId id, float remoteness, const Demand& demand, bool is_detail = false);

float PriorityOfMiss(const Need& need, uint32_t age_ms);
float PriorityOfChange(const Need& need, Staleness staleness, uint32_t age_ms, Pace pace);

}  // namespace remora
