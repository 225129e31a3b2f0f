#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/conversions.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

constexpr std::array kKindNames = {"point", "sun", "spot", "panel"};  // By RemoraLightKind.

// A new lamp stands this share of the way to the surface in the middle of the picture, and no
// further than this. Larger values put it in that surface, and smaller ones in the camera.
constexpr double kNewLampShareOfFocus = 0.6;
constexpr double kNewLampMaxDistanceM = 5;
// A new light gives this times 2^EV lux, which is two stops over the exposure, at this share of its
// distance from the camera. Larger values wash the picture out, and smaller ones go unnoticed.
constexpr double kNewLightLuxAtEvZero = 10;
constexpr double kNewLampReach = 0.5;
// A new light points ahead, and down by this much for each unit ahead. Larger lights only the
// floor, and smaller casts shadows that the camera can't see.
constexpr double kNewLightDrop = 1.5;
// A new spot light's cone. Wider looks like a point light, and narrower is hard to find.
constexpr float kNewInnerConeRad = 0.35f;
constexpr float kNewOuterConeRad = 0.6f;
// A new rectangle's sides, as a share of its distance. Larger hides the picture, and smaller casts
// shadows like a point's.
constexpr double kNewPanelShare = 0.2;
// The outer cone stays within these, since the server takes none of zero or past a right angle.
constexpr float kMinConeRad = 0.001f;
constexpr float kMaxConeRad = 1.5707f;

std::string UnusedLightName(RemoraLightKind kind, const RemoraScene& description) {
  for (int number = 1;; ++number) {
    std::string name = absl::StrCat("New ", kKindNames[kind], " ", number);
    const auto is_named = [&](const RemoraSceneLight& other) { return other.name == name; };
    if (std::ranges::none_of(LightsOf(description), is_named)) return name;
  }
}

// A light in the air ahead of the camera, or a sun behind it, bright enough to tell at once.
void AddLight(RemoraLightKind kind, const ViewerState& now, const Shot& shot, Fields& fields) {
  const std::string name = UnusedLightName(kind, *now.scene->description);
  const double distance_m = std::min(now.focus_m * kNewLampShareOfFocus, kNewLampMaxDistanceM);
  const double reach_m = distance_m * kNewLampReach;
  const double lux = kNewLightLuxAtEvZero * std::exp2(shot.appearance.ev100);
  const double intensity = kind == kRemoraDirectionalLight ? lux : lux * reach_m * reach_m;
  RemoraEdit edit{
      .kind = kRemoraAddLight,
      .new_name = name.c_str(),
      .fields = kRemoraFieldKind | kRemoraFieldIntensity | kRemoraFieldPosition |
                kRemoraFieldDirection | kRemoraFieldInnerCone | kRemoraFieldOuterCone,
      .light = {.kind = kind,
                .intensity = static_cast<float>(intensity),
                .position_m = ToPublic(shot.camera.position_m + shot.camera.forward * distance_m),
                .direction = ToPublic(shot.camera.forward - dvec3(0, kNewLightDrop, 0)),
                .inner_cone_rad = kNewInnerConeRad,
                .outer_cone_rad = kNewOuterConeRad}};
  if (kind == kRemoraRectangleLight) {
    edit.fields |= kRemoraFieldWidth | kRemoraFieldHeight;
    edit.light.width_m = edit.light.height_m = static_cast<float>(distance_m * kNewPanelShare);
  }
  fields.Submit(edit, absl::StrCat("Add ", name));
}

void DrawLightList(std::span<const RemoraSceneLight> lights, Workspace& workspace) {
  ImGui::BeginChild("lights", {0, 4.5f * ImGui::GetTextLineHeightWithSpacing()});
  ImGui::Spacing();
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(lights.size()));
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const RemoraSceneLight& light = lights[i];
      ImGui::PushID(i);
      if (ListRow(NameOf(light) + (light.values.muted != 0 ? "  (muted)" : ""),
                  light.id == workspace.light, !Shines(light))) {
        workspace.light = light.id;
      }
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

void DrawCone(const RemoraLightValues& values, RemoraEdit& edit, Fields& fields) {
  const auto set = [&](float outer_rad, float blend) {
    edit.fields |= kRemoraFieldInnerCone | kRemoraFieldOuterCone;
    edit.light.outer_cone_rad = std::clamp(outer_rad, kMinConeRad, kMaxConeRad);
    edit.light.inner_cone_rad = edit.light.outer_cone_rad * std::clamp(1 - blend, 0.0f, 1.0f);
  };
  float angle = glm::degrees(2 * values.outer_cone_rad);
  float blend = 1 - values.inner_cone_rad / std::max(values.outer_cone_rad, 1e-6f);
  if (fields.Slider("Cone", angle, 1, 180, "%.0f°")) set(glm::radians(angle / 2), blend);
  if (fields.Slider("Softness", blend, 0, 1, "%.2f")) set(values.outer_cone_rad, blend);
}

