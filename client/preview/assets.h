// Turns scene.proto's messages into a scene. All that it reads is checked.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/preview/render_scene.h"

namespace remora::v1 {
class Asset;
}

namespace remora::preview {

// One of its members is set.
struct Asset {
  std::shared_ptr<const Geometry> geometry;
  std::shared_ptr<const Bitmap> bitmap;
  std::shared_ptr<const std::vector<dmat4>> placements;
  std::shared_ptr<const FloatImage> panorama;
};
using Assets = std::map<std::string, Asset>;  // By id.

absl::StatusOr<Asset> DecodeAsset(const v1::Asset& message);

// RenderScene::cameras, which needs no assets.
std::vector<Camera> CamerasOf(const v1::SceneState& state);

absl::StatusOr<RenderScene> BuildRenderScene(std::shared_ptr<const v1::SceneState> state,
                                             const Assets& assets);

}  // namespace remora::preview
