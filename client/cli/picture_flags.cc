#include "client/cli/picture_flags.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/preview/renderer.h"

namespace remora::cli {
namespace {

// Pictures are for people who wait for them, so they take light faster than a game would.
constexpr uint32_t kPictureBytesPerSecond = 12'500'000;

template <typename Enum>
Enum ByName(const auto& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

void PictureFlags::Declare(Flags& flags) {
  using preview::kToneMapNames, preview::kViewNames;
  flags.Add("--camera", &camera, "One of the scene's cameras; by default its first").Value("NAME");
  flags.Add("--size", &size, "Width and height in pixels").Value("WxH");
  flags.Add("--view", &view, "What to show").OneOf({kViewNames.begin(), kViewNames.end()});
  flags.Add("--ev", &ev100, "Exposure value at ISO 100, in place of automatic exposure")
      .Value("EV")
      .Within(-20, 30);
  flags.Add("--tone-map", &tone_map, "How light maps to the display")
      .OneOf({kToneMapNames.begin(), kToneMapNames.end()});
  flags.Add("--matte", &matte, "Draw every surface without gloss, and ask for no reflections");
  flags.Add("--no-indirect", &no_indirect, "Leave the streamed light out, at the same exposure");
  flags.Add("--no-direct", &no_direct, "Leave the punctual lights' direct light out");
  flags.Add("--lux-min", &lux_min, "With --lux-max: the lux view's scale, widened to powers of ten")
      .Value("LUX")
      .Within(1e-3, 1e7);
  flags.Add("--lux-max", &lux_max, "By default the scale fits the picture")
      .Value("LUX")
      .Within(1e-3, 1e7);
  flags.Add("--resolution-scale", &resolution_scale, "2 asks for cells of half the usual size")
      .Value("F")
      .Within(0.0625, 4);
}

RemoraClientOptions PictureFlags::ClientOptions() const {
  return {.bytes_per_s = kPictureBytesPerSecond, .reflections = matte ? 0u : 1u};
}

absl::StatusOr<ivec2> PictureFlags::Size() const {
  const std::vector<std::string> sides = absl::StrSplit(size, absl::ByAnyChar("xX"));
  ivec2 pixels;
  if (sides.size() != 2 || !absl::SimpleAtoi(sides[0], &pixels.x) ||
      !absl::SimpleAtoi(sides[1], &pixels.y) ||
      pixels != clamp(pixels, 1, preview::kMaxPictureSide)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--size: '", size, "' is not WxH with sides from 1 to ", preview::kMaxPictureSide));
  }
  return pixels;
}

absl::StatusOr<preview::Appearance> PictureFlags::MakeAppearance() const {
  preview::Appearance appearance{
      .view = ByName<preview::ViewMode>(preview::kViewNames, view),
      .tone_map = ByName<preview::ToneMap>(preview::kToneMapNames, tone_map),
      .direct = !no_direct,
      .indirect = !no_indirect,
      .matte = matte};
  if (ev100) appearance.ev100 = static_cast<float>(*ev100);
  if (lux_min && lux_max && *lux_min < *lux_max) {
    appearance.lux_decades = {std::floor(std::log10(*lux_min)), std::ceil(std::log10(*lux_max))};
  } else if (lux_min || lux_max) {
    return absl::InvalidArgumentError("give both --lux-min and a larger --lux-max, or neither");
  }
  return appearance;
}

}  // namespace remora::cli
