#include "server/scene/panorama_sun.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "server/scene/limits.h"
#include "shaders/maths.h"

namespace remora {
namespace {

constexpr double kHalfTurn = std::numbers::pi;

// The sun is looked for in the brightest of so many rows of square blocks, 1.4 degrees each. With
// more, a stray bright texel could pass for it; with fewer, a wide bright cloud.
constexpr int kBlockRows = 128;
// The sun lies within this angle of its brightest texel, and its surroundings within half as much
// again. Larger takes windows and bright clouds for suns; smaller misses a sun in haze.
constexpr double kMaxSunRadiusRad = 6 * kHalfTurn / 180;
constexpr double kMinSunRadiusTexels = 2.5;  // In a coarse panorama, or it has no surroundings.
constexpr double kSurroundingsRadii = 1.5;
// A sun is this many times as bright as its surroundings. A clear day's is 10,000 times or more,
// unless the camera clipped it. Less makes a sun of a thin spot in the clouds.
constexpr double kMinSunContrast = 16;
// Its disc is what exceeds both so many times the surroundings and this share of its peak. Lower
// values give the glow around it sharp shadows too; higher ones leave a bright rim in the sky.
constexpr double kMinDiscContrast = 4;
constexpr double kMinDiscShareOfPeak = 1e-3;

struct Texel {
  size_t index;
  glm::dvec3 direction;
  double solid_angle;
  double luminance;
};

Texel TexelAt(const Panorama& panorama, size_t index) {
  const size_t row = index / panorama.width;
  const double step = kHalfTurn / panorama.height;
  const double down = step * (static_cast<double>(row) + 0.5);
  const double around =
      2 * kHalfTurn * ((static_cast<double>(index % panorama.width) + 0.5) / panorama.width - 0.5);
  const double sine = std::sin(down);
  return {index,
          {sine * std::sin(around), std::cos(down), -sine * std::cos(around)},
          4 * kHalfTurn / panorama.width * sine * std::sin(step / 2),
          RemoraLuminance(panorama.texels[index])};
}

// The brightest texel of the brightest block.
Texel FindPeak(const Panorama& panorama) {
  struct Block {
    double sum = 0;
    float brightest = -1;
    size_t peak = 0;
  };
  const size_t width = panorama.width;
  const size_t side = (panorama.height + kBlockRows - 1) / kBlockRows;
  std::vector<Block> blocks;
  Block best{.sum = -1};
  for (size_t top = 0; std::cmp_less(top, panorama.height); top += side) {
    blocks.assign((width + side - 1) / side, {});
    for (size_t y = top; y < std::min<size_t>(top + side, panorama.height); ++y) {
      for (size_t x = 0; x < width; ++x) {
        const float luminance = RemoraLuminance(panorama.texels[y * width + x]);
        Block& block = blocks[x / side];
        block.sum += luminance;
        if (luminance > block.brightest) block = {block.sum, luminance, y * width + x};
      }
    }
    best = std::ranges::max(best, std::ranges::max(blocks, {}, &Block::sum), {}, &Block::sum);
  }
  return TexelAt(panorama, best.peak);
}

// Goes by directions, so it knows no seam and no pole.
template <typename Visit>
void ForEachTexelNear(const Panorama& panorama, const Texel& centre, double radius_rad,
                      const Visit& visit) {
  const size_t width = panorama.width;
  const size_t row = centre.index / width;
  const auto rows = static_cast<size_t>(radius_rad / kHalfTurn * panorama.height) + 1;
  const size_t end = std::min(panorama.texels.size(), (row + rows + 1) * width);
  const double least_cosine = std::cos(std::min(radius_rad, kHalfTurn));
  for (size_t index = (row - std::min(row, rows)) * width; index < end; ++index) {
    const Texel texel = TexelAt(panorama, index);
    if (glm::dot(texel.direction, centre.direction) >= least_cosine) visit(texel);
  }
}

// Its texels, brightest first.
absl::StatusOr<std::vector<Texel>> FindDisc(const Panorama& panorama) {
  const Texel peak = FindPeak(panorama);
  const double radius_rad =
      std::max(kMaxSunRadiusRad, kMinSunRadiusTexels * kHalfTurn / panorama.height);
  const double least_cosine = std::cos(std::min(radius_rad, kHalfTurn));
  std::vector<Texel> disc;
  double flux = 0;
  double solid_angle = 0;
  ForEachTexelNear(panorama, peak, kSurroundingsRadii * radius_rad, [&](const Texel& texel) {
    if (glm::dot(texel.direction, peak.direction) >= least_cosine) return disc.push_back(texel);
    flux += texel.luminance * texel.solid_angle;
    solid_angle += texel.solid_angle;
  });
  const double surroundings = solid_angle > 0 ? flux / solid_angle : peak.luminance;
  if (peak.luminance <= kMinSunContrast * surroundings) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the panorama shows no sun, as when it is overcast: its brightest spot is %.1f times as "
        "bright as the sky around it, and a sun is over %.0f times",
        surroundings > 0 ? peak.luminance / surroundings : 1, kMinSunContrast));
  }
  const double least =
      std::max(kMinDiscContrast * surroundings, kMinDiscShareOfPeak * peak.luminance);
  std::erase_if(disc, [&](const Texel& texel) { return texel.luminance <= least; });
  std::ranges::stable_sort(disc, std::greater(), &Texel::luminance);
  return disc;
}

