#include "server/world/glows.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

// About how bright an emission texture is on a triangle. Never zero, as it may have missed a spot.
float TextureBrightness(const Scene& scene, const Texture& texture, const vec2* uvs) {
  if (texture.image < 0) return 1;
  const Image& image = *scene.images[texture.image];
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

// The mean square of map x v, where `form` is the mean of v x v^T.
double Stretch(const glm::dmat3& map, const glm::dmat3& form) {
  const glm::dmat3 product = map * form;
  return dot(product[0], map[0]) + dot(product[1], map[1]) + dot(product[2], map[2]);
}

// 1 for a map without a shear, and more the more its inverse magnifies rounding.
double Skew(const glm::dmat3& linear, const InstanceView& inverse) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += length(linear[i]) * length(inverse.rows[i]);
  return std::max(sum - 2, 1.0);
}

}  // namespace

Glows::Glows(Device& device, const Geometry& geometry, dvec3 origin_m)
    : geometry_(geometry),
      origin_m_(origin_m),
      uploader_(device),
      emitters_(device),
      emitter_nodes_(device) {}

void Glows::SetMaterials(const Scene& scene) {
  std::vector<float> nits;
  nits.reserve(scene.materials.size());
  for (const Material& material : scene.materials) {
    nits.push_back(RemoraLuminance(material.emission_nits));
  }
  const bool same_emit =
      mesh_emits_.size() == scene.meshes.size() &&
      std::ranges::equal(nits, nits_, [](float a, float b) { return (a > 0) == (b > 0); });
  is_stale_ |= nits != nits_;
  nits_ = std::move(nits);
  if (same_emit) return;

  mesh_emits_.clear();
  for (const auto& mesh : scene.meshes) {
    mesh_emits_.push_back(std::ranges::any_of(
        mesh->primitives, [&](const Primitive& part) { return nits_[part.material] > 0; }));
  }
  instances_.clear();
  for (const Instance& instance : scene.instances) Change(nullptr, &instance);
}

void Glows::Change(const Instance* before, const Instance* after) {
  if (before != nullptr && mesh_emits_[before->mesh]) {
    instances_.erase(before->id);
    is_stale_ = true;
  }
  if (after != nullptr && mesh_emits_[after->mesh]) {
    instances_[after->id] = *after;
    is_stale_ = true;
  }
}

void Glows::Commit(const Scene& scene) {
  if (!std::exchange(is_stale_, false)) return;
  auto state = std::make_shared<State>();
  for (const auto& [id, instance] : instances_) Place(scene, instance, state->placed);
  std::vector<const Placed*> placed;
  std::vector<LightBounds> bounds;
  for (const Placed& one : state->placed) {
    bounds.push_back({one.bounds.box, one.bounds.power, static_cast<uint32_t>(placed.size())});
    placed.push_back(&one);
  }
  const std::vector<LightNode> nodes = BuildLightTree(bounds);
  state->view.tree = {uploader_.Upload(nodes, state->holds).data};
  state->view.emitters = emitters_.Hold(state->holds);
  state->view.emitter_nodes = emitter_nodes_.Hold(state->holds);
  UploadGlows(placed, nodes, state->view, state->holds);
  state_ = std::move(state);
}

std::array<Emitters, 2> Glows::Compare(const State& before, const State& after, Holds& holds) {
  std::array views{before.view, after.view};
  if (&before == &after) return views;
  std::array<std::vector<const Placed*>, 2> sides;
  std::vector<LightBounds> bounds;
  auto a = before.placed.begin();
  auto b = after.placed.begin();
  while (a != before.placed.end() || b != after.placed.end()) {
    const bool in_before =
        a != before.placed.end() && (b == after.placed.end() || a->name <= b->name);
    const bool in_after = b != after.placed.end() && (!in_before || a->name == b->name);
    LightBounds united{{}, 0, static_cast<uint32_t>(bounds.size())};
    if (in_before) united.Unite(a->bounds);
    if (in_after) united.Unite(b->bounds);
    bounds.push_back(united);
    sides[0].push_back(in_before ? &*a++ : nullptr);
    sides[1].push_back(in_after ? &*b++ : nullptr);
  }
  const std::vector<LightNode> nodes = BuildLightTree(bounds);
  views[0].tree = views[1].tree = {uploader_.Upload(nodes, holds).data};
  for (int side = 0; side < 2; ++side) UploadGlows(sides[side], nodes, views[side], holds);
  return views;
}

