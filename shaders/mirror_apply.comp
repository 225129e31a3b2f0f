#version 450
// Applies one change an invocation. A withdrawn cell keeps its slot, so that a key never has two.
#include "mirror_work.glsl"

const uint kNoSlot = ~0u;

bool Overwrite(uint home, uvec4 first, uvec4 second) {
  for (uint hops = rows[RemoraHopRow(home, header.slots)][home & 3u]; hops != 0u;
       hops &= hops - 1u) {
    uint slot = RemoraHop(home, uint(findLSB(hops)));
    if (rows[2u * slot].xy != first.xy) continue;
    int born = int(IsLive(second)) - int(IsLive(rows[2u * slot + 1u]));
    if (born != 0) atomicAdd(live_count, born);
    rows[2u * slot] = first;
    rows[2u * slot + 1u] = second;
    return true;
  }
  return false;
}

// Claims the first free slot from `home` on. A bit of the bucket's word stands in for the 64-bit
// exchange of the key, which not every GPU has.
uint Claim(uint home) {
  uint at = TakenAt(home / kRemoraBucketSize);
  uint taken = 0u;
  for (uint hop = 0u; hop < kRemoraBucketSize; ++hop) {
    uint slot = RemoraHop(home, hop);
    uint bit = 1u << (slot % kRemoraBucketSize);
    if ((taken & bit) == 0u) taken = atomicOr(work[at], bit);
    if ((taken & bit) == 0u) return slot;
  }
  return kNoSlot;
}

// Changes queue by bucket, and the first of each puts the bucket into the request stream.
void RequestEviction(uint bucket, uint change) {
  uint before = atomicExchange(work[LastWaitingAt(bucket)], change + 1u);
  work[WaitingBeforeAt(change)] = before;
  if (before != 0u) return;
  uint request = atomicAdd(request_count, 1u);
  work[RequestAt(request)] = bucket;
  if (request % kGroupSize == 0u) atomicAdd(evict_groups[0], 1u);
}

void main() {
  uint change = gl_GlobalInvocationID.x;
  if (change >= change_count) return;
  uvec4 first = changes[2u * change];
  uvec4 second = changes[2u * change + 1u];
  uint home = Home(first.xy);
  if (Overwrite(home, first, second) || !IsLive(second)) return;
  uint slot = Claim(home);
  if (slot == kNoSlot) {
    RequestEviction(home / kRemoraBucketSize, change);
  } else {
    Place(slot, first, second);
    atomicAdd(live_count, 1);
  }
}
