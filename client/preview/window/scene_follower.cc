#include "client/preview/window/scene_follower.h"

namespace remora::preview {

SceneFollower::SceneFollower(Session& session)
    : session_(session), loader_(session), thread_([this] { Follow(); }) {}

SceneFollower::~SceneFollower() {
  closing_ = true;
  loader_.Cancel();
  thread_.join();
}

SceneFollower::Latest SceneFollower::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void SceneFollower::Follow() {
  SceneLoader::State loaded;
  auto retry = std::chrono::steady_clock::now();
  for (; !closing_; session_.Wait(std::chrono::milliseconds(100))) {
    if (std::chrono::steady_clock::now() < retry) continue;
    const absl::StatusOr<SceneLoader::State> state = loader_.Poll();
    if (state.ok() && (*state == nullptr || *state == loaded)) continue;
    const absl::StatusOr<std::shared_ptr<const RenderScene>> scene =
        state.ok() ? loader_.Load(*state) : state.status();
    const std::scoped_lock lock(mutex_);
    latest_.error = scene.status();
    if (scene.ok()) {
      latest_.scene = *scene;
      loaded = *state;
    } else {
      retry = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    }
  }
}

}  // namespace remora::preview
