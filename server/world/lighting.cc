#include "server/world/lighting.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

// A split leaves each side more than one in this many lights. A smaller number cuts through
// fixtures; a larger one lets the tree grow deep.
constexpr size_t kMostLopsided = 16;

struct LightBounds {
  Aabb box;
  float power;
  uint32_t light;
};

// Splits at the middle of the longest axis, which keeps separate fixtures apart, and at the median
// where that would be lopsided.
void BuildSubtree(std::span<LightBounds> lights, uint32_t node, std::vector<LightNode>& nodes) {
  Aabb box;
  double power = 0;
  for (const LightBounds& light : lights) {
    box.Include(light.box.low);
    box.Include(light.box.high);
    power += light.power;
  }
  const vec3 size = box.high - box.low;
  const vec3 center = box.low + size / 2.0f;
  nodes[node] = {center, length(size) / 2, static_cast<float>(power),
                 kNone,  lights[0].light,  nodes[node].parent};
  if (lights.size() == 1) return;

  const int axis = RemoraFacing(size) / 2;
  const auto position = [axis](const LightBounds& l) {
    return (l.box.low[axis] + l.box.high[axis]) / 2;
  };
  const auto is_low = [&](const LightBounds& light) { return position(light) < center[axis]; };
  size_t half = std::partition(lights.begin(), lights.end(), is_low) - lights.begin();
  if (std::min(half, lights.size() - half) <= lights.size() / kMostLopsided) {
    half = lights.size() / 2;
    std::ranges::nth_element(lights, lights.begin() + static_cast<ptrdiff_t>(half), {}, position);
  }
  const auto child = static_cast<uint32_t>(nodes.size());
  nodes[node].first_child = child;
  nodes.resize(child + 2, {vec3(0), 0, 0, kNone, 0, node});
  BuildSubtree(lights.first(half), child, nodes);
  BuildSubtree(lights.subspan(half), child + 1, nodes);
}

std::vector<LightNode> BuildLightTree(std::span<LightBounds> lights) {
  std::vector<LightNode> nodes(lights.empty() ? 0 : 1);
  if (!lights.empty()) BuildSubtree(lights, 0, nodes);
  return nodes;
}

Lamp MakeLamp(const Light& light, dvec3 origin_m) {
  Lamp lamp{vec3(light.position_m - origin_m),
            light.range_m > 0 ? 1 / light.range_m : 0,
            light.color * light.intensity,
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

void Lighting::SetLights(const SharedVector<Light>& lights) {
  SetPunctual(live_, lights, false);
  SetPunctual(baked_, lights, true);
}

void Lighting::SetPunctual(Punctual& buffers, const SharedVector<Light>& lights, bool baked) {
  std::vector<Sun> suns;
  std::vector<Lamp> lamps;
  std::vector<LightBounds> bounds;
  for (const Light& light : lights) {
    const float power = RemoraLuminance(light.color * light.intensity);
    if (light.baked != baked || power <= 0) continue;
    if (light.type == LightType::kDirectional) {
      suns.push_back({-light.direction, light.color * light.intensity});
      continue;
    }
    const Lamp lamp = MakeLamp(light, origin_m_);
    bounds.push_back({{lamp.position, lamp.position}, power, static_cast<uint32_t>(lamps.size())});
    lamps.push_back(lamp);
  }
  buffers.suns.Assign(device_, suns);
  buffers.lamps.Assign(device_, lamps);
  buffers.tree.Assign(device_, BuildLightTree(bounds));
}

void Lighting::SetEmitters(std::vector<Emitter> emitters, std::span<const float> powers) {
  std::vector<LightBounds> bounds;
  bounds.reserve(emitters.size());
  for (uint32_t i = 0; i < emitters.size(); ++i) {
    const Emitter& e = emitters[i];
    bounds.push_back({{min(e.a, min(e.b, e.c)), max(e.a, max(e.b, e.c))}, powers[i], i});
  }
  const std::vector<LightNode> nodes = BuildLightTree(bounds);
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].first_child == kNone) emitters[nodes[node].light].leaf = node;
  }
  emitters_.Assign(device_, emitters);
  emitter_tree_.Assign(device_, nodes);
}

void Lighting::SetSky(const Sky& sky) {
  const bool is_uploaded = sky.panorama == sky_.panorama && sky_column_cdf_.size() > 0;
  sky_ = sky;
  if (sky.panorama == nullptr || is_uploaded) return;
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
  sky_column_cdf_ = {};
  sky_texels_.Assign(device_, panorama.texels);
  sky_row_cdf_.Assign(device_, rows);
  sky_column_cdf_.Assign(device_, columns);
}

LightsView Lighting::view() const {
  SkyView sky{sky_.radiance_nits};
  if (sky_.panorama != nullptr) {
    sky = {sky_.radiance_nits,
           sky_texels_.data(),
           sky_row_cdf_.data(),
           sky_column_cdf_.data(),
           static_cast<uint32_t>(sky_.panorama->width),
           static_cast<uint32_t>(sky_.panorama->height)};
  }
  return {live_.view(), baked_.view(), {emitters_.view(), {emitter_tree_.view()}}, sky};
}

}  // namespace remora
