#include "server/world/emitter_tree.h"

#include <utility>

#include "server/world/light_tree.h"
#include "server/world/placement.h"

namespace remora {
namespace {

// About how bright an emission texture is on a triangle. Never zero, as it may have missed a spot.
float TextureBrightness(const BoundTexture& bound, const vec2* uvs) {
  if (bound.image == nullptr) return 1;
  const Texture& texture = bound.texture;
  const Image& image = *bound.image;
  const TextureView view{reinterpret_cast<const uint32_t*>(image.rgba.data()), image.width,
                         image.height, static_cast<TextureView::Wrapping>(texture.wrap_u),
                         static_cast<TextureView::Wrapping>(texture.wrap_v)};
  constexpr int kSamples = 8;
  // As a share of white. Lower makes fireflies of missed spots; higher spends rays on black ones.
  constexpr float kLeastBrightness = 0.002f;
  float sum = 0;
  for (uint32_t i = 0; i < kSamples; ++i) {
    const uint32_t texel =
        view.Fetch(Interpolate(uvs[0], uvs[1], uvs[2], SampleTriangle(Sobol(i, 1))));
    sum += Square(RemoraLuminance(vec3(uvec3(texel, texel >> 8, texel >> 16) & 255u)) / 255);
  }
  return sum / kSamples + kLeastBrightness;
}

std::vector<uint32_t> DepthsInLightTree(const std::vector<LightNode>& nodes) {
  std::vector<uint32_t> depths(nodes.size());
  for (size_t i = 1; i < nodes.size(); ++i) depths[i] = depths[nodes[i].parent] + 1;
  return depths;
}

}  // namespace

EmitterTree::EmitterTree(const Primitive& primitive, BoundTexture emission, dvec3 middle)
    : texture(std::move(emission)) {
  const bool has_rig = primitive.rig != nullptr;
  std::vector<LightBounds> bounds;
  ForEachTriangle(primitive, [&](uvec3 vertices) {
    const auto corner = [&](int i) {
      return vec3(dvec3(primitive.positions[vertices[i]]) - middle);
    };
    Emitter& e = emitters.emplace_back(Emitter{corner(0), corner(1), corner(2), {}, kNone});
    FillUvs(primitive, vertices, texture.texture, e.uv);
    const dvec3 area = TwiceTheArea(e.a, e.b, e.c) / 2.0;
    const bool has_area = length(area) >= 1e-20;
    if (!has_area && !has_rig) return;
    const float bright = TextureBrightness(texture, e.uv);
    if (has_rig) brightness.push_back(bright);
    const double power = has_area ? length(area) * bright : 0;
    const Aabb box{min(e.a, min(e.b, e.c)), max(e.a, max(e.b, e.c))};
    bounds.push_back({box, static_cast<float>(power), static_cast<uint32_t>(emitters.size() - 1)});
    summary.box.Include(box);
    summary.power += power;
    if (has_area) summary.normals += outerProduct(area, area) * (power / dot(area, area));
  });
  if (summary.power > 0) summary.normals /= summary.power;
  nodes = BuildLightTree(bounds);
  LinkLeaves(nodes, emitters);
  if (has_rig) levels = TreeLevels(DepthsInLightTree(nodes));
}

}  // namespace remora
