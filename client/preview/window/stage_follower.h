// Keeps a stage up with a session's scene, through edits and swaps, on a thread of its own.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "client/preview/stage_loader.h"

namespace remora::preview {

class StageFollower {
 public:
  struct Latest {
    std::shared_ptr<const Stage> stage;  // The last good one. Null at first.
    absl::Status error;                  // Why there is no newer one. It keeps trying.
  };

  // `session` must outlive it.
  explicit StageFollower(Session& session);
  StageFollower(const StageFollower&) = delete;
  StageFollower& operator=(const StageFollower&) = delete;
  ~StageFollower();

  [[nodiscard]] Latest latest() const;
  [[nodiscard]] float progress() const { return loader_.progress(); }

 private:
  void Follow();

  Session& session_;
  StageLoader loader_;
  mutable std::mutex mutex_;
  Latest latest_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace remora::preview
