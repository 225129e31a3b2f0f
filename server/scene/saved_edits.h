// Edits as files hold them: an edits file, or the attachments of a cache file.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "remora/v1/saved_edits.pb.h"
#include "server/scene/editor.h"

namespace remora {

class CacheReader;
class CacheWriter;

struct SavedEdits {
  std::vector<v1::EditRecord> records;  // In the order in which they apply.
  std::vector<AssetRef> assets;         // Those that they name.

  [[nodiscard]] bool empty() const;
};

// An edits file, as one record that knows nothing of its scene.
absl::StatusOr<SavedEdits> ParseEdits(std::string_view edits_file);

// Applies all of them or none, as an editor would who sent them.
absl::Status ApplyEdits(const SavedEdits& edits, SceneEditor& editor);
absl::Status ApplyJson(std::string_view edits_file, SceneEditor& editor);

// Writes the edits that last, and the assets that they name.
void AttachEdits(const SceneEditor& editor, CacheWriter& file);

// Whether the file was lit through the same glass. A fingerprint leaves out how metallic that is,
// and earlier releases did not tint light.
bool HasSameGlass(const SceneEditor& editor, const CacheReader& file);

// It reads no page, so it gives the edits even where the light is damaged.
absl::StatusOr<SavedEdits> ReadAttachedEdits(const CacheReader& file);

// The loaded scene of `editor`, under the file's edits.
absl::StatusOr<SceneEditor> WithAttachedEdits(const SceneEditor& editor, const CacheReader& file);

}  // namespace remora
