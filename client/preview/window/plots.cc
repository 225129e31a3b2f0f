#include "client/preview/window/plots.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// Together they make a minute. A longer step hides bursts, and a shorter one redraws an idle window
// more often.
constexpr double kPlotStepS = 0.25;
constexpr size_t kPlotPoints = 240;

}  // namespace

bool Plots::Record(const ViewerState& now, double time_s, double frame_ms) {
  const double elapsed_s = time_s - time_s_;
  if (elapsed_s < kPlotStepS) return false;
  const RemoraMirrorStats table = now.renderer->mirror_stats();
  const auto rate = [&](uint64_t total, uint64_t& last) {
    return static_cast<double>(total - std::min(std::exchange(last, total), total)) / elapsed_s;
  };
  const auto missed = std::ranges::count(now.renderer->grid(), 1, &ReadingData::missed);
  Point point{};
  point[kBandwidth] = rate(now.stream.bytes_received, bytes_) * 8 / 1000;
  point[kLatency] = now.stream.connected ? std::max(now.stream.latency_ms, 0.0f) : 0;
  point[kLoad] = 100.0 * static_cast<double>(table.cells) / static_cast<double>(table.slots);
  point[kEvictions] = rate(table.evictions, evictions_);
  point[kMisses] = 100.0 * static_cast<double>(missed) / kGridReadings;
  point[kFrame] = frame_ms;
  // A slow frame fills the steps that it took, so the axis stays true to time.
  points_.insert(points_.end(), std::min(static_cast<size_t>(elapsed_s / kPlotStepS), kPlotPoints),
                 point);
  while (points_.size() > kPlotPoints) points_.pop_front();
  time_s_ = time_s;
  return true;
}

void Plots::Plot(Series series, const char* title, const char* unit, double least_top) const {
  double peak = 0;
  for (const Point& point : points_) peak = std::max(peak, point[series]);
  const std::string value = absl::StrCat(Figure(points_.back()[series]), " ", unit);
  ImGui::TextUnformatted(title);
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::TextDisabled("peak %s", Figure(peak).c_str());
  ImGui::SameLine(ImGui::GetContentRegionMax().x - ImGui::CalcTextSize(value.c_str()).x);
  ImGui::TextUnformatted(value.c_str());

  const vec2 corner = FromImGui(ImGui::GetCursorScreenPos());
  const vec2 size(ImGui::GetContentRegionAvail().x, 2.8f * Em());
  ImGui::Dummy(ToImGui(size));
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.AddRectFilled(ToImGui(corner), ToImGui(corner + size),
                       ImGui::GetColorU32(ImGuiCol_ChildBg));
  std::vector<ImVec2> line;
  for (size_t step = kPlotPoints - points_.size(); const Point& point : points_) {
    const vec2 place(static_cast<double>(step++) / (kPlotPoints - 1),
                     0.98 - 0.9 * point[series] / std::max(peak, least_top));
    line.push_back(ToImGui(corner + place * size));
    if (line.size() < 2) continue;
    canvas.AddRectFilled({line[line.size() - 2].x, line.back().y},
                         {line.back().x, corner.y + size.y},
                         ImGui::GetColorU32(ImGuiCol_PlotLines, 0.2f));
  }
  canvas.AddPolyline(line.data(), static_cast<int>(line.size()),
                     ImGui::GetColorU32(ImGuiCol_PlotLines), ImDrawFlags_None, 1);
}

void Plots::Draw(const ViewerState& now) const {
  if (points_.empty()) return;
  Heading("The last minute");
  Plot(kBandwidth, "Bandwidth", "kbit/s", 10);
  Plot(kLatency, "Latency", "ms", 10);
  Tip("From the server's tick to its cells being here, by the two machines' clocks");
  Plot(kLoad, "Table load", "%", 100);
  Plot(kEvictions, "Evictions", "/s", 10);
  Plot(kMisses, "Misses", "%", 1);
  Tip("The share of the picture that has no streamed light");
  Plot(kFrame, "Frame time", "ms", 16);
  Hint(absl::StrFormat("%d cells held, %.1f MB received", now.stream.cells,
                       static_cast<double>(now.stream.bytes_received) / 1e6));
}

}  // namespace remora::preview
