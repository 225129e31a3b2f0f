// Keeps a render scene up with a client's scene, through edits and swaps, on a thread of its own.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/preview/scene_loader.h"

namespace remora::preview {

class SceneFollower {
 public:
  struct Latest {
    std::shared_ptr<const RenderScene> scene;  // The last good one. Null at first.
    absl::Status error;                        // Why there is no newer one. It keeps trying.
  };

  // `client` must outlive it.
  explicit SceneFollower(const Client& client);
  SceneFollower(const SceneFollower&) = delete;
  SceneFollower& operator=(const SceneFollower&) = delete;
  ~SceneFollower();

  [[nodiscard]] Latest latest() const;
  [[nodiscard]] float progress() const { return loader_.progress(); }

 private:
  void Follow();
  // The scene after `known`, or `known` itself if none comes soon.
  absl::StatusOr<std::shared_ptr<const RenderScene>> Next(
      const std::shared_ptr<const RenderScene>& known);

  const Client& client_;
  SceneLoader loader_;
  mutable std::mutex mutex_;
  std::condition_variable closed_;
  Latest latest_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace remora::preview
