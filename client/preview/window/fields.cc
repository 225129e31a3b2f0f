#include <algorithm>
#include <cmath>

#include <glm/gtc/color_space.hpp>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/kelvin.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

bool SliderRow(const char* label, double& value, double low, double high, const char* format,
               bool logarithmic = false) {
  Label(label);
  return ImGui::SliderScalar(absl::StrCat("##", label).c_str(), ImGuiDataType_Double, &value, &low,
                             &high, format, logarithmic ? ImGuiSliderFlags_Logarithmic : 0);
}

// Pickers work in sRGB, like every other that an artist uses.
bool ColorRow(const char* label, dvec4& linear) {
  Label(label);
  const double scale = std::max({linear.r, linear.g, linear.b, 1.0});  // A light's may pass 1.
  vec3 encoded = glm::convertLinearToSRGB(vec3(linear / scale), 2.4f);
  if (!ImGui::ColorEdit3("##color", &encoded.x)) return false;
  linear = dvec4(dvec3(glm::convertSRGBToLinear(clamp(encoded, 0.0f, 1.0f))) * scale, linear.w);
  return true;
}

// The temperatures that the slider offers are this far apart. Larger steps show in the picture.
constexpr int kKelvinStep = 10;
// A colour further than this from a black body's, with both as unit vectors, is called tinted.
// Larger gives a green lamp a temperature, and smaller takes white's away.
constexpr float kMaxTint = 0.04f;

float TintAt(float kelvin, vec3 color) {
  return distance(normalize(KelvinToRgb(kelvin)), Direction(color));
}

float NearestKelvin(vec3 color) {
  float nearest = kLowestKelvin;
  for (int kelvin = kLowestKelvin; kelvin <= static_cast<int>(kHighestKelvin);
       kelvin += kKelvinStep) {
    if (TintAt(static_cast<float>(kelvin), color) < TintAt(nearest, color))
      nearest = static_cast<float>(kelvin);
  }
  return nearest;
}

}  // namespace

std::string NameOr(const std::string& name, const char* kind, uint32_t id) {
  return name.empty() ? absl::StrCat(kind, " ", id) : name;
}

void DrawToolButtons(Workspace& workspace) {
  Label("Gizmo");
  if (RowToggle("Move", 0, 2, workspace.tool == Tool::kMove)) workspace.tool = Tool::kMove;
  Tip("T. Hold Ctrl to move in steps");
  if (RowToggle("Turn", 1, 2, workspace.tool == Tool::kTurn)) workspace.tool = Tool::kTurn;
  Tip("R. Hold Ctrl to turn in steps");
}

void Fields::Begin(const ViewerState& now, const Workspace& workspace) {
  editor_ = now.can_edit() ? now.editor : nullptr;
  gesture_ = workspace.gesture;
  if (editor_ == nullptr || (now.edits_arrived && !ImGui::IsAnyItemActive())) held_id_ = 0;
}

bool Fields::Custom(const char* label, dvec4& value, const std::function<bool(dvec4&)>& widget) {
  const uint32_t id = ImGui::GetID(label);
  if (id == held_id_) value = held_;
  ImGui::PushID(label);
  const bool changed = widget(value);
  ImGui::PopID();
  if (!changed) return false;
  held_id_ = id;
  held_ = value;
  changed_ = label;
  return true;
}

bool Fields::Slider(const char* label, float& value, float low, float high, const char* format,
                    bool logarithmic) {
  dvec4 held(value);
  const bool changed = Custom(
      label, held, [&](dvec4& v) { return SliderRow(label, v.x, low, high, format, logarithmic); });
  value = static_cast<float>(held.x);
  return changed;
}

bool Fields::Vector(const char* label, RemoraDouble3& value, float step, const char* format) {
  dvec4 held(ToGlm(value), 0);
  const bool changed = Custom(label, held, [&](dvec4& v) {
    Label(label);
    return ImGui::DragScalarN("##vector", ImGuiDataType_Double, &v.x, 3, step, nullptr, nullptr,
                              format);
  });
  value = ToPublic(dvec3(held));
  return changed;
}

bool Fields::Color(const char* label, RemoraFloat3& linear) {
  dvec4 held(ToGlm(linear), 0);
  const bool changed = Custom(label, held, [&](dvec4& v) { return ColorRow(label, v); });
  linear = ToPublic(vec3(held));
  return changed;
}

bool Fields::Temperature(const char* label, RemoraFloat3& linear) {
  const vec3 color = ToGlm(linear);
  float kelvin = NearestKelvin(color);
  const char* format = TintAt(kelvin, color) > kMaxTint ? "%.0f K, tinted" : "%.0f K";
  if (!Slider(label, kelvin, kLowestKelvin, kHighestKelvin, format, true)) return false;
  linear = ToPublic(KelvinToRgb(std::round(kelvin / kKelvinStep) * kKelvinStep));
  return true;
}

bool Fields::Check(const char* label, uint32_t& value) {
  dvec4 held(value);
  return Custom(label, held, [&](dvec4& v) {
    bool checked = v.x != 0;
    const bool changed = ImGui::Checkbox(label, &checked);
    v.x = value = checked ? 1 : 0;
    return changed;
  });
}

bool Fields::Radiance(const char* label, RemoraFloat3& nits) {
  const float peak = std::max({nits.x, nits.y, nits.z});
  dvec4 held(peak > 0 ? ToGlm(nits) / peak : vec3(1), peak);
  const bool changed = Custom(label, held, [&](dvec4& v) {
    const bool stronger = SliderRow(label, v.w, 0, 1e5, "%.2f cd/m²", true);
    return ColorRow("Tint", v) || stronger;
  });
  nits = ToPublic(vec3(dvec3(held) * held.w));
  return changed;
}

bool Fields::Direction(RemoraDouble3& direction) {
  dvec4 held(glm::degrees(std::atan2(-direction.x, direction.z)),
             glm::degrees(std::atan2(-direction.y, std::hypot(direction.x, direction.z))), 0, 0);
  const bool changed = Custom("Direction", held, [](dvec4& v) {
    const bool turned = SliderRow("Bearing", v.x, -180, 180, "%.1f°");
    return SliderRow("Elevation", v.y, -90, 90, "%.1f°") || turned;
  });
  const dvec4 rad = glm::radians(held);
  direction = {-std::sin(rad.x) * std::cos(rad.y), -std::sin(rad.y),
               std::cos(rad.x) * std::cos(rad.y)};
  return changed;
}

void Fields::Submit(const RemoraEdit& edit, const std::string& name) const {
  if (editor_ != nullptr) editor_->Submit(edit, name, gesture_);
}

}  // namespace remora::preview
