// A mesh or a pose in the types of the client library.
#pragma once

#include <deque>
#include <vector>

#include "remora/client.h"
#include "server/scene/scene.h"

namespace remora::test {

// Its positions, normals, indices and rigs. The mesh and the material's name must outlive it.
class PublicMesh {
 public:
  PublicMesh(const Mesh& mesh, const char* material_name);

  // Gives an edit the parts. They last as long as this object.
  [[nodiscard]] RemoraEdit Into(RemoraEdit edit) const;

 private:
  std::deque<std::vector<const float*>> morph_targets_;
  std::deque<RemoraRig> rigs_;
  std::vector<RemoraMeshPart> parts_;
};

// It points into `pose`.
RemoraPose PublicPose(const Deformation& pose);

}  // namespace remora::test
