#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/preview/messages.h"
#include "client/preview/window/overlay.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

constexpr int kMaxHandles = 256;
constexpr std::array kKindNames = {"point", "sun", "spot"};  // By v1::LightKind.

bool IsSun(const v1::LightValues& values) { return values.kind() == v1::LIGHT_KIND_DIRECTIONAL; }

std::string LightName(const v1::SceneLight& light) {
  return NameOr(light.name(), "Light", light.id());
}

void SubmitValues(const v1::SceneLight& light, const v1::LightValues& values, Fields& fields) {
  v1::Edit edit;
  edit.mutable_set_light()->mutable_light()->set_id(light.id());
  *edit.mutable_set_light()->mutable_values() = values;
  fields.Submit(edit, absl::StrCat(LightName(light), ": ", fields.changed()));
}

// A light in the air ahead of the camera, or a sun behind it, bright enough to tell at once.
void AddLight(v1::LightKind kind, const Situation& now, const Shot& shot, Fields& fields) {
  const auto& lights = now.scene->state->lights();
  v1::Edit edit;
  v1::AddLight& light = *edit.mutable_add_light();
  for (int number = 1; light.name().empty(); ++number) {
    const std::string name = absl::StrCat("New ", kKindNames[kind], " ", number);
    const auto is_named = [&](const v1::SceneLight& other) { return other.name() == name; };
    if (std::none_of(lights.begin(), lights.end(), is_named)) light.set_name(name);
  }
  const double distance_m = std::min(now.focus_m * 0.6, 5.0);
  const double lux = 10 * std::exp2(shot.appearance.ev100);
  v1::LightValues& values = *light.mutable_values();
  values.set_kind(kind);
  values.set_intensity(static_cast<float>(IsSun(values) ? lux : lux * distance_m * distance_m / 4));
  ToMessage(shot.camera.position_m + shot.camera.forward * distance_m, values.mutable_position_m());
  ToMessage(shot.camera.forward - dvec3(0, 1.5, 0), values.mutable_direction());
  values.set_inner_cone_rad(0.35f);
  values.set_outer_cone_rad(0.6f);
  fields.Submit(edit, absl::StrCat("Add ", light.name()));
}

