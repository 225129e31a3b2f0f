#include "server/host/animation.h"

#include <algorithm>
#include <utility>

#include "remora/v1/edit.pb.h"
#include "server/scene/built_in.h"

namespace remora {
namespace {

// Shorter, edits take time from the light; longer, the motion is seen to step.
constexpr absl::Duration kFrame = absl::Microseconds(1'000'000 / 30);
// The most that one frame advances the motion. Shorter, it slows down on a busy machine; longer,
// things jump when somebody starts to watch.
constexpr absl::Duration kLongestStep = absl::Milliseconds(200);

SceneUpdate Move(const NodeMotion& node, double unit_scale) {
  v1::EditBatch batch;
  v1::SetNode& edit = *batch.add_edits()->mutable_set_node();
  edit.mutable_node()->set_name(node.name);
  const glm::dvec3 position_m = node.transform.translation_m * unit_scale;
  v1::Vec3& translation = *edit.mutable_values()->mutable_translation_m();
  translation.set_x(position_m.x);
  translation.set_y(position_m.y);
  translation.set_z(position_m.z);
  v1::Quat& rotation = *edit.mutable_values()->mutable_rotation();
  rotation.set_x(node.transform.rotation.x);
  rotation.set_y(node.transform.rotation.y);
  rotation.set_z(node.transform.rotation.z);
  rotation.set_w(node.transform.rotation.w);
  const auto apply = [batch](SceneSnapshot& scene) {
    return scene.name.empty() ? scene.editor.Apply(batch)
                              : absl::FailedPreconditionError("an upload has replaced the scene");
  };
  // A node that an editor has removed just moves no more.
  return {apply, [](const absl::StatusOr<uint64_t>& /*revision*/) {}};
}

}  // namespace

std::vector<SceneUpdate> Animation::Advance(absl::Time now) {
  if (now < next_frame_) return {};
  next_frame_ = now - next_frame_ < kFrame ? next_frame_ + kFrame : now + kFrame;
  const auto before = BuiltInMotion(seconds_);
  seconds_ += absl::ToDoubleSeconds(std::min(now - std::exchange(last_frame_, now), kLongestStep));
  const auto after = BuiltInMotion(seconds_);
  std::vector<SceneUpdate> moves;
  for (size_t i = 0; i < after.size(); ++i) {
    if (after[i].transform != before[i].transform) moves.push_back(Move(after[i], unit_scale_));
  }
  return moves;
}

}  // namespace remora
