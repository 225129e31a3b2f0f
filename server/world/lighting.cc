#include "server/world/lighting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "proto/sky/daylight.h"
#include "server/scene/rectangle.h"
#include "server/scene/sun.h"
#include "server/world/lamp_tree.h"

namespace remora {
namespace {

float PowerOf(const Light& light) { return RemoraLuminance(light.color * light.intensity); }

// The live or the baked lights that shine in either state. A light that has turned into another
// kind is two lights.
std::vector<std::array<const Light*, 2>> PairUp(std::span<const Light> before,
                                                std::span<const Light> after, bool baked) {
  const auto shines = [&](const Light& light) {
    return light.baked == baked && PowerOf(light) > 0;
  };
  const auto name = [](const Light& light) {
    return std::pair(light.id, light.type == LightType::kDirectional);
  };
  std::vector<std::array<const Light*, 2>> pairs;
  absl::flat_hash_map<std::pair<uint32_t, bool>, size_t> unpaired;
  for (const Light& light : before) {
    if (!shines(light)) continue;
    if (!after.empty()) unpaired[name(light)] = pairs.size();
    pairs.push_back({&light, nullptr});
  }
  for (const Light& light : after) {
    if (!shines(light)) continue;
    if (const auto found = unpaired.extract(name(light)); !found.empty()) {
      pairs[found.mapped()][1] = &light;
    } else {
      pairs.push_back({nullptr, &light});
    }
  }
  return pairs;
}

struct PanoramaTables {
  Buffer<vec3> texels;
  Buffer<float> row_cdf;
  Buffer<float> column_cdf;
};

Lamp MakeLamp(const Light& light, vec3 intensity_cd, dvec3 origin_m) {
  Beam beam{light.direction, 0, 1, light.range_m > 0 ? 1 / light.range_m : 0};
  if (light.type == LightType::kSpot) {
    const float outer = std::cos(light.outer_cone_rad);
    // glTF's sample code allows no less than 0.001, which would dim a spot of under 3 degrees.
    beam.cone_scale = 1 / std::max(std::cos(light.inner_cone_rad) - outer, 1e-5f);
    beam.cone_offset = -outer * beam.cone_scale;
  }
  const bool is_panel = light.type == LightType::kRectangle;
  if (is_panel) {
    beam.cone_scale = 1;
    beam.cone_offset = 0;
  }
  const vec2 size(light.width_m, light.height_m);
  return {.position = vec3(light.position_m - origin_m),
          .intensity_cd = intensity_cd,
          .beam = beam,
          .radius = is_panel ? length(size) / 2 : light.radius_m,
          .up = is_panel ? HeightAxisOf(light) : vec3(0),
          .size = size,
          .is_panel = is_panel,
          .casts_shadow = !light.no_shadow};
}

Sun MakeSun(const Light& light, const Light& other, vec3 irradiance) {
  const auto sine = [](const Light& sun) { return std::sin(sun.angular_diameter_rad / 2); };
  return {.towards = -light.direction,
          .irradiance = irradiance,
          .other_towards = -other.direction,
          .weight = std::max(PowerOf(light), PowerOf(other)),
          .sine = sine(light),
          .widest_sine = std::max(sine(light), sine(other)),
          .casts_shadow = !light.no_shadow};
}

// Turns the suns' powers into weights.
void EvenOut(std::span<Sun> suns) {
  float mean = 0;
  for (const Sun& sun : suns) mean += sun.weight / static_cast<float>(suns.size());
  for (Sun& sun : suns) sun.weight = MixProbabilities({sun.weight, mean});
}

// Turns weights into a distribution that ends at 1, and returns their sum.
double Accumulate(std::span<float> weights) {
  double total = 0;
  for (float& weight : weights) total += weight = std::max(weight, 1e-20f);
  double sum = 0;
  for (float& weight : weights) weight = static_cast<float>((sum += weight) / total);
  return total;
}

}  // namespace

void Lighting::Set(const Scene& scene) {
  const Sky& sky = scene.sky;
  if (scene.lights != lights_ || sky.atmosphere != sky_.atmosphere) {
    const Light* sun = sky.atmosphere ? SunOf(scene) : nullptr;
    SetLights(scene, sun);
    if (sky.atmosphere) SetDaylight(*sky.atmosphere, sun);
  }
  if (!sky.atmosphere && (sky_.atmosphere || sky.panorama != sky_.panorama)) {
    state_.sky = {};
    state_.sky_holds.clear();
    if (sky.panorama != nullptr) SetPanorama(*sky.panorama);
  }
  state_.sky.radiance_nits = sky.radiance_nits;
  state_.sky.turns = std::remainder(sky.rotation_rad / (2 * kPi), 1.0f);
  lights_ = scene.lights;
  sky_ = sky;
}

void Lighting::SetLights(const Scene& scene, const Light* sun) {
  auto punctual = std::make_shared<Punctual>();
  for (const Light& light : scene.lights) {
    Light& shining = punctual->lights.emplace_back(light);
    if (&light != sun) continue;
    shining.color *= SunlightShare(scene.sky.atmosphere->haze, -light.direction.y);
  }
  Upload(PairUp(punctual->lights, {}, false), std::array{&punctual->live}, punctual->holds);
  Upload(PairUp(punctual->lights, {}, true), std::array{&punctual->baked}, punctual->holds);
  state_.punctual = std::move(punctual);
}

std::array<LightsView, 2> Lighting::Compare(const State& before, const State& after, Holds& holds) {
  std::array views{before.view(), after.view()};
  if (before.punctual != after.punctual) {
    const std::vector<Light>& from = before.punctual->lights;
    const std::vector<Light>& to = after.punctual->lights;
    Upload(PairUp(from, to, false), std::array{&views[0].live, &views[1].live}, holds);
    Upload(PairUp(from, to, true), std::array{&views[0].baked, &views[1].baked}, holds);
  }
  if ((before.sky.texels == nullptr) != (after.sky.texels == nullptr)) {
    // Sampling a panorama draws random numbers, so the uniform sky becomes one of a single texel.
    SkyView& sky = before.sky.texels == nullptr ? views[0].sky : views[1].sky;
    if (sky.physical.nits != nullptr) return views;
    const vec3* white = uploader_.Upload(std::vector{vec3(1)}, holds).data;
    const float* cdf = uploader_.Upload(std::vector{1.0f}, holds).data;
    sky = {sky.radiance_nits, white, cdf, cdf, 1, 1};
  }
  return views;
}

void Lighting::Upload(std::span<const Pair> pairs, std::span<PunctualLights* const> views,
                      Holds& holds) {
  std::array<std::vector<Sun>, 2> suns;
  std::vector<LampStates> states;
  for (const Pair& pair : pairs) {
    // A light that one state lacks is there as in the other, but dark.
    const Pair both{pair[0] != nullptr ? pair[0] : pair[1], pair[1] != nullptr ? pair[1] : pair[0]};
    const auto intensity = [&](int side) {
      return pair[side] != nullptr ? pair[side]->color * pair[side]->intensity : vec3(0);
    };
    if (both[0]->type != LightType::kDirectional) {
      states.push_back({MakeLamp(*both[0], intensity(0), origin_m_),
                        MakeLamp(*both[1], intensity(1), origin_m_)});
      continue;
    }
    for (int side = 0; side < 2; ++side) {
      suns[side].push_back(MakeSun(*both[side], *both[1 - side], intensity(side)));
    }
  }
  const LampNode* nodes = uploader_.Upload(BuildLampTree(states), holds).data;
  for (size_t side = 0; side < views.size(); ++side) {
    EvenOut(suns[side]);
    std::vector<Lamp> lamps;
    lamps.reserve(states.size());
    for (const LampStates& lamp : states) lamps.push_back(lamp[side]);
    const auto with_size = static_cast<uint32_t>(std::ranges::count_if(suns[side], &Sun::has_size) +
                                                 std::ranges::count_if(lamps, &Lamp::has_size));
    *views[side] = {uploader_.Upload(suns[side], holds), uploader_.Upload(lamps, holds), nodes,
                    with_size};
  }
}

void Lighting::SetDaylight(const Atmosphere& atmosphere, const Light* sun) {
  const SkyConditions conditions = ConditionsOf(atmosphere, sun);
  if (state_.sky.physical.nits != nullptr && conditions == daylight_->conditions()) return;
  daylight_ = std::make_shared<Daylight>(conditions, daylight_.get());
  state_.sky_holds.clear();
  state_.sky = {.physical = {uploader_.Upload(daylight_->nits(), state_.sky_holds).data,
                             daylight_->table().sun_azimuth}};
}

void Lighting::SetPanorama(const Panorama& panorama) {
  std::vector<float> columns(panorama.texels.size());
  std::ranges::transform(panorama.texels, columns.begin(), RemoraLuminance);
  std::vector<float> rows(panorama.height);
  for (size_t row = 0; row < rows.size(); ++row) {
    const double sum = Accumulate(std::span(columns).subspan(row * panorama.width, panorama.width));
    rows[row] = static_cast<float>(
        sum * std::sin(kPi * (static_cast<double>(row) + 0.5) / panorama.height));
  }
  Accumulate(rows);
  const auto tables = std::make_shared<PanoramaTables>();
  tables->texels.Assign(device_, panorama.texels);
  tables->row_cdf.Assign(device_, rows);
  tables->column_cdf.Assign(device_, columns);
  state_.sky = {vec3(0),
                tables->texels.data(),
                tables->row_cdf.data(),
                tables->column_cdf.data(),
                static_cast<uint32_t>(panorama.width),
                static_cast<uint32_t>(panorama.height)};
  state_.sky_holds = {tables};
}

}  // namespace remora
