// Transforms and poses that wait to be sent: the newest of each node.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/edit/batch.h"

namespace remora {

class Motion {
 public:
  // A server would refuse everyone's motion in a message for one bad number, so these find it
  // first.
  static absl::Status Check(std::span<const RemoraTransform> transforms);
  static absl::Status Check(std::span<const RemoraNodePose> poses);

  // Each replaces the values that it has, and leaves a node's others. They must have been checked.
  void Set(std::span<const RemoraTransform> transforms);
  void Set(std::span<const RemoraNodePose> poses);
  void Set(Motion newer);

  [[nodiscard]] std::vector<uint32_t> Nodes() const;  // Some may be there twice.
  [[nodiscard]] bool has_poses() const { return !poses_.empty(); }
  [[nodiscard]] size_t bytes() const;

  // Batches of one edit, each of which fits a message.
  [[nodiscard]] std::vector<Batch> ToBatches();

 private:
  struct Pose {
    uint32_t node = 0;
    std::vector<float> joint_matrices;
    std::vector<float> morph_weights;
  };

  void MergeLatest();
  Pose& PoseOf(uint32_t node);

  // The last call's list. Looking up its nodes would be most of what that call costs a frame, so it
  // is put off. The next list usually sets the same values, and then takes its place unmerged.
  std::vector<RemoraTransform> latest_;
  std::vector<RemoraTransform> transforms_;  // With no default left in them.
  std::vector<Pose> poses_;
  // Places in those, by node.
  absl::flat_hash_map<uint32_t, uint32_t> transform_places_;
  absl::flat_hash_map<uint32_t, uint32_t> pose_places_;
};

}  // namespace remora
