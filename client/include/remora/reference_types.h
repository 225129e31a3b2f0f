// What reference.h and the C API share.
#ifndef REMORA_REFERENCE_TYPES_H_
#define REMORA_REFERENCE_TYPES_H_

#include "remora/types.h"

// A reference is converged, and rests until the scene changes, at this many paths for each pixel.
#define REMORA_REFERENCE_PATHS 16384

typedef struct RemoraReferenceProgress {
  uint64_t revision REMORA_ZERO;  // Of the scene that is being traced.
  uint64_t serial REMORA_ZERO;    // Grows whenever the picture changes. Zero before the first row.
  // The paths for each pixel that all rows have, in that scene. While it is zero, some rows are
  // still black or show an earlier revision.
  uint32_t paths REMORA_ZERO;
  uint32_t reserved[11] REMORA_ZERO;
} RemoraReferenceProgress;

#endif
