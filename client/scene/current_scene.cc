// A client's present scene, from its server or its baked file.
#include "client/client_impl.h"
#include "client/scene/chunks.h"
#include "client/scene/owned_scene.h"

namespace remora {
namespace {

std::shared_ptr<const RemoraScene> Share(const std::shared_ptr<const OwnedScene>& owned) {
  if (owned == nullptr) return nullptr;
  return {owned, &owned->scene()};
}

}  // namespace

std::shared_ptr<const OwnedScene> Client::Impl::ServerScene() {
  const std::lock_guard lock(scene_mutex_);
  std::shared_ptr<const v1::SceneState> state = session_->scene();
  if (state != nullptr && (scene_ == nullptr || state.get() != &scene_->state())) {
    scene_ = std::make_shared<OwnedScene>(std::move(state), SceneSource{session_->connection()});
  }
  return scene_;
}

absl::StatusOr<std::shared_ptr<const OwnedScene>> Client::Impl::FileScene() {
  const std::lock_guard lock(file_scene_mutex_);
  if (file_scene_ == nullptr) {
    absl::StatusOr<std::shared_ptr<const v1::SceneState>> state = ReadSceneState(*session_->file());
    if (!state.ok()) return state.status();
    file_scene_ =
        std::make_shared<OwnedScene>(*std::move(state), SceneSource{.file = session_->file()});
  }
  return file_scene_;
}

std::shared_ptr<const RemoraScene> Client::scene() const { return Share(impl_->ServerScene()); }

Result<std::shared_ptr<const RemoraScene>> Client::WaitForScene(double timeout_s,
                                                                const RemoraScene* known) const {
  const bool live = impl_->session().connection() != nullptr;
  if (live && !impl_->follows_scene()) {
    return Status(kRemoraFailedPrecondition, "the client was opened with `skip_scene`");
  }
  std::shared_ptr<const OwnedScene> scene;
  if (!live) {
    absl::StatusOr<std::shared_ptr<const OwnedScene>> read = impl_->FileScene();
    if (!read.ok()) return ToPublic(read.status());
    scene = *std::move(read);
  }
  const auto is_new = [&](const SessionState& /*state*/) {
    if (live) scene = impl_->ServerScene();
    return scene != nullptr && (known == nullptr || OwnedScene::Of(*known) != scene.get());
  };
  absl::Status status = impl_->WaitUntil(
      is_new, timeout_s,
      known == nullptr ? "the server sent no scene in time" : "the scene has not changed");
  if (status.ok()) status = scene->fault();
  if (!status.ok()) return ToPublic(status);
  return Share(scene);
}

}  // namespace remora
