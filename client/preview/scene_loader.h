// Makes render scenes of a client's scenes, and keeps their assets from one to the next.
#pragma once

#include <memory>

#include "client/preview/assets.h"
#include "remora/asset_loader.h"

namespace remora::preview {

// One thread at a time loads. Any may ask for the progress, or cancel.
class SceneLoader {
 public:
  // `client` must outlive it.
  explicit SceneLoader(const Client& client) : client_(client), loader_(client) {}

  // Fetches the assets that earlier calls did not, and forgets those that the scene doesn't use. If
  // an edit has taken one of them from the server meanwhile, it loads the scene that follows.
  absl::StatusOr<std::shared_ptr<const RenderScene>> Load(
      std::shared_ptr<const RemoraScene> description);

  // Of the download under way, from 0 to 1. It is 1 while there is none.
  [[nodiscard]] float progress() const { return loader_.progress(); }

  // Makes the present download and all later ones fail at once.
  void Cancel() { loader_.Cancel(); }

 private:
  absl::Status FetchAssets(const RemoraScene& description);

  const Client& client_;
  AssetLoader loader_;
  Assets assets_;
  RenderSceneBuilder builder_;
};

// Waits up to `timeout_s` for the client's scene, and then loads it.
absl::StatusOr<std::shared_ptr<const RenderScene>> LoadRenderScene(const Client& client,
                                                                   double timeout_s);

}  // namespace remora::preview
