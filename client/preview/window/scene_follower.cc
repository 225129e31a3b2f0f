#include "client/preview/window/scene_follower.h"

#include <chrono>

#include "client/conversions.h"

namespace remora::preview {
namespace {

// The length of one wait for a new scene. Longer delays the closing of the window, and shorter
// wakes an idle thread more often.
constexpr double kSceneWaitS = 0.1;
// The pause after a failed load. Longer shows the old scene for longer, and shorter floods a server
// that is in trouble.
constexpr std::chrono::seconds kReloadPause(1);

}  // namespace

SceneFollower::SceneFollower(const Client& client)
    : client_(client), loader_(client), thread_([this] { Follow(); }) {}

SceneFollower::~SceneFollower() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  closed_.notify_one();
  loader_.Cancel();
  thread_.join();
}

SceneFollower::Latest SceneFollower::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void SceneFollower::Follow() {
  while (true) {
    const absl::StatusOr<std::shared_ptr<const RenderScene>> scene = Next(latest().scene);
    std::unique_lock lock(mutex_);
    latest_.error = scene.status();
    if (scene.ok()) {
      latest_.scene = *scene;
    } else {
      closed_.wait_for(lock, kReloadPause, [this] { return closing_; });
    }
    if (closing_) return;
  }
}

absl::StatusOr<std::shared_ptr<const RenderScene>> SceneFollower::Next(
    const std::shared_ptr<const RenderScene>& known) {
  const auto description =
      client_.WaitForScene(kSceneWaitS, known ? known->description.get() : nullptr);
  if (description.ok()) return loader_.Load(*description);
  // The window has its own way to show that the server can't be reached.
  const RemoraCode code = description.status().code();
  if (code == kRemoraDeadlineExceeded || code == kRemoraUnavailable) return known;
  return ToAbsl(description.status());
}

}  // namespace remora::preview
