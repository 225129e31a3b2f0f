#include "proto/sky/air.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace remora {
namespace {

constexpr float kHalfTurn = std::numbers::pi_v<float>;
constexpr float kEarthKm = 6360;
constexpr float kAirKm = 100;
constexpr float kSunRadiusRad = 0.00465f;

// For each kilometre where each kind is densest, at 610, 550 and 460 nm. Those are near the
// primaries of Rec. 709. The paper's 680 and 440 nm lie outside the ozone's band, and make twilight
// purple.
constexpr vec3 kMoleculeScattering{8.96e-3f, 13.558e-3f, 27.71e-3f};
constexpr vec3 kOzoneAbsorption{2.314e-3f, 1.881e-3f, 0.197e-3f};
constexpr float kMoleculeScaleKm = 8;
constexpr float kAerosolScaleKm = 1.2f;
constexpr float kOzonePeakKm = 25;
constexpr float kOzoneHalfWidthKm = 15;
// The aerosols of a clear day. Less makes the sky darker than it is measured to be; more makes it
// pale, and the sun weak.
constexpr float kAerosolOpticalDepth = 0.08f;
constexpr float kAerosolExtinction = kAerosolOpticalDepth / kAerosolScaleKm;
constexpr float kAerosolAlbedo = 0.9f;
// The mean cosine by which they turn light, and that of about three such turns.
constexpr float kAerosolAsymmetry = 0.8f;
constexpr float kRepeatedAsymmetry = 0.5f;
// The share of the light that aerosols take from a beam which still goes roughly its way.
constexpr float kForwardShare = kAerosolAlbedo * kAerosolAsymmetry;

// The sizes of the tables, and the steps of the rays that fill them. Fewer show as errors at
// twilight first; more take longer, whenever the sun moves (the sight) or the haze changes.
constexpr int kColumnHeights = 48;
constexpr int kColumnRises = 64;
constexpr int kColumnSteps = 48;
constexpr int kDiffuseHeights = 8;
constexpr int kDiffuseSunRises = 28;
constexpr int kDiffuseRises = 12;
constexpr int kDiffuseAzimuths = 3;
constexpr int kDiffuseSteps = 12;
constexpr int kSightSteps = 20;
// No light is scattered down from a sun that is lower.
constexpr float kLowestSunRise = -0.35f;

float Squared(float x) { return x * x; }
float Fraction(float index, int count) { return index / static_cast<float>(count); }
float Middle(int index, int count) { return Fraction(static_cast<float>(index) + 0.5f, count); }
float Knot(int index, int count) { return Fraction(static_cast<float>(index), count - 1); }

// `at` runs from 0 to 1 across the columns and the rows.
vec3 ReadBilinear(std::span<const vec3> table, int columns, int rows, vec2 at) {
  at = clamp(at, 0.0f, 1.0f) * vec2(columns - 1, rows - 1);
  const ivec2 low = min(ivec2(at), ivec2(columns - 2, rows - 2));
  const vec2 share = at - vec2(low);
  const vec3* near = &table[low.y * columns + low.x];
  return mix(mix(near[0], near[1], share.x), mix(near[columns], near[columns + 1], share.x),
             share.y);
}

// An amount of each kind: molecules, aerosols and ozone. 1 is a kilometre at its densest.
using Amounts = vec3;

Amounts DensityAt(float height_km) {
  return {std::exp(-height_km / kMoleculeScaleKm), std::exp(-height_km / kAerosolScaleKm),
          std::max(1 - std::abs(height_km - kOzonePeakKm) / kOzoneHalfWidthKm, 0.0f)};
}

float AerosolDepth(Amounts amounts, float haze) { return amounts.y * haze * kAerosolExtinction; }

// The optical depth for light that may be turned a little by aerosols and still count. This
// similarity keeps thick haze bright, which light crosses by many small turns.
vec3 ReducedDepth(Amounts amounts, float haze) {
  return amounts.x * kMoleculeScattering + amounts.z * kOzoneAbsorption +
         AerosolDepth(amounts, haze) * (1 - kForwardShare);
}

// The squared distance to the horizon.
float HorizonSquared(float height_km) { return height_km * (2 * kEarthKm + height_km); }
float HorizonRise(float height_km) {
  return -std::sqrt(HorizonSquared(height_km)) / (kEarthKm + height_km);
}

// A straight line from a point in the air, to the ground or to space.
struct Line {
  float height_km;
  float rise;

