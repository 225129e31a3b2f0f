// Reflection probes in a cache file. Each block of 2 x 2 x 2 is a page, and an attachment.
#pragma once

#include <span>
#include <vector>

#include "proto/codec/probe.h"
#include "proto/files/cache_file.h"

namespace remora {

// The key of the page that a probe lies in: that of the page's lowest probe.
Key ProbePageOf(Key probe);

// It replaces the pages that they lie in, so give all of a page's at once.
void AttachProbes(std::span<const ProbePtr> probes, CacheWriter& file);

// None for a page that the file lacks.
absl::StatusOr<std::vector<ProbePtr>> ReadProbePage(const CacheReader& file, Key page);

absl::StatusOr<std::vector<ProbePtr>> ReadAllProbes(const CacheReader& file);

// Without decoding them.
absl::Status CopyProbes(const CacheReader& from, CacheWriter& to);

}  // namespace remora
