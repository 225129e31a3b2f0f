// What the mirror's two passes share. remora_table.glsl describes the table.
#include "remora_table.glsl"

const uint kGroupSize = 64u;
layout(local_size_x = kGroupSize) in;

layout(push_constant) uniform Push { uint change_count; };

layout(binding = 0, std430) restrict buffer Table {
  RemoraHeader header;
  uvec4 rows[];
};

layout(binding = 1, std430) restrict buffer Work {
  uint evict_groups[3];  // The eviction pass's indirect dispatch.
  uint request_count;
  uint evicted_count;
  int live_count;
  // Two words a bucket: which of its slots are taken, and the last change that waits for one.
  // Then two words a change: an entry of the request stream, and the change that waits before it.
  // A waiting change is given as its index plus one.
  uint work[];
};

// Two rows a change, like a slot's. No key appears twice.
layout(binding = 2, std430) restrict readonly buffer Changes { uvec4 changes[]; };

uint TakenAt(uint bucket) { return 2u * bucket; }
uint LastWaitingAt(uint bucket) { return 2u * bucket + 1u; }
uint RequestAt(uint index) { return 2u * (header.slots / kRemoraBucketSize + index); }
uint WaitingBeforeAt(uint change) { return RequestAt(change) + 1u; }

uint Home(uvec2 key) { return RemoraHash(key) & (header.slots - 1u); }
uint HopBit(uint home, uint slot) { return 1u << ((slot - home) & (kRemoraBucketSize - 1u)); }

bool IsLive(uvec4 second_row) {
  return (RemoraFlags(RemoraCellOfRows(uvec4(0u), second_row)) & kRemoraPresent) != 0u;
}

// Fills a slot that no hop leads to. Whoever follows the new hop meanwhile seeks another key, and
// passes on whether it sees this one or the empty slot. So no memory barrier is needed, which is as
// well: after one in a loop, Mesa 22's lavapipe loses writes.
void Place(uint slot, uvec4 first, uvec4 second) {
  rows[2u * slot] = first;
  rows[2u * slot + 1u] = second;
  uint home = Home(first.xy);
  atomicOr(rows[RemoraHopRow(home, header.slots)][home & 3u], HopBit(home, slot));
}
