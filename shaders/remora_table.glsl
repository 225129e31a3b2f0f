// The layout of the client's table: one buffer, a 256-byte header and then rows of four words.
//
//   rows 2s, 2s + 1            slot s: key (2 words), light (3), walls (3)
//   row 2 * slots + s / 4      word s % 4: the hops of slot s
//
// A key lives in the bucket of 32 around its home slot, in the first slot from there that was
// free. Bit i of a slot's hops says that the slot i further on holds a key whose home it is. So a
// look-up compares about one key even in a full table, and most misses compare none.
#ifndef REMORA_TABLE_GLSL
#define REMORA_TABLE_GLSL

#include "remora_cell.glsl"

struct RemoraHeader {
  ivec3 origin_cell;  // With offset_m, where the caller's origin lies: see RemoraLocate.
  uint slots;         // A power of two.
  vec3 offset_m;
  float cells_per_m;
  uint view_count;
  uvec4 reserved[5];
  vec4 views[8];  // Position relative to the origin, and resolution scale.
};

uint RemoraHopRow(uint slot, uint slots) { return 2u * slots + (slot >> 2); }

// The slot `hop` places after `home`, wrapping within the bucket.
uint RemoraHop(uint home, uint hop) {
  return (home & ~(kRemoraBucketSize - 1u)) | ((home + hop) & (kRemoraBucketSize - 1u));
}

RemoraCell RemoraCellOfRows(uvec4 first, uvec4 second) {
  return RemoraCell(uvec3(first.zw, second.x), second.yzw);
}

#endif
