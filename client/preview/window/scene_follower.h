// Keeps a scene up with a session's scene, through edits and swaps, on a thread of its own.
#pragma once

#include <atomic>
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

  // `session` must outlive it.
  explicit SceneFollower(Session& session);
  SceneFollower(const SceneFollower&) = delete;
  SceneFollower& operator=(const SceneFollower&) = delete;
  ~SceneFollower();

  [[nodiscard]] Latest latest() const;
  [[nodiscard]] float progress() const { return loader_.progress(); }

 private:
  void Follow();

  Session& session_;
  SceneLoader loader_;
  mutable std::mutex mutex_;
  Latest latest_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace remora::preview
