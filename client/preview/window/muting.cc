#include "client/preview/window/muting.h"

#include <vector>

#include "client/preview/window/editor.h"
#include "client/preview/window/scene_panels.h"

namespace remora::preview {
namespace {

RemoraEdit MutingEdit(const RemoraSceneLight& light, bool muted) {
  return {.kind = kRemoraSetLight,
          .id = light.id,
          .fields = kRemoraFieldMuted,
          .light = {.muted = muted}};
}

}  // namespace

void ToggleMute(const RemoraSceneLight& light, Editor& editor) {
  const bool mute = light.values.muted == 0;
  editor.Submit(MutingEdit(light, mute), (mute ? "Mute " : "Unmute ") + NameOf(light));
}

void SetSolo(const RemoraSceneLight* light, const RemoraScene& scene, Editor& editor) {
  const std::shared_ptr<const Solo> present = editor.state().solo;
  if (light == nullptr && present == nullptr) return;
  Solo solo = present != nullptr ? *present : Solo();
  std::vector<RemoraEdit> edits;
  for (const RemoraSceneLight& other : LightsOf(scene)) {
    const uint32_t before =
        solo.muted_before.try_emplace({other.id, other.name}, other.values.muted).first->second;
    edits.push_back(MutingEdit(other, light != nullptr ? other.id != light->id : before != 0));
  }
  if (light == nullptr) return editor.SubmitSolo(std::move(edits), "Leave solo", nullptr);
  solo.light = light->id;
  solo.name = NameOf(*light);
  editor.SubmitSolo(std::move(edits), "Solo " + solo.name, std::make_shared<Solo>(solo));
}

}  // namespace remora::preview
