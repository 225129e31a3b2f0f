#include "server/scene/asset_index.h"

#include <algorithm>
#include <limits>

#include "remora/v1/scene.pb.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/fingerprint.h"
#include "server/scene/images.h"
#include "server/scene/messages.h"

namespace remora {
namespace {

// In texels. A narrower sky is blurred in the preview, and a wider one is slow to download.
constexpr int kPreviewPanoramaWidth = 2048;
// Protocol Buffers end at 2 GiB, and an index can take 5 bytes where the weight counts 2.
constexpr double kMaxAssetWeightBytes = std::numeric_limits<int32_t>::max() * 0.4;

void FillAsset(v1::Asset& asset, const Primitive& primitive) {
  WriteGeometryAsset(primitive, asset.mutable_geometry());
}

void FillAsset(v1::Asset& asset, const Image& image) {
  v1::ImageAsset* out = asset.mutable_image();
  out->set_width(image.width);
  out->set_height(image.height);
  out->set_file(image.file.empty() ? EncodePng(image) : image.file);
}

void FillAsset(v1::Asset& asset, const Placements& placements) {
  AddFloats(asset.mutable_placements()->mutable_to_node(), placements);
}

// A larger panorama is averaged down, which keeps the energy of its sun.
void FillAsset(v1::Asset& asset, const Panorama& panorama) {
  const int step = (panorama.width + kPreviewPanoramaWidth - 1) / kPreviewPanoramaWidth;
  const size_t width = (panorama.width + step - 1) / step;
  const size_t height = (panorama.height + step - 1) / step;
  std::vector<glm::vec4> sums(width * height, glm::vec4(0));
  for (size_t i = 0; i < panorama.texels.size(); ++i) {
    sums[i / panorama.width / step * width + i % panorama.width / step] +=
        glm::vec4(panorama.texels[i], 1);
  }
  v1::PanoramaAsset* out = asset.mutable_panorama();
  out->set_width(width);
  out->set_height(height);
  for (const glm::vec4 sum : sums) {
    for (int c = 0; c < 3; ++c) out->add_texels(sum[c] / sum.w);
  }
}

uint64_t WeightOf(const Primitive& p) { return GeometryBytes(p) - 2 * p.indices.size(); }
uint64_t WeightOf(const Image& i) { return i.file.empty() ? i.rgba.size() / 2 : i.file.size(); }
uint64_t WeightOf(const Placements& placements) { return 48 * placements.size(); }
uint64_t WeightOf(const Panorama& panorama) {
  return 12 * std::min<uint64_t>(panorama.texels.size(),
                                 kPreviewPanoramaWidth * kPreviewPanoramaWidth / 2);
}

template <typename T>
std::string IdOf(const T& content) {
  return ContentId(content);
}
std::string IdOf(const Primitive& p) {
  return p.rig != nullptr ? ContentId(p, *p.rig) : ContentId(p);
}

}  // namespace

template <typename T>
AssetIndex::Listing AssetIndex::List(const std::shared_ptr<const T>& content) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * size_after_drop_) DropDeadEntries();
  Entry& entry = entries_[content.get()];
  if (entry.owner.expired()) {
    entry = {content, content.get(), {IdOf(*content), WeightOf(*content)}};
    by_id_[entry.listing.id].push_back(content.get());
  }
  return entry.listing;
}

template AssetIndex::Listing AssetIndex::List(const std::shared_ptr<const Primitive>&);
template AssetIndex::Listing AssetIndex::List(const std::shared_ptr<const Image>&);
template AssetIndex::Listing AssetIndex::List(const std::shared_ptr<const Placements>&);
template AssetIndex::Listing AssetIndex::List(const std::shared_ptr<const Panorama>&);

void AssetIndex::DropDeadEntries() {
  absl::erase_if(entries_, [](const auto& entry) { return entry.second.owner.expired(); });
  by_id_.clear();
  for (const auto& [address, entry] : entries_) by_id_[entry.listing.id].push_back(address);
  size_after_drop_ = entries_.size();
}

absl::Status AssetIndex::Fill(std::string_view id, v1::Asset* asset) {
  std::shared_ptr<const void> owner;
  Entry entry;
  {
    const std::lock_guard lock(mutex_);
    const auto found = by_id_.find(std::string(id));
    for (size_t i = 0; found != by_id_.end() && i < found->second.size() && !owner; ++i) {
      entry = entries_.at(found->second[i]);
      if (entry.listing.id == id) owner = entry.owner.lock();  // Or the address was used again.
    }
  }
  if (!owner) return absl::NotFoundError("the scene has no such asset; it may have been replaced");
  if (static_cast<double>(entry.listing.weight) > kMaxAssetWeightBytes) {
    return absl::ResourceExhaustedError("a mesh is too large to preview; split it");
  }
  std::visit([&](const auto* content) { FillAsset(*asset, *content); }, entry.content);
  return absl::OkStatus();
}

}  // namespace remora