  [[nodiscard]] float radius() const { return kEarthKm + height_km; }
  [[nodiscard]] float ToGround() const {
    const float along = radius() * rise;
    return -along - std::sqrt(std::max(Squared(along) - HorizonSquared(height_km), 0.0f));
  }
  [[nodiscard]] float ToSpace() const {
    const float along = radius() * rise;
    return -along + std::sqrt(Squared(along) + HorizonSquared(kAirKm) - HorizonSquared(height_km));
  }
  [[nodiscard]] float HeightAt(float km) const {
    const float excess = HorizonSquared(height_km) + km * (km + 2 * radius() * rise);
    return std::max(excess / (std::sqrt(Squared(kEarthKm) + excess) + kEarthKm), 0.0f);
  }
};

// A piece of a line, as its middle has it.
struct Piece {
  float distance_km;
  float height_km;
  Amounts amounts;
};

// The pieces of a line that goes up are shortest at its start, where the air is densest.
Piece PieceOf(const Line& line, float length_km, int index, int count) {
  const auto distance = [&](float step) {
    const float share = Fraction(static_cast<float>(index) + step, count);
    return length_km * (line.rise < 0 ? share : Squared(share));
  };
  const float middle = (distance(0) + distance(1)) / 2;
  const float height_km = line.HeightAt(middle);
  return {middle, height_km, DensityAt(height_km) * (distance(1) - distance(0))};
}

// What lies between a point and space, by height and by the rise above its horizon.
const std::vector<Amounts>& ColumnTable() {
  static const std::vector<Amounts> table = [] {
    std::vector<Amounts> columns(size_t{kColumnHeights} * kColumnRises, Amounts(0));
    for (int i = 0; i < kColumnHeights * kColumnRises; ++i) {
      const float height_km = kAirKm * Squared(Knot(i / kColumnRises, kColumnHeights));
      const float above = Squared(Squared(Knot(i % kColumnRises, kColumnRises)));
      const Line line{height_km, mix(HorizonRise(height_km), 1.0f, above)};
      const float length_km = line.ToSpace();
      for (int step = 0; step < kColumnSteps; ++step) {
        columns[i] += PieceOf(line, length_km, step, kColumnSteps).amounts;
      }
    }
    return columns;
  }();
  return table;
}

// The sunlight at one height.
class Sunshine {
 public:
  struct Beam {
    vec3 reduced{0};  // See ReducedDepth.
    float aerosol_depth = 0;

    // The share of `reduced` that nothing has turned.
    [[nodiscard]] float Straight() const { return std::exp(-kForwardShare * aerosol_depth); }
  };

  Sunshine(float height_km, float haze)
      : row_(std::sqrt(height_km / kAirKm)), horizon_(HorizonRise(height_km)), haze_(haze) {}

  [[nodiscard]] Beam From(float sun_rise) const {
    const float above = sun_rise - horizon_;
    if (above <= -kSunRadiusRad) return {};
    const float column = std::sqrt(std::sqrt(std::max(above, 0.0f) / (1 - horizon_)));
    const Amounts amounts = ReadBilinear(columns_, kColumnRises, kColumnHeights, {column, row_});
    return {glm::exp(-ReducedDepth(amounts, haze_)) *
                glm::smoothstep(-kSunRadiusRad, kSunRadiusRad, above),
            AerosolDepth(amounts, haze_)};
  }

 private:
  std::span<const Amounts> columns_ = ColumnTable();
  float row_;
  float horizon_;
  float haze_;
};

// The sun's rise at a point along a line, as the Earth curves away. `cosine` is between the two.
float SunRiseAt(const Line& line, float km, float height_km, float sun_rise, float cosine) {
  return (line.radius() * sun_rise + km * cosine) / (kEarthKm + height_km);
}

float CosineBetween(float rise, float other_rise, float azimuth_cosine) {
  return rise * other_rise +
         std::sqrt(std::max((1 - Squared(rise)) * (1 - Squared(other_rise)), 0.0f)) *
             azimuth_cosine;
}

// Dims `through` by a piece of that optical depth. Returns its mean within the piece.
vec3 Cross(vec3& through, vec3 depth) {
  const vec3 lost(-std::expm1(-depth.x), -std::expm1(-depth.y), -std::expm1(-depth.z));
  const vec3 mean = through * lost / max(depth, 1e-30f);
  through *= 1.0f - lost;
  return mean;
}

// Cornette and Shanks's phase function. With no asymmetry it is Rayleigh's.
float Phase(float cosine, float g) {
  const float base = 1 + g * g - 2 * g * cosine;
  return 3 / (8 * kHalfTurn) * (1 - g * g) / (2 + g * g) * (1 + cosine * cosine) /
         (base * std::sqrt(base));
}

}  // namespace

vec3 SunTransmittance(float haze, float sun_rise) {
  const Sunshine::Beam beam = Sunshine(0, haze).From(sun_rise);
  return beam.reduced * beam.Straight();
}

vec3 ScatteredLight::Radiance(float cosine) const {
  return by_molecules * Phase(cosine, 0) + by_aerosols * Phase(cosine, kAerosolAsymmetry) +
         by_aerosols_again * Phase(cosine, kRepeatedAsymmetry) + diffuse;
}

