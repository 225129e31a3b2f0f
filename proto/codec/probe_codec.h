// Probes to bytes and back, in probe format 1.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/codec/probe.h"

namespace remora {

// Whole, or as its difference from `base`, which may be null.
std::string EncodeProbe(const Probe& probe, const Probe* base = nullptr);

// Safe on any bytes. `base` is the probe of that key that the caller holds, or null. DATA_LOSS
// unless the outcome has that `hash`.
absl::StatusOr<Probe> DecodeProbe(Key key, std::string_view bytes, uint64_t hash,
                                  const Probe* base);

}  // namespace remora
