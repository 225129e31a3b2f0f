// Between a primitive and the GeometryAsset of scene.proto.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

namespace v1 {
class GeometryAsset;
}  // namespace v1

// An error names the vertex or the triangle. Unlike a file's, nothing is mended or left out, since
// the program that made the numbers is there to be told.
absl::StatusOr<Primitive> ReadGeometryAsset(const v1::GeometryAsset& message);

void WriteGeometryAsset(const Primitive& primitive, v1::GeometryAsset* out);

// The memory that it takes.
uint64_t GeometryBytes(const Primitive& primitive);

}  // namespace remora
