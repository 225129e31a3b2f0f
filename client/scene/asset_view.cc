#include "client/scene/asset_view.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

constexpr uint32_t kMaxPanoramaSide = 4096;
constexpr size_t kNumbersPerPlacement = 12;

absl::Status MalformedAsset(const char* what) {
  return absl::DataLossError(absl::StrCat("the scene has malformed ", what));
}

absl::StatusOr<RemoraAsset> ViewGeometry(const v1::GeometryAsset& message,
                                         std::vector<uint32_t>& indices) {
  const auto& positions = message.positions();
  const int64_t count = positions.size() / 3;
  if (!std::all_of(positions.begin(), positions.end(), [](float x) { return std::isfinite(x); })) {
    return MalformedAsset("positions");
  }
  indices.clear();
  indices.reserve(message.index_deltas_size());
  int64_t index = 0;
  for (const int32_t delta : message.index_deltas()) {
    index += delta;
    if (index < 0 || index >= count) return MalformedAsset("indices");
    indices.push_back(static_cast<uint32_t>(index));
  }
  // An array that does not reach the last vertex counts as absent.
  const auto per_vertex = [&](const google::protobuf::RepeatedField<float>& numbers, int width) {
    return numbers.size() >= width * count ? numbers.data() : nullptr;
  };
  return RemoraAsset{.kind = kRemoraGeometryAsset,
                     .geometry = {.vertex_count = static_cast<size_t>(count),
                                  .positions_m = positions.data(),
                                  .normals = per_vertex(message.normals(), 3),
                                  .uv0 = per_vertex(message.uv0(), 2),
                                  .uv1 = per_vertex(message.uv1(), 2),
                                  .colors = per_vertex(message.colors(), 4),
                                  .index_count = indices.size() / 3 * 3,
                                  .indices = indices.data()}};
}

absl::StatusOr<RemoraAsset> ViewPanorama(const v1::PanoramaAsset& message) {
  const auto [shorter, longer] = std::minmax({message.width(), message.height()});
  if (shorter == 0 || longer > kMaxPanoramaSide ||
      static_cast<uint32_t>(message.texels_size()) != 3 * shorter * longer) {
    return MalformedAsset("sky");
  }
  return RemoraAsset{.kind = kRemoraPanoramaAsset,
                     .panorama = {message.width(), message.height(), message.texels().data()}};
}

}  // namespace

absl::StatusOr<RemoraAsset> ViewAsset(const v1::Asset& message, std::vector<uint32_t>& indices) {
  if (message.has_geometry()) return ViewGeometry(message.geometry(), indices);
  if (message.has_panorama()) return ViewPanorama(message.panorama());
  if (message.has_image()) {
    const std::string& file = message.image().file();
    return RemoraAsset{.kind = kRemoraImageAsset,
                       .image = {reinterpret_cast<const uint8_t*>(file.data()), file.size()}};
  }
  if (message.has_placements()) {
    const auto& numbers = message.placements().to_node();
    return RemoraAsset{.kind = kRemoraPlacementsAsset,
                       .placements = {numbers.data(), numbers.size() / kNumbersPerPlacement}};
  }
  return RemoraAsset{.kind = kRemoraUnknownAsset};
}

}  // namespace remora
