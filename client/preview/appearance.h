// What a picture shows and how it is exposed, and the legend that explains its colours.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/preview/shader_data.h"

namespace remora::preview {

enum class ViewMode : uint8_t {
  kLit = kViewLit,
  kIrradiance = kViewIrradiance,  // What the cache holds.
  kCells = kViewCells,
  kLevel = kViewLevel,
  kMisses = kViewMisses,
  kConvergence = kViewConvergence,
  kLux = kViewLux,  // Direct and cached light together, in false colour.
};
inline constexpr std::array kViewNames = {"lit",    "irradiance",  "cells", "level",
                                          "misses", "convergence", "lux"};

enum class ToneMap : uint8_t {
  kFilmic = kToneFilmic,
  kNeutral = kToneNeutral,
  kLinear = kToneLinear,
  kAgx = kToneAgx,
};
inline constexpr std::array kToneMapNames = {"filmic", "neutral", "linear", "agx"};

struct Appearance {
  ViewMode view = ViewMode::kLit;
  ToneMap tone_map = ToneMap::kFilmic;
  bool direct = true;
  bool indirect = true;
  float ev100 = 10;
  ivec2 lux_decades{0, 5};  // The ends of the false-colour scale, as powers of ten.
  bool matte = false;       // Every surface is Lambertian, as the cache has it.
  // Left of this place, from 0 to 1 across, the display shows Renderer::HoldPicture's picture. It
  // has no part in the average of frames, so a frame in which only this differs is not stale.
  std::optional<float> wipe;

  bool operator==(const Appearance&) const = default;
};

// Photometric luminance of linear Rec. 709: what a light meter reads.
float Photometric(vec3 rgb);

// The factor that takes a view's physical values to 0.18 where a meter would read `ev100`.
float ExposureFactor(ViewMode view, float ev100);

// The exposure that a meter picks for the grid of readings. It counts all light, shown or not, so
// that pictures with and without the streamed light compare. Empty if all is black.
std::optional<float> MeterExposure(ViewMode view, std::span<const ReadingData> grid);

// The decades that span nearly all the surfaces' light. Empty if all is black.
std::optional<ivec2> MeterLuxDecades(std::span<const ReadingData> grid);

// A view's colours from low to high, sRGB-encoded.
using Palette = std::array<vec3, kPaletteSize>;
const Palette& PaletteOf(ViewMode view);

struct Legend {
  std::string title;
  Palette palette{};
  std::vector<std::string> labels;  // Evenly spaced from one end to the other.
};

// A power of ten, as people write it: 0.1, 100, 10k.
std::string DecadeLabel(int decade);

// Empty for a view whose colours are no scale.
std::optional<Legend> LegendOf(const Appearance& appearance, float cell_size_m);

}  // namespace remora::preview
