// Gets the meshes and images of a session's scene, from its server or else its baked file.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "client/preview/assets.h"
#include "client/stream/session.h"

namespace remora::v1 {
class SceneChunk;
}

namespace remora::preview {

// One thread at a time loads. Any may ask for the progress, or cancel.
class SceneLoader {
 public:
  using State = std::shared_ptr<const v1::SceneState>;

  // `session` must outlive it.
  explicit SceneLoader(Session& session) : session_(session) {}

  // The scene's present state, or null while the server has not told it.
  absl::StatusOr<State> Poll();
  // Waits for it. Gives up early on an error that won't pass, such as a refused token.
  absl::StatusOr<State> Await(std::chrono::milliseconds timeout);

  // Fetches the assets that earlier calls did not, and forgets those that `state` doesn't use.
  absl::StatusOr<std::shared_ptr<const RenderScene>> Load(State state);

  // Of the download under way, from 0 to 1. It is 1 while there is none.
  [[nodiscard]] float progress() const { return progress_; }

  // Makes the present download and all later ones fail at once.
  void Cancel();

 private:
  absl::Status ReadFile();
  absl::Status Download(const v1::SceneState& state);
  absl::Status Receive(Call& call, const std::map<std::string, float>& shares);
  // The item that a chunk completes goes into `assets_` or `file_state_`.
  absl::Status AddChunk(const v1::SceneChunk& chunk);

  Session& session_;
  Assets assets_;
  State file_state_;
  std::string frame_;  // The chunks so far of an item.
  std::atomic<float> progress_ = 1;

  std::mutex mutex_;
  Call* call_ = nullptr;
  bool cancelled_ = false;
};

// Awaits the scene and loads it.
absl::StatusOr<std::shared_ptr<const RenderScene>> LoadRenderScene(
    Session& session, std::chrono::milliseconds timeout);

}  // namespace remora::preview
