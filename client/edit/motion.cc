#include "client/edit/motion.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

constexpr uint32_t kRigidFields = kRemoraFieldTranslation | kRemoraFieldRotation;
constexpr uint32_t kTransformFields = kRigidFields | kRemoraFieldScale;
// Each takes 57 bytes at most, so these fit a message.
constexpr int kTransformsPerEdit = 65'536;

uint32_t FieldsOf(const RemoraTransform& transform) {
  return transform.fields != 0 ? transform.fields : kRigidFields;
}

template <typename Vector>
bool IsFiniteXyz(const Vector& v) {
  return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z);
}

const char* FaultOf(const RemoraTransform& transform) {
  const uint32_t fields = FieldsOf(transform);
  if (transform.node == 0) return "`node` is zero";
  if ((fields & ~kTransformFields) != 0) return "`fields` names a value that a transform lacks";
  if ((fields & kRemoraFieldTranslation) != 0 && !IsFiniteXyz(transform.translation_m)) {
    return "the translation is not finite";
  }
  if ((fields & kRemoraFieldRotation) != 0 &&
      !(IsFiniteXyz(transform.rotation) && std::isfinite(transform.rotation.w))) {
    return "the rotation is not finite";
  }
  if ((fields & kRemoraFieldScale) != 0 && !IsFiniteXyz(transform.scale)) {
    return "the scale is not finite";
  }
  return nullptr;
}

absl::Status CheckNodePose(const RemoraNodePose& posed) {
  const RemoraPose& pose = posed.pose;
  if (posed.node == 0) return absl::InvalidArgumentError("`node` is zero");
  if (absl::Status status = CheckPose(pose); !status.ok()) return status;
  const auto finite = [](float x) { return std::isfinite(x); };
  if (!std::all_of(pose.joint_matrices, pose.joint_matrices + 12 * pose.joint_count, finite) ||
      !std::all_of(pose.morph_weights, pose.morph_weights + pose.morph_weight_count, finite)) {
    return absl::InvalidArgumentError("a number is not finite");
  }
  return absl::OkStatus();
}

// It travels as floats, so it is brought to a length that they can hold.
void AppendRotation(const RemoraQuaternion& q, v1::SetTransforms& out) {
  const double longest = std::max({std::abs(q.x), std::abs(q.y), std::abs(q.z), std::abs(q.w)});
  for (const double x : {q.x, q.y, q.z}) {
    out.add_rotations(longest > 0 ? static_cast<float>(x / longest) : 0);
  }
  out.add_rotations(longest > 0 ? static_cast<float>(q.w / longest) : 1);
}

void AppendTransform(const RemoraTransform& transform, v1::SetTransforms& out) {
  out.add_nodes(transform.node);
  if ((transform.fields & kRemoraFieldTranslation) != 0) {
    const RemoraDouble3& t = transform.translation_m;
    for (const double x : {t.x, t.y, t.z}) out.add_translations_m(x);
  }
  if ((transform.fields & kRemoraFieldRotation) != 0) AppendRotation(transform.rotation, out);
  if ((transform.fields & kRemoraFieldScale) != 0) {
    const RemoraFloat3& s = transform.scale;
    for (const float x : {s.x, s.y, s.z}) out.add_scales(x);
  }
}

}  // namespace

absl::Status Motion::Check(std::span<const RemoraTransform> transforms) {
  if (transforms.data() == nullptr && !transforms.empty()) {
    return absl::InvalidArgumentError("`transforms` is null");
  }
  for (size_t i = 0; i < transforms.size(); ++i) {
    if (const char* fault = FaultOf(transforms[i])) {
      return absl::InvalidArgumentError(absl::StrCat("transforms[", i, "]: ", fault));
    }
  }
  return absl::OkStatus();
}

absl::Status Motion::Check(std::span<const RemoraNodePose> poses) {
  if (poses.data() == nullptr && !poses.empty()) {
    return absl::InvalidArgumentError("`poses` is null");
  }
  for (size_t i = 0; i < poses.size(); ++i) {
    if (const absl::Status status = CheckNodePose(poses[i]); !status.ok()) {
      return {status.code(), absl::StrCat("poses[", i, "]: ", status.message())};
    }
  }
  return absl::OkStatus();
}

