#pragma once

#include <algorithm>
#include <cstdint>

namespace remora {

// What remains of `most`, which is nothing if more than that is taken.
inline uint64_t Left(uint64_t most, uint64_t taken) { return most - std::min(most, taken); }

}  // namespace remora
