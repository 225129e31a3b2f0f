#include "client/preview/appearance.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace remora::preview {
namespace {

// A meter's calibration: what reads as EV 0 at ISO 100.
constexpr float kNitsAtEvZero = 0.125f;
constexpr float kLuxAtEvZero = 2.5f;
constexpr float kMiddleGrey = 0.18f;

// A reading of this many cd/m² or lux counts as black. Larger ignores a night scene, and smaller
// lets rounding in sealed spaces set the exposure.
constexpr float kDarkest = 1e-5f;
// Exposure follows the readings between these percentiles. A wider range lets deep shadows, lamps
// and patches of sun pull it, and a narrower one makes it jump as the camera turns.
constexpr size_t kExposureLowPercentile = 10;
constexpr size_t kExposureHighPercentile = 80;

// The false-colour scale spans these percentiles, in no more than this many decades. A wider scale
// gives most of the picture one colour, and a narrower one clips it.
constexpr size_t kLuxLowPercentile = 5;
constexpr size_t kLuxHighPercentile = 99;
constexpr int kMaxLuxDecades = 6;
// Light may pass the top of the scale by this much before it gains a decade. More clips highlights,
// and less spends a decade on a few pixels.
constexpr float kLuxOvershootDecades = 0.1f;

float AtEvZero(ViewMode view) {
  return view == ViewMode::kIrradiance ? kLuxAtEvZero : kNitsAtEvZero;
}

// The base 2 logarithms of what is not black, in order.
template <typename Measure>
std::vector<float> SortedStops(std::span<const ReadingData> grid, Measure measure) {
  std::vector<float> stops;
  for (const ReadingData& reading : grid) {
    const float value = Photometric(measure(reading));
    if (value > kDarkest && std::isfinite(value)) stops.push_back(std::log2(value));
  }
  std::ranges::sort(stops);
  return stops;
}

std::string Length(float length_m) {
  return length_m < 1 ? absl::StrFormat("%.3g cm", length_m * 100)
                      : absl::StrFormat("%.3g m", length_m);
}

}  // namespace

float Photometric(vec3 rgb) { return dot(rgb, vec3(0.2126f, 0.7152f, 0.0722f)); }

float ExposureFactor(ViewMode view, float ev100) {
  return kMiddleGrey / (AtEvZero(view) * std::exp2(ev100));
}

std::optional<float> MeterExposure(ViewMode view, std::span<const ReadingData> grid) {
  const std::vector<float> stops = SortedStops(grid, [&](const ReadingData& reading) {
    return view == ViewMode::kIrradiance ? reading.cached_lux : reading.radiance_nits;
  });
  if (stops.empty()) return std::nullopt;
  const size_t first = stops.size() * kExposureLowPercentile / 100;
  const size_t last = stops.size() * kExposureHighPercentile / 100;
  float sum = 0;
  for (size_t i = first; i <= last; ++i) sum += stops[i];
  return sum / static_cast<float>(last - first + 1) - std::log2(AtEvZero(view));
}

std::optional<ivec2> MeterLuxDecades(std::span<const ReadingData> grid) {
  const std::vector<float> stops = SortedStops(
      grid, [](const ReadingData& reading) { return reading.cached_lux + reading.direct_lux; });
  if (stops.empty()) return std::nullopt;
  const auto decade = [&](size_t percentile) {
    return stops[stops.size() * percentile / 100] * std::log10(2.0f);
  };
  const int high = static_cast<int>(std::ceil(decade(kLuxHighPercentile) - kLuxOvershootDecades));
  const int low = static_cast<int>(std::floor(decade(kLuxLowPercentile)));
  return ivec2(std::clamp(low, high - kMaxLuxDecades, high - 1), high);
}

const Palette& PaletteOf(ViewMode view) {
  static const Palette kHeat = {{{0.07f, 0.04f, 0.25f},
                                 {0.16f, 0.25f, 0.72f},
                                 {0.10f, 0.58f, 0.85f},
                                 {0.15f, 0.76f, 0.55f},
                                 {0.62f, 0.85f, 0.22f},
                                 {0.99f, 0.76f, 0.15f},
                                 {0.95f, 0.36f, 0.14f},
                                 {1.00f, 0.90f, 0.88f}}};
  static const Palette kLevels = {{{0.25f, 0.48f, 0.90f},
                                   {0.20f, 0.76f, 0.78f},
                                   {0.40f, 0.78f, 0.32f},
                                   {0.95f, 0.85f, 0.28f},
                                   {0.96f, 0.58f, 0.22f},
                                   {0.90f, 0.42f, 0.62f},
                                   {0.62f, 0.42f, 0.85f},
                                   {0.90f, 0.90f, 0.90f}}};
  static const Palette kSettling = {{{0.42f, 0.15f, 0.55f},
                                     {0.72f, 0.24f, 0.52f},
                                     {0.92f, 0.45f, 0.30f},
                                     {0.97f, 0.68f, 0.25f},
                                     {0.93f, 0.87f, 0.35f},
                                     {0.62f, 0.82f, 0.38f},
                                     {0.30f, 0.73f, 0.48f},
                                     {0.25f, 0.60f, 0.80f}}};
  if (view == ViewMode::kLevel) return kLevels;
  return view == ViewMode::kConvergence ? kSettling : kHeat;
}

std::string DecadeLabel(int decade) {
  return decade < 3 ? absl::StrFormat("%g", std::pow(10, decade))
                    : absl::StrFormat("%gk", std::pow(10, decade - 3));
}

std::optional<Legend> LegendOf(const Appearance& appearance, float cell_size_m) {
  Legend legend;
  legend.palette = PaletteOf(appearance.view);
  switch (appearance.view) {
    case ViewMode::kLux:
      legend.title = "Illuminance (lux)";
      for (int i = appearance.lux_decades.x; i <= appearance.lux_decades.y; ++i) {
        legend.labels.push_back(DecadeLabel(i));
      }
      return legend;
    case ViewMode::kLevel:
      legend.title = "Cell size";
      for (int i = 0; i < kPaletteSize; ++i) {
        legend.labels.push_back(Length(std::ldexp(cell_size_m, i)));
      }
      legend.labels.back() += "+";
      return legend;
    case ViewMode::kConvergence:
      legend.title = "Expected error";
      legend.labels = {"100%", "50%", "25%", "12%", "6%", "3%", "1.5%", "settled"};
      return legend;
    default:
      return std::nullopt;
  }
}

}  // namespace remora::preview
