#include "client/scene/asset_view.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

constexpr uint32_t kMaxPanoramaSide = 4096;
constexpr uint32_t kMaxFetchedInfluences = 32;
constexpr size_t kNumbersPerPlacement = 12;

absl::Status MalformedAsset(const char* what) {
  return absl::DataLossError(absl::StrCat("the scene has malformed ", what));
}

bool AreFinite(const google::protobuf::RepeatedField<float>& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
}

// False if the joints or the weights break a rule.
bool ViewInfluences(const v1::Rig& rig, int64_t vertex_count, AssetArrays& arrays) {
  const int64_t count = vertex_count * rig.influences();
  if (rig.influences() > kMaxFetchedInfluences || rig.joints_size() != count ||
      rig.weights_size() != count || !AreFinite(rig.weights())) {
    return false;
  }
  const auto too_high = [](uint32_t joint) { return joint > std::numeric_limits<uint16_t>::max(); };
  if (std::any_of(rig.joints().begin(), rig.joints().end(), too_high)) return false;
  arrays.joints.assign(rig.joints().begin(), rig.joints().end());
  arrays.weights.assign(rig.weights().begin(), rig.weights().end());
  for (int64_t first = 0; first < count; first += rig.influences()) {
    const std::span weights = std::span(arrays.weights).subspan(first, rig.influences());
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (sum <= 0 || std::ranges::min(weights) < 0) return false;
    for (float& weight : weights) weight = static_cast<float>(weight / sum);
  }
  return true;
}

// Fills `arrays.rig`. False if the rig breaks a rule.
bool ViewRig(const v1::Rig& rig, int64_t vertex_count, AssetArrays& arrays) {
  const auto fits = [&](const google::protobuf::RepeatedField<float>& vectors) {
    return vectors.size() == 3 * vertex_count && AreFinite(vectors);
  };
  if (!rig.positions().empty() && !fits(rig.positions())) return false;
  if (!rig.normals().empty() && !fits(rig.normals())) return false;
  if (!ViewInfluences(rig, vertex_count, arrays)) return false;
  arrays.morph_targets.clear();
  for (const v1::Floats& target : rig.morph_targets()) {
    if (!fits(target.values())) return false;
    arrays.morph_targets.push_back(target.values().data());
  }
  arrays.rig = {.influences = rig.influences(),
                .joints = arrays.joints.data(),
                .weights = arrays.weights.data(),
                .morph_targets = arrays.morph_targets.data(),
                .morph_target_count = arrays.morph_targets.size(),
                .bind_positions_m = rig.positions().empty() ? nullptr : rig.positions().data(),
                .bind_normals = rig.normals().empty() ? nullptr : rig.normals().data()};
  return true;
}

absl::StatusOr<RemoraAsset> ViewGeometry(const v1::GeometryAsset& message, AssetArrays& arrays) {
  const auto& positions = message.positions();
  const int64_t count = positions.size() / 3;
  if (!AreFinite(positions)) return MalformedAsset("positions");
  if (message.has_rig() && !ViewRig(message.rig(), count, arrays)) return MalformedAsset("rigs");
  std::vector<uint32_t>& indices = arrays.indices;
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
                                  .indices = indices.data(),
                                  .rig = message.has_rig() ? &arrays.rig : nullptr}};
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

absl::StatusOr<RemoraAsset> ViewAsset(const v1::Asset& message, AssetArrays& arrays) {
  if (message.has_geometry()) return ViewGeometry(message.geometry(), arrays);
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
