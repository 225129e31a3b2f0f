// The plain data of the mirror in host memory, for C and C++. The rules at the top of types.h
// apply.
#ifndef REMORA_HOST_TYPES_H_
#define REMORA_HOST_TYPES_H_

#include "remora/types.h"

typedef struct RemoraHostMirrorOptions {
  // The most bytes that one update hands over; other changes wait their turn. 1,024 or more,
  // and UINT32_MAX for no limit. Default: 100,000.
  //
  // Only reflections can exceed it, since a probe of 32 kB must go whole, together with what it
  // changes in the probes' index. That is a few kB, but the whole index when that grows or shrinks.
  uint32_t bytes_per_update REMORA_ZERO;
  uint32_t reserved[15] REMORA_ZERO;
} RemoraHostMirrorOptions;

typedef struct RemoraHostFrame {
  // The world position that this frame's shaders call zero, such as the camera's.
  RemoraDouble3 origin_m REMORA_ZERO;
  uint64_t reserved[8] REMORA_ZERO;
} RemoraHostFrame;

// Both are multiples of 16, which is one texel of an RGBA32 texture.
typedef struct RemoraByteRange {
  uint32_t offset REMORA_ZERO;
  uint32_t size REMORA_ZERO;
} RemoraByteRange;

// What shaders read. The engine keeps a copy on its GPU, which starts as `size` zeros.
typedef struct RemoraHostBuffer {
  const void* bytes REMORA_ZERO;  // The address and the size never change.
  size_t size REMORA_ZERO;        // A multiple of 16.
  // What the last update changed, in ascending order and without overlap.
  const RemoraByteRange* changed REMORA_ZERO;
  size_t changed_count REMORA_ZERO;
  uint64_t reserved[4] REMORA_ZERO;
} RemoraHostBuffer;

// Its pointers' contents last until the next update.
typedef struct RemoraHostUpdate {
  RemoraHostBuffer table REMORA_ZERO;
  // Tiny, and without probes, unless the client was opened with `reflections`.
  RemoraHostBuffer probes REMORA_ZERO;
  uint64_t cells REMORA_ZERO;      // Live cells in the table now.
  uint64_t evictions REMORA_ZERO;  // Cells that lost or were refused a slot, in all.
  // No change is left waiting, no evicted cell is due another try, and no probe is fading.
  uint32_t up_to_date REMORA_ZERO;
  uint32_t reserved[15] REMORA_ZERO;
} RemoraHostUpdate;

#endif
