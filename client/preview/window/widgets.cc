#include "client/preview/window/widgets.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"

namespace remora::preview {

void Heading(const char* text) {
  ImGui::Spacing();
  ImGui::TextColored(ImGui::GetStyleColorVec4(ImGuiCol_CheckMark), "%s", text);
  ImGui::Separator();
}

void Label(const char* text) {
  ImGui::AlignTextToFramePadding();
  ImGui::TextUnformatted(text);
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::SetNextItemWidth(ImGui::GetContentRegionAvail().x);
}

void Hint(const std::string& text) {
  ImGui::PushTextWrapPos(0);
  ImGui::TextDisabled("%s", text.c_str());
  ImGui::PopTextWrapPos();
}

void Tip(const std::string& text) {
  if (ImGui::IsItemHovered() && !ImGui::IsAnyItemActive()) ImGui::SetTooltip("%s", text.c_str());
}

bool RowButton(const char* text, int index, int count, bool enabled) {
  const auto left = static_cast<float>(count - index);
  const float gaps = (left - 1) * ImGui::GetStyle().ItemSpacing.x;
  ImGui::BeginDisabled(!enabled);
  const bool pressed = ImGui::Button(text, {(ImGui::GetContentRegionAvail().x - gaps) / left, 0});
  ImGui::EndDisabled();
  if (index + 1 < count) ImGui::SameLine();
  return pressed;
}

bool RowToggle(const char* text, int index, int count, bool on, bool enabled) {
  ImGui::PushStyleColor(ImGuiCol_Button,
                        ImGui::GetColorU32(on ? ImGuiCol_TabActive : ImGuiCol_Button));
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered,
                        ImGui::GetColorU32(on ? ImGuiCol_TabActive : ImGuiCol_ButtonHovered));
  const bool pressed = RowButton(text, index, count, enabled);
  ImGui::PopStyleColor(2);
  return pressed;
}

bool ListRow(const std::string& text, bool selected, bool dim, float indent) {
  const vec2 corner = FromImGui(ImGui::GetCursorScreenPos()) + vec2(indent + Em() / 3, 0);
  const bool pressed = ImGui::Selectable("##row", selected);
  ImGui::GetWindowDrawList()->AddText(
      ToImGui(corner), ImGui::GetColorU32(dim ? ImGuiCol_TextDisabled : ImGuiCol_Text),
      text.substr(0, text.find('\n')).c_str());
  return pressed;
}

bool TextField(const char* id, const char* hint, std::string& text) {
  std::array<char, 4096> buffer{};
  text.copy(buffer.data(), buffer.size() - 1);
  ImGui::SetNextItemWidth(ImGui::GetContentRegionAvail().x);
  const bool entered = ImGui::InputTextWithHint(id, hint, buffer.data(), buffer.size(),
                                                ImGuiInputTextFlags_EnterReturnsTrue);
  text = buffer.data();
  return entered;
}

ImDrawList& PictureCanvas() {
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::Begin("picture", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground |
                   ImGuiWindowFlags_NoInputs | ImGuiWindowFlags_NoFocusOnAppearing |
                   ImGuiWindowFlags_NoBringToFrontOnFocus);
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  ImGui::End();
  return canvas;
}

void PaintLabel(ImDrawList& canvas, const std::string& text, vec2 pixel, vec2 pivot) {
  const std::string line = text.substr(0, text.find('\n'));
  const vec2 margin = round(vec2(0.4f, 0.15f) * Em());
  const vec2 size = FromImGui(ImGui::CalcTextSize(line.c_str())) + 2.0f * margin;
  const vec2 corner = max(round(pixel - pivot * size), 0.0f);
  canvas.AddRectFilled(ToImGui(corner), ToImGui(corner + size), kCardColor, Em() / 4);
  canvas.AddText(ToImGui(corner + margin), ImGui::GetColorU32(ImGuiCol_Text), line.c_str());
}

std::string Figure(double value) {
  if (!(value > 0)) return "0";
  const int decimals = static_cast<int>(std::clamp(2 - std::floor(std::log10(value)), 0.0, 4.0));
  std::string text = absl::StrFormat("%.*f", decimals, value);
  for (int i = static_cast<int>(text.size()) - 3; decimals == 0 && i > 0; i -= 3) {
    text.insert(text.begin() + i, ',');
  }
  return text;
}

}  // namespace remora::preview
