// The words that lead a shader from a point to the probes around it: see remora_probe_buffer.glsl.
#pragma once

#include <span>
#include <vector>

#include "shaders/probe_maths.h"

namespace remora {

struct IndexedProbe {
  Key key = 0;  // Zero for an empty slot.
  uint32_t place = 0;
  uint8_t weight = 255;
};

// The most words that the index of so many slots has. The maps begin after that many.
size_t MostIndexWords(size_t slots);

// Where a slot's maps begin in a buffer of so many slots, or with `slot` = `slots`, where it ends.
size_t WordsBeforeMaps(size_t slots, size_t slot);

// No key may be there twice. Slots that differ a little give words that differ a little, unless
// their number changes.
std::vector<uint32_t> MakeProbeIndex(std::span<const IndexedProbe> slots);

}  // namespace remora
