#version 450
// The key of a position, its hash, and the cell that the table has for it.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

struct Case {
  vec3 position_m;
  int level;
  vec3 normal;
  uint hash;
  uvec2 key;  // Computed if it is zero.
  uint cell[6];
};

layout(binding = 1, std430) buffer Cases { Case cases[]; };

void main() {
  Case c = cases[gl_GlobalInvocationID.x];
  if (c.key == uvec2(0u)) {
    RemoraPlace place = RemoraLocate(c.position_m, remora_table.header.origin_cell,
                                     remora_table.header.offset_m, remora_table.header.cells_per_m);
    c.key = RemoraKey(RemoraCoarsen(place, c.level).cell, c.level, RemoraFacing(c.normal));
  }
  c.hash = RemoraHash(c.key);
  RemoraCell cell = RemoraFind(c.key);
  c.cell = uint[](cell.light.x, cell.light.y, cell.light.z, cell.walls.x, cell.walls.y, cell.walls.z);
  cases[gl_GlobalInvocationID.x] = c;
}
