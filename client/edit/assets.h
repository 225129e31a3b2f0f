// Copies a caller's geometry, images and files into the protocol's assets.
#pragma once

#include "absl/status/statusor.h"
#include "remora/scene_types.h"
#include "remora/v1/scene.pb.h"

namespace remora {

// Each checks pointers, counts and indices, and leaves the other values to the server. A count past
// a limit is OUT_OF_RANGE.
absl::StatusOr<v1::Asset> CopyGeometry(const RemoraGeometry& geometry);
absl::StatusOr<v1::Asset> CopyPlacements(const RemoraPlacements& placements);
absl::StatusOr<v1::Asset> CopyModel(RemoraFile file);
// These take either `pixels` or `file`.
absl::StatusOr<v1::Asset> CopyImage(const RemoraPixels* pixels, RemoraFile file);
absl::StatusOr<v1::Asset> CopyPanorama(const RemoraPixels* pixels, RemoraFile file);

inline bool IsGiven(RemoraFile file) { return file.bytes != nullptr || file.byte_count != 0; }

// OUT_OF_RANGE if an asset can't have so many bytes. A double, so that no product overflows.
absl::Status CheckAssetBytes(double bytes);

}  // namespace remora
