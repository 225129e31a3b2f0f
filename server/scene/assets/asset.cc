#include "server/scene/assets/asset.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "proto/codec/compression.h"
#include "proto/digest/digest.h"
#include "proto/transport/edit_limits.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/assets/model.h"
#include "server/scene/images.h"

namespace remora {
namespace {

// What it takes to keep any asset, so that tiny ones are not free.
constexpr uint64_t kAssetOverheadBytes = 1024;

absl::Status TooLarge(uint64_t max_bytes) {
  return absl::OutOfRangeError(absl::StrCat("the asset is larger than the limit of ",
                                            static_cast<double>(max_bytes) / (1 << 20), " MiB"));
}

// The loaders speak of a file, and call a limit RESOURCE_EXHAUSTED, which here means "try again".
absl::Status Reworded(const char* subject, const absl::Status& status) {
  const std::string message = absl::StrCat(subject, status.message());
  return absl::IsResourceExhausted(status) ? absl::OutOfRangeError(message)
                                           : absl::InvalidArgumentError(message);
}

absl::StatusOr<Image> ReadImageAsset(const v1::ImageAsset& message, uint64_t max_bytes) {
  if (message.file().empty() == message.rgba().empty()) {
    return absl::InvalidArgumentError("an image needs either a file or texels");
  }
  glm::u64vec2 size(message.width(), message.height());
  if (!message.file().empty()) {
    const absl::StatusOr<glm::ivec2> stated = ImageSize(message.file());
    if (!stated.ok()) return Reworded("the image ", stated.status());
    size = *stated;
  }
  if (const uint64_t side = SceneLimits().texture_side; std::max(size.x, size.y) > side) {
    return absl::OutOfRangeError(absl::StrCat("the image has ", size.x, " x ", size.y,
                                              " texels; the limit is ", side, " a side"));
  }
  if (4 * size.x * size.y > max_bytes) return TooLarge(max_bytes);
  if (!message.file().empty()) {
    absl::StatusOr<Image> image = DecodeImage(message.file());
    if (!image.ok()) return Reworded("the image ", image.status());
    return image;
  }
  if (message.rgba().size() != 4 * size.x * size.y) {
    return absl::InvalidArgumentError(absl::StrCat("an image of ", size.x, " x ", size.y,
                                                   " texels can't have ", message.rgba().size(),
                                                   " bytes"));
  }
  return Image{static_cast<int>(size.x),
               static_cast<int>(size.y),
               {message.rgba().begin(), message.rgba().end()}};
}

absl::StatusOr<Placements> ReadPlacementsAsset(const v1::PlacementsAsset& message) {
  const auto& numbers = message.to_node();
  if (numbers.empty() || numbers.size() % 12 != 0) {
    return absl::InvalidArgumentError("placements need twelve numbers each");
  }
  Placements placements(numbers.size() / 12);
  for (int i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i])) {
      return absl::InvalidArgumentError(absl::StrCat("placement ", i / 12, " is not finite"));
    }
    placements[i / 12][i % 12 / 3][i % 3] = numbers[i];
  }
  return placements;
}

absl::StatusOr<Panorama> ReadPanoramaAsset(const v1::PanoramaAsset& message, uint64_t max_bytes) {
  // The file states its size only to its decoder, so the limit on bytes becomes one on rows.
  const uint64_t max_rows = std::min<uint64_t>(
      edit_limits::kPanoramaHeight,
      static_cast<uint64_t>(std::sqrt(static_cast<double>(max_bytes) / (2 * sizeof(glm::vec3)))));
  if (!message.file().empty()) {
    absl::StatusOr<Panorama> panorama = DecodePanorama(message.file(), max_rows);
    if (!panorama.ok()) return Reworded("the panorama ", panorama.status());
    return panorama;
  }
  const uint64_t width = message.width();
  const uint64_t height = message.height();
  if (height > max_rows || width > 2 * max_rows) {
    return absl::OutOfRangeError(absl::StrCat("the panorama has ", width, " x ", height,
                                              " texels; the limit is ", 2 * max_rows, " x ",
                                              max_rows));
  }
  const auto& numbers = message.texels();
  if (numbers.empty() || static_cast<uint64_t>(numbers.size()) != 3 * width * height) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a panorama of ", width, " x ", height, " texels can't have ", numbers.size(), " numbers"));
  }
  Panorama panorama{static_cast<int>(width), static_cast<int>(height),
                    std::vector<glm::vec3>(width * height)};
  for (int i = 0; i < numbers.size(); ++i) {
    if (!(numbers[i] >= 0 && numbers[i] <= kMaxLightQuantity)) {
      return absl::InvalidArgumentError(absl::StrCat("texel ", i / 3, " of the panorama is ",
                                                     numbers[i], ", not from 0 to ",
                                                     kMaxLightQuantity));
    }
    panorama.texels[i / 3][i % 3] = numbers[i];
  }
  return panorama;
}

