// Moves the built-in scene's nodes, by the same edits that a client would send.
#pragma once

#include <vector>

#include "absl/time/time.h"
#include "server/host/scene_update.h"

namespace remora {

class Animation {
 public:
  // `unit_scale` is the one that the scene was loaded with.
  explicit Animation(double unit_scale) : unit_scale_(unit_scale) {}

  // The edits that are due, if any. A long time between calls is a pause, not a jump.
  std::vector<SceneUpdate> Advance(absl::Time now);

  [[nodiscard]] absl::Time next_frame() const { return next_frame_; }

 private:
  double unit_scale_;
  double seconds_ = 0;
  absl::Time last_frame_ = absl::InfinitePast();
  absl::Time next_frame_ = absl::InfinitePast();
};

}  // namespace remora
