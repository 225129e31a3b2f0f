#version 450
// Serves one full bucket an invocation: each change that waits for it takes the place of the least
// useful of the 32, unless it is less useful still. The host is told which keys lost.
#include "mirror_work.glsl"
// It reads the header that the first declares.
#include "mirror_usefulness.glsl"

layout(binding = 3, std430) restrict writeonly buffer Report {
  uvec2 counts;  // Copied from Work afterwards.
  uvec2 evicted[];
};

const float kDead = -1.0;

void ReportEvicted(uvec2 key) { evicted[atomicAdd(evicted_count, 1u)] = key; }

void main() {
  if (gl_GlobalInvocationID.x >= request_count) return;
  uint bucket = work[RequestAt(gl_GlobalInvocationID.x)];
  uint base = bucket * kRemoraBucketSize;
  uvec2 keys[kRemoraBucketSize];
  float usefulness[kRemoraBucketSize];
  for (uint i = 0u; i < kRemoraBucketSize; ++i) {
    uint row = 2u * (base + i);
    keys[i] = rows[row].xy;
    usefulness[i] = IsLive(rows[row + 1u]) ? Usefulness(keys[i]) : kDead;
  }

  for (uint waiting = work[LastWaitingAt(bucket)]; waiting != 0u;
       waiting = work[WaitingBeforeAt(waiting - 1u)]) {
    uint least = 0u;
    for (uint i = 1u; i < kRemoraBucketSize; ++i) {
      if (GivesWay(usefulness[i], keys[i], usefulness[least], keys[least])) least = i;
    }
    uvec4 first = changes[2u * (waiting - 1u)];
    float newcomer = Usefulness(first.xy);
    if (GivesWay(newcomer, first.xy, usefulness[least], keys[least])) {
      ReportEvicted(first.xy);
      continue;
    }
    uint slot = base + least;
    uvec2 victim = keys[least];
    if (usefulness[least] == kDead) {
      atomicAdd(live_count, 1);
    } else {
      ReportEvicted(victim);
    }
    uint home = Home(victim);
    atomicAnd(rows[RemoraHopRow(home, header.slots)][home & 3u], ~HopBit(home, slot));
    Place(slot, first, changes[2u * waiting - 1u]);
    keys[least] = first.xy;
    usefulness[least] = newcomer;
  }
  work[LastWaitingAt(bucket)] = 0u;
}