void DrawSize(RemoraEdit& edit, Fields& fields) {
  RemoraLightValues& values = edit.light;
  const auto side = [&](const char* label, float& length_m, uint64_t field) {
    if (fields.Slider(label, length_m, 0, 20, "%.2f m", true)) edit.fields |= field;
  };
  if (values.kind == kRemoraRectangleLight) {
    side("Width", values.width_m, kRemoraFieldWidth);
    side("Height", values.height_m, kRemoraFieldHeight);
  } else if (!IsSun(values)) {
    side("Radius", values.radius_m, kRemoraFieldRadius);
  } else if (float degrees = glm::degrees(values.angular_diameter_rad);
             fields.Slider("Diameter", degrees, 0, 45, "%.2f°", true)) {
    values.angular_diameter_rad = glm::radians(degrees);
    edit.fields |= kRemoraFieldAngularDiameter;
  }
  Tip("A larger light casts softer shadows");
}

void DrawLightButtons(const RemoraSceneLight& light, const ViewerState& now, Workspace& workspace,
                      Fields& fields) {
  const auto solo = now.editor != nullptr ? now.editor->state().solo : nullptr;
  if (RowToggle("Mute", 0, 3, light.values.muted != 0)) workspace.toggle_muting = Muting::kMute;
  Tip("Switches it off, and keeps its values (M)");
  if (RowToggle("Solo", 1, 3, solo && solo->light == light.id)) {
    workspace.toggle_muting = Muting::kSolo;
  }
  Tip("Mutes all other lights for a while (I)");
  if (RowButton("Remove", 2, 3)) {
    fields.Submit({.kind = kRemoraRemoveLight, .id = light.id}, "Remove " + NameOf(light));
  }
}

void DrawLightFields(const RemoraSceneLight& light, Fields& fields) {
  RemoraEdit edit{.kind = kRemoraSetLight, .id = light.id, .light = light.values};
  RemoraLightValues& values = edit.light;
  if (fields.Slider("Intensity", values.intensity, 0, IsSun(values) ? 2e5f : 2e6f,
                    IsSun(values) ? "%.1f lx" : "%.1f cd", true)) {
    edit.fields |= kRemoraFieldIntensity;
  }
  Tip("Ctrl+click to type a value");
  if (fields.Color("Colour", values.color)) edit.fields |= kRemoraFieldColor;
  if (fields.Temperature("Temperature", values.color)) edit.fields |= kRemoraFieldColor;
  DrawSize(edit, fields);
  if (values.kind != kRemoraPointLight && fields.Direction(values.direction)) {
    edit.fields |= kRemoraFieldDirection;
  }
  if (values.kind == kRemoraSpotLight) DrawCone(light.values, edit, fields);
  if (!IsSun(values)) {
    if (fields.Vector("Position", values.position_m, kDragStepM, "%.2f")) {
      edit.fields |= kRemoraFieldPosition;
    }
    if (fields.Slider("Range", values.range_m, 0, 200,
                      values.range_m > 0 ? "%.1f m" : "%.1f (unlimited)", true)) {
      edit.fields |= kRemoraFieldRange;
    }
  }
  if (fields.Check("Baked", values.baked)) edit.fields |= kRemoraFieldBaked;
  Tip("Its direct light is streamed too, with soft shadows, and costs a client nothing");
  ImGui::SameLine(kLabelWidthEm * Em());
  if (fields.Check("No shadow", values.no_shadow)) edit.fields |= kRemoraFieldNoShadow;
  Tip("Nothing blocks its direct light");
  if (edit.fields != 0) fields.Submit(edit, absl::StrCat(NameOf(light), ": ", fields.changed()));
}

}  // namespace

void DrawLightsPanel(const ViewerState& now, Workspace& workspace, Fields& fields) {
  const std::span<const RemoraSceneLight> lights = LightsOf(*now.scene->description);
  if (workspace.light == 0 && !lights.empty()) workspace.light = lights.front().id;
  DrawLightList(lights, workspace);
  ImGui::BeginDisabled(!now.can_edit());
  for (int kind = 0; kind < std::ssize(kKindNames); ++kind) {
    if (RowButton(absl::StrCat("+ ", kKindNames[kind]).c_str(), kind, kKindNames.size())) {
      AddLight(static_cast<RemoraLightKind>(kind), now, workspace.shot, fields);
    }
  }
  if (const RemoraSceneLight* selected = FindById(lights, workspace.light)) {
    Heading(NameOf(*selected).c_str());
    ImGui::PushID(static_cast<int>(selected->id));
    DrawLightButtons(*selected, now, workspace, fields);
    DrawLightFields(*selected, fields);
    DrawToolButtons(workspace);
    ImGui::PopID();
  }
  ImGui::EndDisabled();
  if (const int count = now.renderer->unshadowed_lights(); count > 0) {
    Hint(
        absl::StrFormat("The %d lights that matter least here cast no shadow in the preview. "
                        "The streamed light has all shadows.",
                        count));
  }
}

}  // namespace remora::preview
