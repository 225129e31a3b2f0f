#include "server/world/lighting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "server/world/light_tree.h"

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

struct SkyTables {
  Buffer<vec3> texels;
  Buffer<float> row_cdf;
  Buffer<float> column_cdf;
};

Lamp MakeLamp(const Light& light, vec3 intensity_cd, dvec3 origin_m) {
  Lamp lamp{vec3(light.position_m - origin_m),
            light.range_m > 0 ? 1 / light.range_m : 0,
            intensity_cd,
            0,
            light.direction,
            1};
  if (light.type == LightType::kSpot) {
    const float outer = std::cos(light.outer_cone_rad);
    lamp.cone_scale = 1 / std::max(std::cos(light.inner_cone_rad) - outer, 0.001f);
    lamp.cone_offset = -outer * lamp.cone_scale;
  }
  return lamp;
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

void Lighting::SetLights(const Scene& scene) {
  auto punctual = std::make_shared<Punctual>();
  for (const Light& light : scene.lights) punctual->lights.push_back(light);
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
    const vec3* white = uploader_.Upload(std::vector{vec3(1)}, holds).data;
    const float* cdf = uploader_.Upload(std::vector{1.0f}, holds).data;
    sky = {sky.radiance_nits, white, cdf, cdf, 1, 1};
  }
  return views;
}

void Lighting::Upload(std::span<const Pair> pairs, std::span<PunctualLights* const> views,
                      Holds& holds) {
  std::array<std::vector<Sun>, 2> suns;
  std::array<std::vector<Lamp>, 2> lamps;
  std::vector<LightBounds> bounds;
  for (const Pair& pair : pairs) {
    // A light that one state lacks is there as in the other, but dark.
    const Pair both{pair[0] != nullptr ? pair[0] : pair[1], pair[1] != nullptr ? pair[1] : pair[0]};
    LightBounds united{
        {}, std::max(PowerOf(*both[0]), PowerOf(*both[1])), static_cast<uint32_t>(bounds.size())};
    const bool is_sun = both[0]->type == LightType::kDirectional;
    for (size_t side = 0; side < views.size(); ++side) {
      const Light& light = *both[side];
      const vec3 intensity = pair[side] != nullptr ? light.color * light.intensity : vec3(0);
      if (is_sun) {
        suns[side].push_back(
            {-light.direction, intensity, -both[1 - side]->direction, united.power});
      } else {
        lamps[side].push_back(MakeLamp(light, intensity, origin_m_));
        united.box.Include(lamps[side].back().position);
      }
    }
    if (!is_sun) bounds.push_back(united);
  }
  const LightTree tree{uploader_.Upload(BuildLightTree(bounds), holds).data};
  for (size_t side = 0; side < views.size(); ++side) {
    *views[side] = {uploader_.Upload(suns[side], holds), uploader_.Upload(lamps[side], holds),
                    tree};
  }
}

void Lighting::SetSky(const Sky& sky) {
  state_.sky.radiance_nits = sky.radiance_nits;
  if (sky.panorama == std::exchange(panorama_, sky.panorama)) return;
  state_.sky = {sky.radiance_nits};
  state_.sky_holds.clear();
  if (sky.panorama == nullptr) return;
  const Panorama& panorama = *sky.panorama;
  std::vector<float> columns(panorama.texels.size());
  std::ranges::transform(panorama.texels, columns.begin(), RemoraLuminance);
  std::vector<float> rows(panorama.height);
  for (size_t row = 0; row < rows.size(); ++row) {
    const double sum = Accumulate(std::span(columns).subspan(row * panorama.width, panorama.width));
    rows[row] = static_cast<float>(
        sum * std::sin(kPi * (static_cast<double>(row) + 0.5) / panorama.height));
  }
  Accumulate(rows);
  const auto tables = std::make_shared<SkyTables>();
  tables->texels.Assign(device_, panorama.texels);
  tables->row_cdf.Assign(device_, rows);
  tables->column_cdf.Assign(device_, columns);
  state_.sky = {sky.radiance_nits,
                tables->texels.data(),
                tables->row_cdf.data(),
                tables->column_cdf.data(),
                static_cast<uint32_t>(panorama.width),
                static_cast<uint32_t>(panorama.height)};
  state_.sky_holds = {tables};
}

}  // namespace remora