uint64_t BytesOf(const Primitive& primitive) { return GeometryBytes(primitive); }
uint64_t BytesOf(const Image& image) { return image.rgba.size() + image.file.size(); }
uint64_t BytesOf(const Placements& placements) { return placements.size() * sizeof(placements[0]); }
uint64_t BytesOf(const Panorama& panorama) { return panorama.texels.size() * sizeof(glm::vec3); }
uint64_t BytesOf(const Model& model) {
  const Scene& scene = model.scene;
  return scene.nodes.size() * sizeof(Node) + scene.materials.size() * sizeof(Material) +
         SpellOut(model, 0, [] { return 0u; }).SpaceUsedLong();  // For its names, lights and skins.
}

template <typename T>
absl::Status Keep(absl::StatusOr<T> content, StoredAsset& asset) {
  if (!content.ok()) return content.status();
  asset.bytes = BytesOf(*content);
  asset.content = std::make_shared<const T>(*std::move(content));
  return absl::OkStatus();
}

absl::Status ReadContent(const v1::Asset& message, uint64_t max_bytes, StoredAsset& asset) {
  switch (message.content_case()) {
    case v1::Asset::kGeometry:
      return Keep(ReadGeometryAsset(message.geometry()), asset);
    case v1::Asset::kImage:
      return Keep(ReadImageAsset(message.image(), max_bytes), asset);
    case v1::Asset::kPlacements:
      return Keep(ReadPlacementsAsset(message.placements()), asset);
    case v1::Asset::kPanorama:
      return Keep(ReadPanoramaAsset(message.panorama(), max_bytes), asset);
    case v1::Asset::kModel: {
      const absl::Status status = Keep(ReadModel(message.model(), max_bytes), asset);
      return status.ok() || absl::IsOutOfRange(status) ? status : Reworded("", status);
    }
    case v1::Asset::CONTENT_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("the asset is empty, or of a kind that this server predates");
}

absl::StatusOr<AssetRef> MakeAsset(const v1::Asset& message, std::string_view serialised,
                                   std::string frame, uint64_t max_bytes) {
  auto asset = std::make_shared<StoredAsset>();
  if (absl::Status status = ReadContent(message, max_bytes, *asset); !status.ok()) return status;
  if (asset->bytes > max_bytes) return TooLarge(max_bytes);
  asset->id = AssetIdOf(serialised);
  asset->bytes += frame.size() + kAssetOverheadBytes;
  asset->frame = std::move(frame);
  return asset;
}

}  // namespace

AssetFinder FinderOf(const std::vector<AssetRef>& assets) {
  auto by_id = std::make_shared<absl::flat_hash_map<std::string, AssetRef>>();
  for (const AssetRef& asset : assets) by_id->emplace(asset->id, asset);
  return [by_id](std::string_view id) {
    const auto found = by_id->find(std::string(id));
    return found != by_id->end() ? found->second : nullptr;
  };
}

absl::StatusOr<AssetRef> DecodeAsset(std::string frame, uint64_t max_bytes) {
  const uint64_t max_serialised = std::min(max_bytes, edit_limits::kAssetBytes);
  const absl::StatusOr<std::string> serialised = Decompress(frame, max_serialised);
  if (absl::IsResourceExhausted(serialised.status())) return TooLarge(max_serialised);
  v1::Asset message;
  if (!serialised.ok() || !message.ParseFromString(*serialised)) {
    return absl::InvalidArgumentError("the asset is not one zstd frame that holds an Asset");
  }
  return MakeAsset(message, *serialised, std::move(frame), max_bytes);
}

absl::StatusOr<AssetRef> EncodeAsset(const v1::Asset& message) {
  if (message.ByteSizeLong() > edit_limits::kAssetBytes) return TooLarge(edit_limits::kAssetBytes);
  const std::string serialised = message.SerializeAsString();
  return MakeAsset(message, serialised, Compress(serialised), kMaxDecodedAssetBytes);
}

}  // namespace remora
