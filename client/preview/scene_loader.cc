#include "client/preview/scene_loader.h"

#include <vector>

#include "client/conversions.h"
#include "client/preview/graphics.h"

namespace remora::preview {

absl::StatusOr<std::shared_ptr<const RenderScene>> SceneLoader::Load(
    std::shared_ptr<const RemoraScene> description) {
  const std::span listed(description->content->assets, description->content->asset_count);
  std::vector<uint32_t> missing;
  for (uint32_t i = 0; i < listed.size(); ++i) {
    if (!assets_.contains(listed[i].id)) missing.push_back(i);
  }
  const auto keep = [&](const RemoraAsset& fetched) {
    absl::StatusOr<Asset> asset = DecodeAsset(fetched);
    if (!asset.ok()) return ToPublic(asset.status());
    assets_[listed[fetched.index].id] = *std::move(asset);
    return Status();
  };
  REMORA_PREVIEW_TRY(ToAbsl(loader_.Fetch(*description, missing, keep)));

  Assets used;
  for (const RemoraAssetInfo& asset : listed) used.insert(assets_.extract(asset.id));
  assets_ = std::move(used);
  RenderScene scene;
  REMORA_GET(scene, BuildRenderScene(std::move(description), assets_));
  return std::make_shared<const RenderScene>(std::move(scene));
}

absl::StatusOr<std::shared_ptr<const RenderScene>> LoadRenderScene(const Client& client,
                                                                   double timeout_s) {
  std::shared_ptr<const RemoraScene> description;
  REMORA_GET(description, ToAbsl(client.WaitForScene(timeout_s)));
  return SceneLoader(client).Load(std::move(description));
}

}  // namespace remora::preview
