// A primitive under KHR_draco_mesh_compression, decoded.
#pragma once

#include <memory>

#include "server/scene/gltf/accessor.h"

namespace draco {
class Mesh;
}  // namespace draco

namespace remora::gltf {

// Functions throw Error.
class DracoMesh {
 public:
  // `stated_size` is the larger of the counts of the primitive's indices and positions.
  DracoMesh(Document& document, const Json& extension, uint64_t stated_size);

  [[nodiscard]] Accessor Indices() const;

  // `id` is a value of the extension's "attributes".
  [[nodiscard]] Accessor Attribute(const Json& id, bool normalized) const;

 private:
  std::shared_ptr<const draco::Mesh> mesh_;
};

}  // namespace remora::gltf
