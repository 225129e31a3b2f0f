// Applies saved edits to a scene that may have been exported again since they were made.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/scene/editor.h"
#include "server/scene/saved_edits.h"

namespace remora {

// What a world must remember of a replay.
struct ReplayReport {
  // For the next replay, in the terms of the exports that they were made to: the edits that were
  // skipped, and those whose values this export has already.
  SavedEdits kept;
  uint64_t skipped_count = 0;
  // A line for each skipped edit, with the reason, and for each value that an edit overrides.
  std::vector<std::string> notes;
};

// Applies each edit that still fits, in order. A transient edit that does not fit is dropped. The
// context keeps the meshes that the edits make.
ReplayReport ReplayEdits(const SavedEdits& edits, SceneEditor& editor, EditContext& context);

// The edits of `editor`, transient ones too, followed by those that an earlier replay kept.
SavedEdits EditsToCarryOver(const SceneEditor& editor, const ReplayReport& earlier);

}  // namespace remora
