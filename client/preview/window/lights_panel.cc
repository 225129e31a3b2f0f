#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/conversions.h"
#include "client/preview/window/overlay.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// The most lamps that show as handles. More make the window slow, since each is a window of ImGui.
constexpr int kMaxHandles = 256;
constexpr std::array kKindNames = {"point", "sun", "spot"};  // By RemoraLightKind.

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
// The outer cone stays within these, since the server takes none of zero or past a right angle.
constexpr float kMinConeRad = 0.001f;
constexpr float kMaxConeRad = 1.5707f;

bool IsSun(const RemoraLightValues& values) { return values.kind == kRemoraDirectionalLight; }

std::string LightName(const RemoraSceneLight& light) {
  return NameOr(light.name, "Light", light.id);
}

// An edit of the light that changes nothing until its `fields` are set.
RemoraEdit EditOf(const RemoraSceneLight& light) {
  return {.kind = kRemoraSetLight, .id = light.id, .light = light.values};
}

void SubmitLightEdit(const RemoraSceneLight& light, const RemoraEdit& edit, Fields& fields) {
  fields.Submit(edit, absl::StrCat(LightName(light), ": ", fields.changed()));
}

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
  const RemoraEdit edit{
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
      const bool dark = light.visible == 0 || light.values.intensity == 0;
      if (ListRow(LightName(light), light.id == workspace.light, dark)) workspace.light = light.id;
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

void DrawLightFields(const RemoraSceneLight& light, Fields& fields) {
  RemoraEdit edit = EditOf(light);
  RemoraLightValues& values = edit.light;
  if (fields.Slider("Intensity", values.intensity, 0, 2e5f, IsSun(values) ? "%.1f lx" : "%.1f cd",
                    true)) {
    edit.fields |= kRemoraFieldIntensity;
  }
  Tip("Ctrl+click to type a value");
  if (fields.Color("Colour", values.color)) edit.fields |= kRemoraFieldColor;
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
  if (edit.fields != 0) SubmitLightEdit(light, edit, fields);

  ImGui::SameLine(kLabelWidthEm * Em());
  if (RowButton("Remove", 0, 1)) {
    fields.Submit({.kind = kRemoraRemoveLight, .id = light.id},
                  absl::StrCat("Remove ", LightName(light)));
  }
}

void DrawSky(const RemoraScene& scene, Fields& fields) {
  Heading("Sky");
  RemoraEdit edit{.kind = kRemoraSetSky, .sky = scene.sky, .physical_sky = scene.physical_sky};
  if (fields.Radiance("Brightness", edit.sky.radiance_nits)) edit.fields |= kRemoraFieldRadiance;
  if (fields.Check("Panorama", edit.sky.panorama)) edit.fields |= kRemoraFieldPanorama;
  Tip("The world's image of the sky, if it has one. Brightness multiplies it");
  float degrees = std::remainder(glm::degrees(scene.sky.rotation_rad), 360.0f);
  if (scene.sky.panorama != 0 && fields.Slider("Rotation", degrees, -180, 180, "%.0f°")) {
    edit.sky.rotation_rad = glm::radians(degrees);
    edit.fields |= kRemoraFieldSkyRotation;
  }
  RemoraPhysicalSky& physical = edit.physical_sky;
  if (fields.Check("Physical", physical.on)) edit.fields |= kRemoraFieldPhysicalSky;
  Tip("A clear sky that follows the brightest directional light, and dims it as it sinks");
  if (scene.physical_sky.on != 0) {
    if (fields.Slider("Haze", physical.haze, 0, 100, "%.2f", true)) edit.fields |= kRemoraFieldHaze;
    if (fields.Color("Ground", physical.ground_albedo)) edit.fields |= kRemoraFieldGroundAlbedo;
  }
  if (edit.fields != 0) fields.Submit(edit, absl::StrCat("Sky: ", fields.changed()));
}

// Draws one light's handle. True if a drag moved `place_m`, across the view.
bool DragHandle(const RemoraSceneLight& light, const ViewerState& now, Workspace& workspace,
                dvec4& place_m) {
  const Camera& camera = workspace.shot.camera;
  const std::optional<vec2> pixel = Project(now, camera, place_m);
  if (!pixel) return false;
  ImGui::SetNextWindowPos(ToImGui(*pixel - 0.7f * Em()));
  ImGui::SetNextWindowSize(ToImGui(vec2(1.4f * Em())));
  ImGui::Begin(absl::StrCat("handle", light.id).c_str(), nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground |
                   ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoFocusOnAppearing);
  ImGui::InvisibleButton("grip", ToImGui(vec2(1.4f * Em())));
  if (ImGui::IsItemActivated()) workspace.light = light.id;
  const bool dragged = ImGui::IsItemActive() && ImGui::IsMouseDragging(0, 2);
  const bool named = ImGui::IsItemHovered() || workspace.light == light.id;
  ImGui::End();

  ImDrawList& canvas = *ImGui::GetForegroundDrawList();
  canvas.AddCircleFilled(ToImGui(*pixel), 0.55f * Em(), IM_COL32(20, 20, 20, 200));
  canvas.AddCircleFilled(ToImGui(*pixel), 0.3f * Em(), kBusyColor);
  if (named) canvas.AddCircle(ToImGui(*pixel), 0.6f * Em(), IM_COL32_WHITE, 0, 1.5f);

  const glm::dvec2 drag = FromImGui(ImGui::GetIO().MouseDelta) / now.picture_size.y;
  if (!dragged || drag == glm::dvec2(0)) return false;
  Camera panned = camera;
  Pan(panned, dot(dvec3(place_m) - camera.position_m, camera.forward), drag);
  place_m += dvec4(camera.position_m - panned.position_m, 0);
  return true;
}

}  // namespace