void Glows::UploadGlows(const std::vector<const Placed*>& placed,
                        const std::vector<LightNode>& nodes, Emitters& view, Holds& holds) {
  std::vector<Glow> glows(placed.size());
  std::vector<GlowKey> keys;
  for (uint32_t i = 0; i < placed.size(); ++i) {
    glows[i].first_facet = kNone;
    if (placed[i] == nullptr) continue;
    glows[i] = placed[i]->glow;
    keys.push_back(placed[i]->key);
    keys.back().glow = i;
  }
  LinkLeaves(nodes, glows);
  std::ranges::sort(keys, {},
                    [](const GlowKey& key) { return std::pair(key.instance, key.first_facet); });
  view.glows = uploader_.Upload(glows, holds);
  view.keys = uploader_.Upload(keys, holds);
}

const Glows::Source& Glows::SourceOf(const Scene& scene, int mesh, uint32_t primitive) {
  const auto [found, is_new] = sources_.try_emplace({mesh, primitive});
  Source& source = found->second;
  if (!is_new) return source;

  const Primitive& part = scene.meshes[mesh]->primitives[primitive];
  const Texture& texture = scene.materials[part.material].emission_texture;
  const dvec3 middle = geometry_.ShapeOf(mesh).middle;
  std::vector<Emitter> emitters;
  std::vector<LightBounds> bounds;
  ForEachTriangle(part, [&](uvec3 vertices) {
    const auto corner = [&](int i) { return vec3(dvec3(part.positions[vertices[i]]) - middle); };
    Emitter& e = emitters.emplace_back(Emitter{corner(0), corner(1), corner(2), {}, kNone});
    FillUvs(part, vertices, texture, e.uv);
    const dvec3 area = cross(dvec3(e.b) - dvec3(e.a), dvec3(e.c) - dvec3(e.a)) / 2.0;
    if (length(area) < 1e-20) return;
    const double power = length(area) * TextureBrightness(scene, texture, e.uv);
    const Aabb box{min(e.a, min(e.b, e.c)), max(e.a, max(e.b, e.c))};
    bounds.push_back({box, static_cast<float>(power), static_cast<uint32_t>(emitters.size() - 1)});
    source.box.Include(box);
    source.power += power;
    source.normals += outerProduct(area, area) * (power / dot(area, area));
  });
  if (bounds.empty()) return source;
  source.normals /= source.power;
  const std::vector<LightNode> nodes = BuildLightTree(bounds);
  LinkLeaves(nodes, emitters);
  source.first_emitter = emitters_.Append(emitters);
  source.first_node = emitter_nodes_.Append(nodes);
  return source;
}

void Glows::Place(const Scene& scene, const Instance& instance, std::vector<Placed>& placed) {
  const auto [is_merged, first_facet] = geometry_.FacetsOf(instance);
  const Placement placement(instance, geometry_.ShapeOf(instance.mesh), origin_m_);
  const std::optional<InstanceView> inverse = placement.View();
  if (first_facet == kNone || !inverse) return;
  const glm::dmat3& linear = placement.linear;
  const std::vector<Primitive>& primitives = scene.meshes[instance.mesh]->primitives;
  uint32_t next_facet = first_facet;
  for (uint32_t i = 0; i < primitives.size(); ++i) {
    const auto facets = static_cast<uint32_t>(primitives[i].indices.size() / 3);
    const uint32_t first = std::exchange(next_facet, next_facet + facets);
    const float nits = nits_[primitives[i].material];
    if (nits <= 0) continue;
    const Source& source = SourceOf(scene, instance.mesh, i);
    if (source.first_node == kNone) continue;

    const dvec3 half = (dvec3(source.box.high) - dvec3(source.box.low)) / 2.0;
    const dvec3 sides(length(linear[0]), length(linear[1]), length(linear[2]));
    const Glow glow{.columns = {linear[0], linear[1], linear[2]},
                    .position = placement.position,
                    .scale = static_cast<float>(length(sides * half) / length(half)),
                    .skew = static_cast<float>(Skew(linear, *inverse)),
                    .handedness = determinant(linear) < 0 ? -1.0f : 1.0f,
                    .first_facet = first,
                    .first_emitter = source.first_emitter,
                    .first_node = source.first_node,
                    .leaf = 0};
    const double area_scale = std::sqrt(std::max(Stretch(Cofactors(linear), source.normals), 0.0));
    placed.push_back({{instance.id, i},
                      glow,
                      {is_merged ? GlowKey::kMerged : instance.id, first, facets, 0},
                      {placement.BoxAround(dvec3(source.box.low) + half, half),
                       static_cast<float>(nits * source.power * area_scale), 0}});
  }
}

}  // namespace remora
