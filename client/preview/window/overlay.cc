#include "client/preview/window/overlay.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/viewport.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// Longer hides the picture, and shorter goes before it has been read.
constexpr double kNoticeSeconds = 6;

// Begins a window without frame or input, with its `pivot` at a point.
void BeginCard(const char* id, vec2 point, vec2 pivot) {
  ImGui::SetNextWindowPos(ToImGui(point), ImGuiCond_Always, ToImGui(pivot));
  ImGui::SetNextWindowBgAlpha(0.88f);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, Em() / 3);
  ImGui::Begin(id, nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoInputs |
                   ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoFocusOnAppearing);
  ImGui::PopStyleVar();
}

void Paragraph(const ViewerState& now, ImU32 color, const std::string& text) {
  ImGui::PushTextWrapPos(std::clamp(now.picture_size.x - 3 * Em(), 6 * Em(), 40 * Em()));
  ImGui::TextColored(ImColor(color), "%s", text.c_str());
  ImGui::PopTextWrapPos();
}

void DrawMeters(const ViewerState& now, const Shot& shot) {
  const std::span<const ReadingData> readings = now.renderer->meters();
  for (size_t i = 0; i < std::min(readings.size(), shot.meters.size()); ++i) {
    const std::optional<vec2> pixel =
        Viewport(shot.camera, now.picture_size).Project(shot.meters[i].position_m);
    if (!pixel) continue;
    ImDrawList& canvas = *ImGui::GetForegroundDrawList();
    canvas.AddCircleFilled(ToImGui(*pixel), 0.36f * Em(), kCardColor);
    canvas.AddCircleFilled(ToImGui(*pixel), 0.22f * Em(), IM_COL32_WHITE);

    const ReadingData& reading = readings[i];
    const vec2 pivot = step(now.picture_size - vec2(12, 12) * Em(), *pixel);
    BeginCard(absl::StrCat("meter", i).c_str(), *pixel + (0.5f - pivot) * Em(), pivot);
    ImGui::Text("%s lx", Figure(Photometric(reading.cached_lux + reading.direct_lux)).c_str());
    ImGui::TextDisabled(
        "direct %s\nstreamed %s", Figure(Photometric(reading.direct_lux)).c_str(),
        reading.missed != 0 ? "none yet" : Figure(Photometric(reading.cached_lux)).c_str());
    ImGui::End();
  }
}

void DrawLegend(const ViewerState& now, const Legend& legend) {
  const float width = std::min(30 * Em(), now.picture_size.x - 6 * Em());
  BeginCard("legend", {now.picture_size.x / 2, now.picture_size.y - Em()}, {0.5f, 1});
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const vec2 bar = FromImGui(ImGui::GetCursorScreenPos()) + vec2(1.3f, 1.4f) * Em();
  ImGui::Dummy({width + 2.6f * Em(), 3.6f * Em()});
  const auto write = [&](const std::string& text, vec2 middle) {
    canvas.AddText({middle.x - ImGui::CalcTextSize(text.c_str()).x / 2, middle.y}, IM_COL32_WHITE,
                   text.c_str());
  };
  write(legend.title, bar + vec2(width / 2, -1.4f * Em()));
  const auto stop = [&](int i) {
    return ImColor(legend.palette[i].r, legend.palette[i].g, legend.palette[i].b);
  };
  const auto along = [&](size_t i, size_t count, float down_em) {
    return bar +
           vec2(width * static_cast<float>(i) / static_cast<float>(count - 1), down_em * Em());
  };
  for (int i = 0; i + 1 < kPaletteSize; ++i) {
    canvas.AddRectFilledMultiColor(ToImGui(along(i, kPaletteSize, 0)),
                                   ToImGui(along(i + 1, kPaletteSize, 0.9f)), stop(i), stop(i + 1),
                                   stop(i + 1), stop(i));
  }
  for (size_t i = 0; i < legend.labels.size(); ++i) {
    const size_t count = legend.labels.size();
    canvas.AddLine(ToImGui(along(i, count, 0.9f)), ToImGui(along(i, count, 1.15f)), IM_COL32_WHITE);
    write(legend.labels[i], along(i, count, 1.2f));
  }
  ImGui::End();
}

void DrawMessages(const ViewerState& now, const Workspace& workspace) {
  const bool offline = now.editor != nullptr && !now.stream.connected;
  const bool loading = now.progress < 1 || (now.scene == nullptr && !offline);
  const bool telling = !workspace.notice.empty() && workspace.notice_age_s < kNoticeSeconds;
  const absl::Status& error = now.stream_error.ok() ? now.scene_error : now.stream_error;
  if (!offline && !loading && !telling && error.ok()) return;

  const float top = now.scene == nullptr ? now.picture_size.y * 0.45f : Em();
  BeginCard("messages", {now.picture_size.x / 2, top}, {0.5f, 0});
  if (offline && now.scene == nullptr) {
    Paragraph(now, kBusyColor, absl::StrCat("Connecting to ", now.source, "…"));
  } else if (offline) {
    Paragraph(now, kBadColor, "Connection lost. Showing the last light, and reconnecting…");
  }
  if (!error.ok()) {
    Paragraph(now, offline ? ImGui::GetColorU32(ImGuiCol_TextDisabled) : kBadColor,
              std::string(error.message()));
  }
  if (loading) {
    ImGui::TextUnformatted("Fetching meshes and textures");
    ImGui::ProgressBar(now.progress < 1 ? now.progress : 0, {20 * Em(), 0});
  }
  if (telling) {
    Paragraph(now, workspace.notice_is_error ? kBadColor : kGoodColor, workspace.notice);
  }
  ImGui::End();
}

}  // namespace

void DrawOverlay(const ViewerState& now, const Workspace& workspace,
                 const std::optional<Shot>& drawn) {
  DrawMessages(now, workspace);
  if (!drawn) return;
  const Appearance& appearance = drawn->appearance;
  DrawMeters(now, *drawn);
  if (const auto legend = LegendOf(appearance, now.cell_size_m())) DrawLegend(now, *legend);
  const auto solo = now.editor != nullptr ? now.editor->state().solo : nullptr;
  if (!appearance.indirect || !appearance.direct || solo) {
    BeginCard("left out", vec2(Em()), vec2(0));
    if (!appearance.indirect) Paragraph(now, kBusyColor, "Streamed light is off");
    if (!appearance.direct) Paragraph(now, kBusyColor, "Direct light is off");
    if (solo) Paragraph(now, kBusyColor, "Solo: " + solo->name);
    ImGui::End();
  }
}

}  // namespace remora::preview
