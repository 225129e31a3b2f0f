// Turns the library's scene and assets into a render scene.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/preview/render_scene.h"

namespace remora::preview {

// One of its members is set.
struct Asset {
  std::shared_ptr<const Geometry> geometry;
  std::shared_ptr<const Bitmap> bitmap;
  std::shared_ptr<const std::vector<dmat4>> placements;
  std::shared_ptr<const FloatImage> panorama;
};
using Assets = std::map<std::string, Asset>;  // By id.

absl::StatusOr<Asset> DecodeAsset(const RemoraAsset& asset);

// RenderScene::cameras, which needs no assets.
std::vector<Camera> CamerasOf(const RemoraScene& description);

absl::StatusOr<RenderScene> BuildRenderScene(std::shared_ptr<const RemoraScene> description,
                                             const Assets& assets);

}  // namespace remora::preview