Air::Air(float haze, vec3 ground_albedo)
    : haze_(haze), log_diffuse_(size_t{kDiffuseHeights} * kDiffuseSunRises) {
  for (int row = 0; row < kDiffuseHeights; ++row) {
    Diffuse(kAirKm * Squared(Knot(row, kDiffuseHeights)), ground_albedo,
            std::span(log_diffuse_).subspan(size_t{kDiffuseSunRises} * row, kDiffuseSunRises));
  }
}

// It gathers light that was scattered once, evenly in all directions. A share of any such light
// comes back after one more bounce, so all orders are a geometric series.
void Air::Diffuse(float height_km, vec3 ground_albedo, std::span<vec3> row) const {
  std::array<vec3, kDiffuseSunRises> once{};
  vec3 returned(0);
  const float horizon = HorizonRise(height_km);
  for (int i = 0; i < kDiffuseRises; ++i) {
    // Most lines run near the horizon, where twilight comes from.
    const float u = 2 * Middle(i, kDiffuseRises) - 1;
    const float side = u < 0 ? 1 + horizon : 1 - horizon;
    const Line line{height_km, horizon + side * u * std::abs(u)};
    const float weight = 2 * side * std::abs(u) / kDiffuseRises;

    // Adds what one place on the line makes of the sunlight: `share` of it, per steradian.
    const auto gather = [&](float km, float at_km, vec3 share, bool is_ground) {
      const Sunshine sunshine(at_km, haze_);
      for (int azimuth = 0; azimuth < kDiffuseAzimuths; ++azimuth) {
        const float across = std::cos(kHalfTurn * Middle(azimuth, kDiffuseAzimuths));
        for (int sun = 0; sun < kDiffuseSunRises; ++sun) {
          const float sun_rise = mix(kLowestSunRise, 1.0f, Squared(Knot(sun, kDiffuseSunRises)));
          const float there =
              SunRiseAt(line, km, at_km, sun_rise, CosineBetween(line.rise, sun_rise, across));
          once[sun] += share * sunshine.From(there).reduced *
                       ((is_ground ? std::max(there, 0.0f) : 1) * weight / kDiffuseAzimuths);
        }
      }
    };
    const float length_km = u < 0 ? line.ToGround() : line.ToSpace();
    vec3 through(1);
    for (int step = 0; step < kDiffuseSteps; ++step) {
      const Piece piece = PieceOf(line, length_km, step, kDiffuseSteps);
      const vec3 scattered =
          Cross(through, ReducedDepth(piece.amounts, haze_)) *
          (piece.amounts.x * kMoleculeScattering +
           AerosolDepth(piece.amounts, haze_) * (kAerosolAlbedo - kForwardShare));
      gather(piece.distance_km, piece.height_km, scattered / (4 * kHalfTurn), false);
      returned += weight * scattered;
    }
    if (u > 0) continue;
    gather(length_km, 0, through * ground_albedo / kHalfTurn, true);
    returned += weight * through * ground_albedo;
  }
  std::ranges::transform(once, row.begin(), [&](vec3 light) {
    return glm::log(max(light / (1.0f - returned), 1e-16f));
  });
}

vec3 Air::DiffuseAt(float height_km, float sun_rise) const {
  const vec2 at(std::max(sun_rise - kLowestSunRise, 0.0f) / (1 - kLowestSunRise),
                height_km / kAirKm);
  return glm::exp(ReadBilinear(log_diffuse_, kDiffuseSunRises, kDiffuseHeights, glm::sqrt(at)));
}

std::vector<ScatteredLight> Air::Look(float rise, std::span<const float> azimuth_cosines,
                                      float sun_rise) const {
  std::vector<ScatteredLight> seen(azimuth_cosines.size());
  const Line line{0, rise};
  const float length_km = line.ToSpace();
  vec3 through(1);
  for (int step = 0; step < kSightSteps; ++step) {
    const Piece piece = PieceOf(line, length_km, step, kSightSteps);
    const float aerosol_depth = AerosolDepth(piece.amounts, haze_);
    const vec3 mean =
        Cross(through, ReducedDepth(piece.amounts, haze_) + kForwardShare * aerosol_depth);
    const vec3 molecules = mean * piece.amounts.x * kMoleculeScattering;
    const vec3 aerosols = mean * aerosol_depth * kAerosolAlbedo;
    const Sunshine sunshine(piece.height_km, haze_);
    for (size_t i = 0; i < seen.size(); ++i) {
      const float there = SunRiseAt(line, piece.distance_km, piece.height_km, sun_rise,
                                    CosineBetween(rise, sun_rise, azimuth_cosines[i]));
      const Sunshine::Beam beam = sunshine.From(there);
      const float straight = beam.Straight();
      seen[i].by_molecules += molecules * beam.reduced;
      seen[i].by_aerosols += aerosols * beam.reduced * straight;
      seen[i].by_aerosols_again += aerosols * beam.reduced * (1 - straight);
      seen[i].diffuse += (molecules + aerosols) * DiffuseAt(piece.height_km, there);
    }
  }
  return seen;
}

}  // namespace remora
