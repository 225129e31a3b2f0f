// A glTF file that was uploaded to be added to a scene.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/assets/asset.h"

namespace remora {

namespace v1 {
class ModelAsset;
}  // namespace v1

// Its content is split into assets of their own, so that the edits which add it can be saved,
// undone and changed as any others are.
struct Model {
  std::string name;
  Scene scene;                                    // Its meshes and images are left blank.
  std::vector<std::vector<AssetRef>> geometries;  // By mesh and primitive.
  std::vector<AssetRef> images;
  absl::flat_hash_map<uint32_t, AssetRef> placements;  // By node.
  std::vector<std::string> warnings;

  [[nodiscard]] std::vector<AssetRef> Parts() const;
};

// The file is read as glTF has it, in metres, and reaches no other files than those that came.
absl::StatusOr<Model> ReadModel(const v1::ModelAsset& message, uint64_t max_bytes);

// The edits that add the model below the node `root`.
v1::EditBatch SpellOut(const Model& model, uint32_t root, absl::FunctionRef<uint32_t()> new_id);

}  // namespace remora
