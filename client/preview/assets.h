// Turns the library's scene and assets into a render scene.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/preview/poser.h"
#include "client/preview/render_scene.h"
#include "client/preview/sky_painter.h"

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

// Each scene that it builds shares the poses and the sky that have not changed with the last.
class RenderSceneBuilder {
 public:
  absl::StatusOr<RenderScene> Build(std::shared_ptr<const RemoraScene> description,
                                    const Assets& assets);

 private:
  Poser poser_;
  SkyPainter sky_;
};

}  // namespace remora::preview
