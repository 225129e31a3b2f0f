// The stage that finds the surfaces of movers.
//
// A survey would be out of date before its first path, so surveys don't see movers. A mover is lit
// by cells that hold no resting surface. They take their walls from the air around them, and find
// new points for each tick's paths. When the mover leaves they keep their light, which is what its
// next surface there, or the next mover's, will need.
#pragma once

#include "kernels/stages/schedule.h"

namespace remora {

struct FindMovers {
  SceneView scene;
  Stream<CellWeight> weights;
  uint32_t seed;
  // Writes:
  CellTable cells;  // How many points they have, and which are dormant.
  CellSurfaces surfaces;
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return weights.size(); }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const uint32_t record = weights.items[index].record;
    CellState& state = cells.state[record];
    if (!state.Is(CellState::kForMovers) || state.touched == 0) return;
    const CellBox box(cells.grid, state.key);
    const int facing = RemoraKeyFacing(SplitKey(state.key));
    const vec3 up = OrientToFacing(facing, vec2(0), 1);
    const uint32_t own_seed = Hash(record, seed);
    uint32_t count = 0;
    for (uint32_t line = 0; line < kLines && count < kPointsPerCell; ++line) {
      const vec3 from =
          OrientToFacing(facing, (Sobol(line, own_seed) * 2.0f - 1.0f) * kSide, kDepth);
      const Hit hit = tracer.Trace({box.ToMetres(from), 2 * kDepth * box.size, -up, false});
      if (!hit || !scene.surfaces.IsMover(hit)) continue;
      const vec3 normal = scene.surfaces.NormalOf(hit);
      const vec3 position = from + up * (box.lift() - hit.distance / box.size);
      if (dot(normal, up) > 0 && dot(RemoraFacingWeights(normal), abs(up)) > 0 &&
          RemoraReach(cells.bounce[record].walls, position, normal) > 0) {
        surfaces.points[record * kPointsPerCell + count++] = {position, normal};
      }
    }
    if (count == 0) return state.Sleep();
    state.points = count;
    surfaces.FindMiddle(record, count);
  }

 private:
  // The lines that are tried in a tick. Fewer miss small movers; more cost rays where none is.
  static constexpr uint32_t kLines = 16;
  // How far they lie from the centre across the facing, and how far they reach along it, in cells.
  // Smaller lights a cell only once the mover reads it; larger blurs the light.
  static constexpr float kSide = 0.75f;
  static constexpr float kDepth = 0.9f;
};

}  // namespace remora