// The mean of the texels that touch the disc, but for those as bright as any of its own.
glm::vec3 RimOf(const Panorama& panorama, const std::vector<Texel>& disc) {
  const size_t width = panorama.width;
  glm::dvec4 sum(0);
  for (const Texel& texel : disc) {
    const size_t x = texel.index % width;
    const size_t start = texel.index - x;
    for (const size_t next : {start + (x + 1) % width, start + (x + width - 1) % width,
                              texel.index - width, texel.index + width}) {
      if (next >= panorama.texels.size()) continue;
      const glm::vec3 color = panorama.texels[next];
      if (RemoraLuminance(color) < disc.back().luminance) sum += glm::dvec4(color, 1);
    }
  }
  return glm::dvec3(sum) / std::max(sum.w, 1.0);
}

// That of an even disc whose half has as much light as the brightest half of this one. Unlike a
// moment, it takes little notice of a faint glow.
float DiameterOf(const std::vector<Texel>& disc) {
  double rest = 0;
  for (const Texel& texel : disc) rest += texel.luminance * texel.solid_angle / 2;
  double half_solid_angle = 0;
  for (const Texel& texel : disc) {
    const double part = std::clamp(rest / texel.luminance, 0.0, texel.solid_angle);
    half_solid_angle += part;
    rest -= part * texel.luminance;
  }
  return static_cast<float>(2 * std::sqrt(2 * half_solid_angle / kHalfTurn));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const SunlessPanorama>> ExtractSun(
    std::shared_ptr<const Panorama> whole) {
  const absl::StatusOr<std::vector<Texel>> disc = FindDisc(*whole);
  if (!disc.ok()) return disc.status();
  const glm::vec3 rim = RimOf(*whole, *disc);
  auto sunless = std::make_shared<SunlessPanorama>(SunlessPanorama{*whole, std::move(whole)});
  // A column for each colour: the irradiance on a normal is its dot product with that.
  glm::dmat3 taken(0);
  for (const Texel& texel : *disc) {
    glm::vec3& color = sunless->texels[texel.index];
    const glm::vec3 excess = glm::max(color - rim, 0.f);
    color = glm::min(color, rim);
    taken += glm::outerProduct(texel.direction * texel.solid_angle, glm::dvec3(excess));
    sunless->towards_sun += texel.direction * (texel.solid_angle * RemoraLuminance(excess));
  }
  sunless->towards_sun = glm::normalize(sunless->towards_sun);
  sunless->sun_lux = glm::max(sunless->towards_sun * taken, 0.0);
  sunless->sun_diameter_rad = DiameterOf(*disc);
  return sunless;
}

std::optional<Light> PanoramaSunOf(const Sky& sky) {
  const auto sunless = SunlessOf(sky);
  if (sunless == nullptr) return std::nullopt;
  const glm::vec3 lux = sunless->sun_lux * sky.radiance_nits;
  const float luminance = RemoraLuminance(lux);
  Light light;
  light.id = kPanoramaSunId;
  light.name = "PanoramaSun";
  light.type = LightType::kDirectional;
  if (std::isnormal(luminance)) light.color = lux / luminance;
  light.intensity = std::min(luminance, kMaxLightQuantity);
  light.direction =
      glm::angleAxis(double{sky.rotation_rad}, glm::dvec3(0, 1, 0)) * -sunless->towards_sun;
  light.angular_diameter_rad = sunless->sun_diameter_rad;
  return light;
}

std::optional<Light> FollowSky(const Light* light, const Sky& before, const Sky& after) {
  const std::optional<Light> was = PanoramaSunOf(before);
  std::optional<Light> is = PanoramaSunOf(after);
  if (light == nullptr || !was || !is) return is;
  Light followed = *light;
  const auto follow = [&](auto field) {
    if ((*was).*field != (*is).*field) followed.*field = (*is).*field;
  };
  follow(&Light::color);
  follow(&Light::intensity);
  follow(&Light::direction);
  follow(&Light::angular_diameter_rad);
  return followed;
}

}  // namespace remora
