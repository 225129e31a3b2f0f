// A scene as it was loaded, and as edits have left it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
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
  explicit SceneEditor(Scene loaded, const SceneLimits& limits = {});

  [[nodiscard]] const Scene& loaded() const;
  [[nodiscard]] const Scene& scene() const;
  [[nodiscard]] const IndexedScene& indexed() const { return *edited_; }

  // 16 bytes that name the loaded scene, scene flags included and edits not. A cache file belongs
  // to a fingerprint and holds the NetEdits() that its light has.
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

  // Applies all of a batch or none of it, and fills `result` but for its revision. It takes time
  // for what the batch touches, whatever the size of the scene.
  absl::Status Apply(const v1::EditBatch& batch, EditContext& context, v1::EditResult* result);
  // As an editor, with no assets.
  absl::Status Apply(const v1::EditBatch& batch, v1::EditResult* result = nullptr);

  // The same for an edits file. Errors name the file. Its edits may name the file's own assets, and
  // `assets`.
  absl::Status ApplyFile(const std::filesystem::path& path);
  absl::Status ApplyJson(std::string_view edits_file, std::vector<AssetRef> assets = {});

  // Applies the edits of another scene, with their owners and leases. Returns why each was refused
  // that was. The context keeps the meshes that they make.
  std::vector<absl::Status> TakeOverEdits(const SceneEditor& other, EditContext& context);

  // Leaves out so many of the ids that edits would get next.
  void SkipIds(uint32_t count);

  // Removes the transient things of the leases that have ended. False if there were none.
  bool Vanish(absl::FunctionRef<bool(const std::string& lease)> has_ended);
  [[nodiscard]] bool has_transients() const;
  [[nodiscard]] SceneEditor WithoutTransients() const;

  // The shortest way from loaded() to scene(), and the uploaded assets that it names.
  [[nodiscard]] v1::EditBatch NetEdits() const;
  [[nodiscard]] std::string NetEditsJson() const;  // As an edits file, without the assets.
  [[nodiscard]] std::vector<AssetRef> Assets() const;

  [[nodiscard]] Bounds bounds() const;  // It reads every instance.

 private:
  std::string fingerprint_;
  std::shared_ptr<const IndexedScene> loaded_;
  std::shared_ptr<const IndexedScene> edited_;
  SceneLimits limits_;
};

struct OpenedScene {
  SceneEditor editor;
  std::vector<std::string> warnings;
};

// LoadScene, and then the edits file of `options` if it names one.
absl::StatusOr<OpenedScene> OpenScene(const std::filesystem::path& path,
                                      const SceneOptions& options = {});

}  // namespace remora
