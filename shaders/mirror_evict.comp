#version 450
// Serves one full bucket an invocation: each change that waits for it takes the place of the least
// useful of the 32, unless it is less useful still. The host is told which keys lost.
#include "mirror_work.glsl"

layout(binding = 3, std430) restrict writeonly buffer Report {
  uvec2 counts;  // Copied from Work afterwards.
  uvec2 evicted[];
};

const float kDead = -1.0;

// How large the cell looks from the views. So near cells beat far ones of their level, and the
// parents that look-ups fall back on outlast their children.
float Usefulness(uvec2 key) {
  float size = float(1 << RemoraKeyLevel(key));
  if (header.view_count == 0u) return size;
  vec3 cells = (vec3(RemoraKeyCell(key)) + 0.5) * size - vec3(header.origin_cell);
  vec3 center_m = cells / header.cells_per_m - header.offset_m;
  float best = 0.0;
  for (uint i = 0u; i < header.view_count; ++i) {
    float away = distance(center_m, header.views[i].xyz) * header.cells_per_m;
    best = max(best, header.views[i].w * size / (away + size));
  }
  return best;
}

void ReportEvicted(uvec2 key) { evicted[atomicAdd(evicted_count, 1u)] = key; }

void main() {
  if (gl_GlobalInvocationID.x >= request_count) return;
  uint bucket = work[RequestAt(gl_GlobalInvocationID.x)];
  uint base = bucket * kRemoraBucketSize;
  float usefulness[kRemoraBucketSize];
  for (uint i = 0u; i < kRemoraBucketSize; ++i) {
    uint row = 2u * (base + i);
    usefulness[i] = IsLive(rows[row + 1u]) ? Usefulness(rows[row].xy) : kDead;
  }

  for (uint waiting = work[LastWaitingAt(bucket)]; waiting != 0u;
       waiting = work[WaitingBeforeAt(waiting - 1u)]) {
    uint least = 0u;
    for (uint i = 1u; i < kRemoraBucketSize; ++i) {
      if (usefulness[i] < usefulness[least]) least = i;
    }
    uvec4 first = changes[2u * (waiting - 1u)];
    float newcomer = Usefulness(first.xy);
    if (newcomer <= usefulness[least]) {
      ReportEvicted(first.xy);
      continue;
    }
    uint slot = base + least;
    uvec2 victim = rows[2u * slot].xy;
    if (usefulness[least] == kDead) {
      atomicAdd(live_count, 1);
    } else {
      ReportEvicted(victim);
    }
    uint home = Home(victim);
    atomicAnd(rows[RemoraHopRow(home, header.slots)][home & 3u], ~HopBit(home, slot));
    Place(slot, first, changes[2u * waiting - 1u]);
    usefulness[least] = newcomer;
  }
  work[LastWaitingAt(bucket)] = 0u;
}
