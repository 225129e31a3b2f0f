// Builds the tree that chooses among lamps.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/scene/punctual.h"

namespace remora {

// A lamp in two states of a scene, which may be the same.
using LampStates = std::array<Lamp, 2>;

// The tree serves both states. Empty if there are no lamps.
std::vector<LampNode> BuildLampTree(std::span<const LampStates> lamps);

}  // namespace remora
