// A scene's edits as attachments of a cache file.
#pragma once

#include "absl/status/statusor.h"
#include "server/scene/editor.h"

namespace remora {

class CacheReader;
class CacheWriter;

// Writes the edits that last, and the assets that they name.
void AttachEdits(const SceneEditor& editor, CacheWriter& file);

// The loaded scene of `editor`, under the file's edits.
absl::StatusOr<SceneEditor> WithAttachedEdits(const SceneEditor& editor, const CacheReader& file);

}  // namespace remora
