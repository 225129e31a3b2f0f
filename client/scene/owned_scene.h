// The protocol's SceneState, as the public API's RemoraScene.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "remora/scene_types.h"

namespace remora {

class CacheReader;
class Connection;

namespace v1 {
class SceneState;
}

// Where a scene came from, and so where its assets are: a server, or else a baked file.
struct SceneSource {
  std::shared_ptr<Connection> connection{};
  std::shared_ptr<const CacheReader> file{};
};

// A RemoraScene with the memory that it points to. Its `content` is this object, so the
// library finds it again from a caller's copy of the struct.
class OwnedScene : private RemoraSceneContent {
 public:
  // Safe on any state: references to what is not there are left out, and fault() says so.
  explicit OwnedScene(std::shared_ptr<const v1::SceneState> state, SceneSource source = {});
  OwnedScene(const OwnedScene&) = delete;
  OwnedScene& operator=(const OwnedScene&) = delete;

  // Null for a struct that the library did not fill.
  static const OwnedScene* Of(const RemoraScene& scene) {
    return static_cast<const OwnedScene*>(scene.content);
  }

  [[nodiscard]] const RemoraScene& scene() const { return scene_; }
  [[nodiscard]] const v1::SceneState& state() const { return *state_; }
  [[nodiscard]] const SceneSource& source() const { return source_; }
  [[nodiscard]] const absl::Status& fault() const { return fault_; }

 private:
  class AssetIndex;

  void ListAssets();
  void ListTextures(const AssetIndex& index);
  void ListMaterials(const AssetIndex& index);
  void ListMeshes(const AssetIndex& index);
  void ListNodes(const AssetIndex& index);
  void NoteMalformed(const char* what);

  const std::shared_ptr<const v1::SceneState> state_;
  const SceneSource source_;
  absl::Status fault_;
  RemoraScene scene_;
  std::string fingerprint_;
  std::vector<std::string> asset_ids_;
  std::vector<RemoraAssetInfo> assets_;
  std::vector<RemoraSceneTexture> textures_;
  std::vector<RemoraSceneMaterial> materials_;
  std::vector<RemoraMaterialContent> material_contents_;
  std::vector<std::vector<RemoraPrimitive>> primitives_;  // By mesh.
  std::vector<RemoraMesh> meshes_;
  std::vector<RemoraSceneNode> nodes_;
  std::deque<RemoraPose> poses_;
  std::vector<RemoraSceneLight> lights_;
  std::vector<RemoraSceneCamera> cameras_;
};

// The error of a call that was given a scene for which OwnedScene::Of is null.
absl::Status ForeignScene();

}  // namespace remora