void Motion::Set(std::span<const RemoraTransform> transforms) {
  const auto sets_the_same = [](const RemoraTransform& a, const RemoraTransform& b) {
    return a.node == b.node && a.fields == b.fields;
  };
  if (!std::ranges::equal(latest_, transforms, sets_the_same)) MergeLatest();
  latest_.assign(transforms.begin(), transforms.end());
}

void Motion::MergeLatest() {
  if (transforms_.empty()) {
    transforms_.reserve(latest_.size());
    transform_places_.reserve(latest_.size());
  }
  for (const RemoraTransform& newer : latest_) {
    const uint32_t fields = FieldsOf(newer);
    const auto [place, added] = transform_places_.try_emplace(newer.node, transforms_.size());
    if (added) {
      transforms_.emplace_back(newer).fields = fields;
      continue;
    }
    RemoraTransform& kept = transforms_[place->second];
    kept.fields |= fields;
    if ((fields & kRemoraFieldTranslation) != 0) kept.translation_m = newer.translation_m;
    if ((fields & kRemoraFieldRotation) != 0) kept.rotation = newer.rotation;
    if ((fields & kRemoraFieldScale) != 0) kept.scale = newer.scale;
  }
  latest_.clear();
}

void Motion::Set(std::span<const RemoraNodePose> poses) {
  for (const auto& [node, pose] : poses) {
    Pose& kept = PoseOf(node);
    if (pose.joint_count > 0) {
      kept.joint_matrices.assign(pose.joint_matrices, pose.joint_matrices + 12 * pose.joint_count);
    }
    if (pose.morph_weight_count > 0) {
      kept.morph_weights.assign(pose.morph_weights, pose.morph_weights + pose.morph_weight_count);
    }
  }
}

void Motion::Set(Motion newer) {
  Set(newer.transforms_);
  Set(newer.latest_);
  for (Pose& pose : newer.poses_) {
    Pose& kept = PoseOf(pose.node);
    if (!pose.joint_matrices.empty()) kept.joint_matrices = std::move(pose.joint_matrices);
    if (!pose.morph_weights.empty()) kept.morph_weights = std::move(pose.morph_weights);
  }
}

Motion::Pose& Motion::PoseOf(uint32_t node) {
  const auto [place, added] = pose_places_.try_emplace(node, poses_.size());
  if (added) poses_.emplace_back().node = node;
  return poses_[place->second];
}

std::vector<uint32_t> Motion::Nodes() const {
  std::vector<uint32_t> nodes;
  nodes.reserve(latest_.size() + transforms_.size() + poses_.size());
  for (const RemoraTransform& transform : latest_) nodes.push_back(transform.node);
  for (const RemoraTransform& transform : transforms_) nodes.push_back(transform.node);
  for (const Pose& pose : poses_) nodes.push_back(pose.node);
  return nodes;
}

size_t Motion::bytes() const {
  size_t bytes = (latest_.size() + transforms_.size()) * sizeof(RemoraTransform);
  for (const Pose& pose : poses_) {
    bytes +=
        sizeof(Pose) + sizeof(float) * (pose.joint_matrices.size() + pose.morph_weights.size());
  }
  return bytes;
}

std::vector<Batch> Motion::ToBatches() {
  MergeLatest();
  std::vector<Batch> batches;
  const auto add_edit = [&] { return batches.emplace_back().message->add_edits(); };
  // A list of SetTransforms has numbers for every node or for none, so nodes go by their fields.
  std::map<uint32_t, v1::SetTransforms*> open;
  for (const RemoraTransform& transform : transforms_) {
    v1::SetTransforms*& edit = open[transform.fields];
    if (edit == nullptr || edit->nodes_size() == kTransformsPerEdit) {
      edit = add_edit()->mutable_set_transforms();
    }
    AppendTransform(transform, *edit);
  }
  for (const Pose& pose : poses_) {
    v1::SetPose& edit = *add_edit()->mutable_set_pose();
    edit.set_node(pose.node);
    edit.mutable_joint_matrices()->Add(pose.joint_matrices.begin(), pose.joint_matrices.end());
    edit.mutable_morph_weights()->Add(pose.morph_weights.begin(), pose.morph_weights.end());
  }
  for (Batch& batch : batches) batch.message_bytes = batch.message->ByteSizeLong();
  return batches;
}

}  // namespace remora
