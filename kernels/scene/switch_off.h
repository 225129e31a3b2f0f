// The stage that takes triangles or instances out of the later versions of a scene. See IsPresent.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

struct SwitchOff {
  Array<const uint32_t> items;  // Indices into an array.
  uint32_t stride;              // Of that array, in words.
  uint32_t version;
  // Writes:
  uint32_t* ends_at;  // That of the array's first item.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return items.size; }

  REMORA_FN void Run(uint32_t index) const { ends_at[uint64_t{items[index]} * stride] = version; }
};

}  // namespace remora