void DrawLightList(const v1::SceneState& state, Workspace& workspace) {
  ImGui::BeginChild("lights", {0, 4.5f * ImGui::GetTextLineHeightWithSpacing()});
  ImGui::Spacing();
  ImGuiListClipper clipper;
  clipper.Begin(state.lights_size());
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const v1::SceneLight& light = state.lights(i);
      ImGui::PushID(i);
      const bool dark = !light.visible() || light.values().intensity() == 0;
      if (ListRow(LightName(light), light.id() == workspace.light, dark)) {
        workspace.light = light.id();
      }
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

void DrawCone(const v1::LightValues& values, v1::LightValues& changes, Fields& fields) {
  const auto set = [&](float outer_rad, float blend) {
    changes.set_outer_cone_rad(std::clamp(outer_rad, 0.001f, 1.5707f));
    changes.set_inner_cone_rad(changes.outer_cone_rad() * std::clamp(1 - blend, 0.0f, 1.0f));
  };
  float angle = glm::degrees(2 * values.outer_cone_rad());
  float blend = 1 - values.inner_cone_rad() / std::max(values.outer_cone_rad(), 1e-6f);
  if (fields.Slider("Cone", angle, 1, 180, "%.0f°")) set(glm::radians(angle / 2), blend);
  if (fields.Slider("Softness", blend, 0, 1, "%.2f")) set(values.outer_cone_rad(), blend);
}

void DrawLightFields(const v1::SceneLight& light, Fields& fields) {
  const v1::LightValues& values = light.values();
  v1::LightValues changes;
  if (float intensity = values.intensity();
      fields.Slider("Intensity", intensity, 0, 2e5f, IsSun(values) ? "%.1f lx" : "%.1f cd", true)) {
    changes.set_intensity(intensity);
  }
  Tip("Ctrl+click to type a value");
  if (vec3 color = FromMessage(values.color()); fields.Color("Colour", color)) {
    ToMessage(color, changes.mutable_color());
  }
  if (dvec3 direction = FromMessage(values.direction());
      values.kind() != v1::LIGHT_KIND_POINT && fields.Direction(direction)) {
    ToMessage(direction, changes.mutable_direction());
  }
  if (values.kind() == v1::LIGHT_KIND_SPOT) DrawCone(values, changes, fields);
  if (!IsSun(values)) {
    if (dvec3 place = FromMessage(values.position_m());
        fields.Vector("Position", place, 0.01f, "%.2f")) {
      ToMessage(place, changes.mutable_position_m());
    }
    if (float range_m = values.range_m(); fields.Slider(
            "Range", range_m, 0, 200, range_m > 0 ? "%.1f m" : "%.1f (unlimited)", true)) {
      changes.set_range_m(range_m);
    }
  }
  if (bool baked = values.baked(); fields.Check("Baked", baked)) changes.set_baked(baked);
  Tip("Its direct light is streamed too, with soft shadows, and costs a client nothing");
  if (changes.ByteSizeLong() > 0) SubmitValues(light, changes, fields);

  ImGui::SameLine(6.8f * Em());
  if (RowButton("Remove", 0, 1)) {
    v1::Edit edit;
    edit.mutable_remove_light()->mutable_light()->set_id(light.id());
    fields.Submit(edit, absl::StrCat("Remove ", LightName(light)));
  }
}

void DrawSky(const v1::SceneSky& sky, Fields& fields) {
  Heading("Sky");
  v1::Edit edit;
  if (vec3 nits = FromMessage(sky.radiance_nits()); fields.Radiance("Brightness", nits)) {
    ToMessage(nits, edit.mutable_set_sky()->mutable_radiance_nits());
  }
  if (bool panorama = !sky.panorama().empty(); fields.Check("Panorama", panorama)) {
    edit.mutable_set_sky()->set_panorama(panorama);
  }
  Tip("The image that the server was started with, if any. Brightness multiplies it");
  if (edit.has_set_sky()) fields.Submit(edit, absl::StrCat("Sky: ", fields.changed()));
}

// Draws one light's handle. True if a drag moved `place_m`, across the view.
bool DragHandle(const v1::SceneLight& light, const Situation& now, Workspace& workspace,
                dvec4& place_m) {
  const Camera& camera = workspace.shot.camera;
  const std::optional<vec2> pixel = Project(now, camera, place_m);
  if (!pixel) return false;
  ImGui::SetNextWindowPos(ToImGui(*pixel - 0.7f * Em()));
  ImGui::SetNextWindowSize(ToImGui(vec2(1.4f * Em())));
  ImGui::Begin(absl::StrCat("handle", light.id()).c_str(), nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground |
                   ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoFocusOnAppearing);
  ImGui::InvisibleButton("grip", ToImGui(vec2(1.4f * Em())));
  if (ImGui::IsItemActivated()) workspace.light = light.id();
  const bool dragged = ImGui::IsItemActive() && ImGui::IsMouseDragging(0, 2);
  const bool named = ImGui::IsItemHovered() || workspace.light == light.id();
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

void DrawLightsPanel(const Situation& now, Workspace& workspace, Fields& fields) {
  const v1::SceneState& state = *now.scene->state;
  const auto& lights = state.lights();
  auto selected = std::find_if(lights.begin(), lights.end(), [&](const v1::SceneLight& light) {
    return light.id() == workspace.light;
  });
  if (workspace.light == 0 && !lights.empty()) {
    selected = lights.begin();
    workspace.light = selected->id();
  }
  DrawLightList(state, workspace);
  ImGui::BeginDisabled(!now.can_edit());
  for (int kind = 0; kind < 3; ++kind) {
    if (RowButton(absl::StrCat("+ ", kKindNames[kind]).c_str(), kind, 3)) {
      AddLight(static_cast<v1::LightKind>(kind), now, workspace.shot, fields);
    }
  }
  if (selected != lights.end()) {
    Heading(LightName(*selected).c_str());
    ImGui::PushID(static_cast<int>(selected->id()));
    DrawLightFields(*selected, fields);
    ImGui::PopID();
  }
  DrawSky(state.sky(), fields);
  ImGui::EndDisabled();
  if (const int count = now.renderer->unshadowed_lights(); count > 0) {
    Hint(
        absl::StrFormat("The %d lights that matter least here cast no shadow in the preview. "
                        "The streamed light has all shadows.",
                        count));
  }
}

void DrawLightHandles(const Situation& now, Workspace& workspace, Fields& fields) {
  if (!now.can_edit()) return;
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowMinSize, {1, 1});
  for (int shown = 0; const v1::SceneLight& light : now.scene->state->lights()) {
    if (IsSun(light.values()) || (++shown > kMaxHandles && light.id() != workspace.light)) continue;
    dvec4 place_m(FromMessage(light.values().position_m()), 1);
    ImGui::PushID(static_cast<int>(light.id()));
    if (fields.Custom("Position", place_m,
                      [&](dvec4& v) { return DragHandle(light, now, workspace, v); })) {
      v1::LightValues changes;
      ToMessage(dvec3(place_m), changes.mutable_position_m());
      SubmitValues(light, changes, fields);
    }
    ImGui::PopID();
  }
  ImGui::PopStyleVar(2);
}

}  // namespace remora::preview
