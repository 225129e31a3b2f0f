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
