// Mute and solo. Both are edits of the lights' `muted`, so the streamed light follows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "remora/scene_types.h"

namespace remora::preview {

class Editor;

struct Solo {
  uint32_t light = 0;
  std::string name;
  // By id and name, since a new version of the scene may give an id to another light.
  std::map<std::pair<uint32_t, std::string>, uint32_t> muted_before;
};

// For each of these, `scene` must have all the editor's edits. Each is one step to undo.

void ToggleMute(const RemoraSceneLight& light, Editor& editor);
// Mutes all but that light. Null leaves the solo, and mutes just those that were muted before it.
void SetSolo(const RemoraSceneLight* light, const RemoraScene& scene, Editor& editor);

}  // namespace remora::preview
