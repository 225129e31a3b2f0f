// Poses meshes on a device, many at a time.
#pragma once

#include <memory>
#include <span>

#include "server/world/trees.h"

namespace remora {

// A mesh in one pose. A new pose gets a new one, so earlier states of the scene keep theirs.
struct PosedTree {
  std::shared_ptr<const TriangleTree> rest;  // It has a rig.
  std::shared_ptr<const Deformation> deformation;
  TriangleTree tree{};
  Aabb box{};  // In the mesh's space.
};

class Poser {
 public:
  // The trees must outlive it.
  Poser(Device& device, Trees& trees) : device_(device), trees_(trees), uploader_(device) {}

  // Gives each its tree and its box.
  absl::Status Pose(std::span<const std::shared_ptr<PosedTree>> poses);

 private:
  Device& device_;
  Trees& trees_;
  Uploader uploader_;
  Buffer<vec3> positions_;
  Buffer<Aabb> boxes_;
  Buffer<Aabb> bounds_;
};

}  // namespace remora
