// Each way in which edits can make a world large.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "remora/v1/edit.pb.h"
#include "server/scene/assets/asset.h"

namespace remora::test {

inline constexpr uint64_t kMib = 1 << 20;

struct Growth {
  std::vector<AssetRef> assets;
  v1::EditBatch batch;  // What it shows is on or below a new node, "Heap", far from the origin.
};

struct GrowthKind {
  const char* name;
  Growth (*make)(int doublings);  // Each doubles the size. With 0 it takes a few MiB.
};
inline void PrintTo(const GrowthKind& kind, std::ostream* out) { *out << kind.name; }

const std::vector<GrowthKind>& GrowthKinds();

// Copies of a node that shows nothing.
Growth EmptyNodes(int doublings);
// A square texture of 4 MiB times 2^doublings, and a material that reads it.
Growth OneTexture(int doublings);

// From Protocol Buffers' text format.
v1::EditBatch ParseBatch(const std::string& edits);

}  // namespace remora::test
