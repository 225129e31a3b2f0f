#include "client/preview/window/stage_follower.h"

namespace remora::preview {

StageFollower::StageFollower(Session& session)
    : session_(session), loader_(session), thread_([this] { Follow(); }) {}

StageFollower::~StageFollower() {
  closing_ = true;
  loader_.Cancel();
  thread_.join();
}

StageFollower::Latest StageFollower::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void StageFollower::Follow() {
  StageLoader::State loaded;
  auto retry = std::chrono::steady_clock::now();
  for (; !closing_; session_.Wait(std::chrono::milliseconds(100))) {
    if (std::chrono::steady_clock::now() < retry) continue;
    const absl::StatusOr<StageLoader::State> state = loader_.Poll();
    if (state.ok() && (*state == nullptr || *state == loaded)) continue;
    const absl::StatusOr<std::shared_ptr<const Stage>> stage =
        state.ok() ? loader_.Load(*state) : state.status();
    const std::scoped_lock lock(mutex_);
    latest_.error = stage.status();
    if (stage.ok()) {
      latest_.stage = *stage;
      loaded = *state;
    } else {
      retry = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    }
  }
}

}  // namespace remora::preview
