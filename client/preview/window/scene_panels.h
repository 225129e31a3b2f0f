// The panels that edit the world: its lights and sky, and its nodes and materials.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "client/preview/window/workspace.h"

namespace remora::preview {

// What dragging a number by one pixel adds to it. Larger steps make it hard to hit a value, and
// smaller ones make a useful change a long drag.
inline constexpr float kDragStepM = 0.01f;
inline constexpr float kDragStepDegrees = 0.5f;
inline constexpr float kDragStepScale = 0.005f;

// Widgets whose values live on the server. From the moment one is changed until the server's scene
// has caught up, it shows what the artist set.
class Fields {
 public:
  // Call it at the start of each frame.
  void Begin(const ViewerState& now, const Workspace& workspace);

  // Each draws a labelled widget, and returns true if it changed the value.
  bool Slider(const char* label, float& value, float low, float high, const char* format,
              bool logarithmic = false);
  bool Vector(const char* label, RemoraDouble3& value, float step, const char* format);
  bool Color(const char* label, RemoraFloat3& linear);
  // Shows the temperature that is nearest to the colour.
  bool Temperature(const char* label, RemoraFloat3& linear);
  bool Check(const char* label, uint32_t& value);
  // A colour and its strength, as one value.
  bool Radiance(const char* label, RemoraFloat3& nits);
  // Where a direction of travel comes from, as a compass bearing and an elevation.
  bool Direction(RemoraDouble3& direction);
  // Any other widget.
  bool Custom(const char* label, dvec4& value, const std::function<bool(dvec4&)>& widget);

  // Sends an edit, under the name that Undo shows.
  void Submit(const RemoraEdit& edit, const std::string& name) const;
  // The label of the last field that changed.
  [[nodiscard]] const std::string& changed() const { return changed_; }

 private:
  Editor* editor_ = nullptr;
  uint64_t gesture_ = 0;
  uint32_t held_id_ = 0;
  dvec4 held_{0};
  std::string changed_;
};

// These need a scene.
void DrawLightsPanel(const ViewerState& now, Workspace& workspace, Fields& fields);
void DrawSkyPanel(const ViewerState& now, Fields& fields);

class NodesPanel {
 public:
  void Draw(const ViewerState& now, Workspace& workspace, Fields& fields);

 private:
  void DrawList(const RemoraScene& description, Workspace& workspace);

  std::string filter_;
  uint32_t shown_node_ = 0;  // The selection when the list last scrolled to it.
};

// A thing's name, or its kind and id if it has none.
std::string NameOr(const std::string& name, const char* kind, uint32_t id);
inline std::string NameOf(const RemoraSceneLight& light) {
  return NameOr(light.name, "Light", light.id);
}
inline std::string NameOf(const RemoraSceneNode& node) {
  return NameOr(node.name, "Node", node.id);
}

// Null if none has that id.
template <typename Thing>
const Thing* FindById(std::span<const Thing> things, uint32_t id) {
  const auto found = std::ranges::find(things, id, &Thing::id);
  return found != things.end() ? &*found : nullptr;
}

inline bool IsSun(const RemoraLightValues& light) { return light.kind == kRemoraDirectionalLight; }
inline bool Shines(const RemoraSceneLight& light) {
  return light.visible != 0 && light.values.intensity > 0;
}

// Picks what the gizmo does.
void DrawToolButtons(Workspace& workspace);

}  // namespace remora::preview