void DrawLightsPanel(const ViewerState& now, Workspace& workspace, Fields& fields) {
  const std::span<const RemoraSceneLight> lights = LightsOf(*now.scene->description);
  auto selected = std::ranges::find(lights, workspace.light, &RemoraSceneLight::id);
  if (workspace.light == 0 && !lights.empty()) {
    selected = lights.begin();
    workspace.light = selected->id;
  }
  DrawLightList(lights, workspace);
  ImGui::BeginDisabled(!now.can_edit());
  for (int kind = 0; kind < 3; ++kind) {
    if (RowButton(absl::StrCat("+ ", kKindNames[kind]).c_str(), kind, 3)) {
      AddLight(static_cast<RemoraLightKind>(kind), now, workspace.shot, fields);
    }
  }
  if (selected != lights.end()) {
    Heading(LightName(*selected).c_str());
    ImGui::PushID(static_cast<int>(selected->id));
    DrawLightFields(*selected, fields);
    ImGui::PopID();
  }
  DrawSky(*now.scene->description, fields);
  ImGui::EndDisabled();
  if (const int count = now.renderer->unshadowed_lights(); count > 0) {
    Hint(
        absl::StrFormat("The %d lights that matter least here cast no shadow in the preview. "
                        "The streamed light has all shadows.",
                        count));
  }
}

void DrawLightHandles(const ViewerState& now, Workspace& workspace, Fields& fields) {
  if (!now.can_edit()) return;
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowMinSize, {1, 1});
  for (int shown = 0; const RemoraSceneLight& light : LightsOf(*now.scene->description)) {
    if (IsSun(light.values) || (++shown > kMaxHandles && light.id != workspace.light)) continue;
    dvec4 place_m(ToGlm(light.values.position_m), 1);
    ImGui::PushID(static_cast<int>(light.id));
    if (fields.Custom("Position", place_m,
                      [&](dvec4& v) { return DragHandle(light, now, workspace, v); })) {
      RemoraEdit edit = EditOf(light);
      edit.fields = kRemoraFieldPosition;
      edit.light.position_m = ToPublic(dvec3(place_m));
      SubmitLightEdit(light, edit, fields);
    }
    ImGui::PopID();
  }
  ImGui::PopStyleVar(2);
}

}  // namespace remora::preview
