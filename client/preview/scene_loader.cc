#include "client/preview/scene_loader.h"

#include <vector>

#include "client/conversions.h"
#include "client/preview/graphics.h"

namespace remora::preview {
namespace {

// A load moves on to a newer scene this often, and waits this long for each. With less, it fails in
// a world whose content keeps changing; with more, a real loss is told late.
constexpr int kMostNewerScenes = 8;
constexpr double kNewerSceneWaitS = 1;

}  // namespace

absl::StatusOr<std::shared_ptr<const RenderScene>> SceneLoader::Load(
    std::shared_ptr<const RemoraScene> description) {
  absl::Status fetched = FetchAssets(*description);
  for (int i = 0; i < kMostNewerScenes && absl::IsNotFound(fetched); ++i) {
    const auto newer = client_.WaitForScene(kNewerSceneWaitS, description.get());
    if (!newer.ok()) break;
    description = *newer;
    fetched = FetchAssets(*description);
  }
  REMORA_PREVIEW_TRY(fetched);
  RenderScene scene;
  REMORA_GET(scene, builder_.Build(std::move(description), assets_));
  return std::make_shared<const RenderScene>(std::move(scene));
}

absl::Status SceneLoader::FetchAssets(const RemoraScene& description) {
  const std::span listed(description.content->assets, description.content->asset_count);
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
  REMORA_PREVIEW_TRY(ToAbsl(loader_.Fetch(description, missing, keep)));

  Assets used;
  for (const RemoraAssetInfo& asset : listed) used.insert(assets_.extract(asset.id));
  assets_ = std::move(used);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const RenderScene>> LoadRenderScene(const Client& client,
                                                                   double timeout_s) {
  std::shared_ptr<const RemoraScene> description;
  REMORA_GET(description, ToAbsl(client.WaitForScene(timeout_s)));
  return SceneLoader(client).Load(std::move(description));
}

}  // namespace remora::preview
