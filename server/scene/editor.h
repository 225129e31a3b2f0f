// A scene as it was loaded, and as edits have left it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/scene/edit_context.h"
#include "server/scene/hierarchy.h"
#include "server/scene/load.h"
#include "server/scene/scene.h"

namespace remora {

struct IndexedScene;

namespace v1 {
class EditBatch;
class EditResult;
}  // namespace v1

// A value that is cheap to copy: to take a batch back, edit a copy and drop it. It keeps no
// history, so its size follows the scene however many edits pass through. One thread may read a
// copy while another edits the original.
class SceneEditor {
 public:
  // RESOURCE_EXHAUSTED if the scene does not fit the limits' memory budget.
  static absl::StatusOr<SceneEditor> Create(Scene loaded, const SceneLimits& limits);
  // For limits that have no budget.
  explicit SceneEditor(Scene loaded, const SceneLimits& limits = {});

  [[nodiscard]] const Scene& loaded() const;
  [[nodiscard]] const Scene& scene() const;
  [[nodiscard]] const IndexedScene& indexed() const { return *edited_; }
  [[nodiscard]] const IndexedScene& indexed_loaded() const { return *loaded_; }
  [[nodiscard]] SceneEditor WithoutEdits() const;

  // 16 bytes that name the loaded scene, scene flags included and edits not. A cache file belongs
  // to a fingerprint and holds the NetEditsJson() that its light has.
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

  // Applies all of a batch or none of it, and fills `result` but for its revision. It takes time
  // for what the batch touches, whatever the size of the scene.
  absl::Status Apply(const v1::EditBatch& batch, EditContext& context, v1::EditResult* result);
  // As an editor, with no assets.
  absl::Status Apply(const v1::EditBatch& batch, v1::EditResult* result = nullptr);

  // For a scene that has been given the edits of `other`: what is transient there is so here.
  void TakeOverLeases(const SceneEditor& other);

  // Leaves out so many of the ids that edits would get next.
  void SkipIds(uint32_t count);

  // Removes the transient things of the leases that have ended. False if there were none.
  bool Vanish(absl::FunctionRef<bool(const std::string& lease)> has_ended);
  [[nodiscard]] bool has_transients() const;
  [[nodiscard]] SceneEditor WithoutTransients() const;

  // The shortest way from loaded() to scene(), and the uploaded assets that it names.
  [[nodiscard]] v1::EditBatch NetEdits() const;
  [[nodiscard]] std::string NetEditsJson() const;  // As an edits file, less assets and cameras.
  [[nodiscard]] std::vector<AssetRef> Assets() const;

  // The way from an editor that this one is an edited copy of. It takes time for what changed.
  [[nodiscard]] v1::EditBatch EditsSince(const SceneEditor& earlier) const;

  [[nodiscard]] Bounds bounds() const;          // It reads every instance.
  [[nodiscard]] uint64_t memory_bytes() const;  // See Footprint.

 private:
  std::string fingerprint_;
  std::shared_ptr<const IndexedScene> loaded_;
  std::shared_ptr<const IndexedScene> edited_;
  SceneLimits limits_;
};

}  // namespace remora
