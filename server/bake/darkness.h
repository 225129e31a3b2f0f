// Drops the light that is too faint to be worth shipping.
#pragma once

#include "server/bake/store.h"

namespace remora {

// Cells that give less than `lux` at every normal become black. Those of the two finest levels,
// which are fifteen in sixteen, are left out wherever a look-up falls back on black cells alone.
BakedBricks WithoutDarkCells(BakedBricks bricks, float lux);

}  // namespace remora
