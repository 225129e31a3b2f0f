#include "server/world/glows.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace remora {
namespace {

// The settled set is built again when more glows than this wait to join or leave it, and more than
// the root of twice its size. Smaller builds it more often; larger slows each edit of a glow.
constexpr size_t kFewestToSettle = 256;
// It is also built again when this share of its power is switched off. Smaller builds it more
// often; larger wastes more samples on glows that are gone.
constexpr double kMostPowerOff = 0.1;

using Placed = Glows::Placed;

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

// The glows of a state in the order of their names, perhaps without the settled ones.
std::vector<const Placed*> List(const Glows::State& state, bool with_settled) {
  std::vector<const Placed*> list;
  for (const Placed& one : state.edited.placed) list.push_back(&one);
  if (!with_settled) return list;
  for (const Placed& one : state.settled->placed) {
    if (IsPresent(one.glow.ends_at, state.view.version)) list.push_back(&one);
  }
  std::ranges::inplace_merge(list, list.begin() + std::ssize(state.edited.placed), {},
                             &Placed::name);
  return list;
}

void Arrange(const GlowSet& settled, const GlowSet& edited, Emitters& view) {
  const bool has_settled = settled.glows.size > 0;
  static_cast<GlowSet&>(view) = has_settled ? settled : edited;
  view.edited = has_settled ? edited : GlowSet{};
}

}  // namespace

Glows::Glows(Device& device, const Geometry& geometry, dvec3 origin_m)
    : device_(device),
      geometry_(geometry),
      origin_m_(origin_m),
      uploader_(device),
      emitters_(device),
      emitter_nodes_(device),
      state_(std::make_shared<State>()) {}

void Glows::SetMaterials(const Scene& scene) {
  std::vector<float> last = std::exchange(nits_, {});
  for (const Material& material : scene.materials) {
    nits_.push_back(RemoraLuminance(material.emission_nits));
  }
  last.resize(nits_.size());
  mesh_emits_.resize(scene.meshes.size());
  if (nits_ == last) return;
  for (const Set* set : {state_->settled.get(), &state_->edited}) {
    for (const Placed& one : set->placed) {
      if (nits_[one.material] != last[one.material]) touched_.push_back(one.name.first);
    }
  }
  if (std::ranges::equal(nits_, last, [](float a, float b) { return (a > 0) == (b > 0); })) return;

  mesh_emits_.clear();
  std::vector<bool> lights_up;
  for (const auto& mesh : scene.meshes) {
    const auto emits = [&](const Primitive& part) { return nits_[part.material] > 0; };
    const auto starts = [&](const Primitive& part) {
      return emits(part) && last[part.material] <= 0;
    };
    mesh_emits_.push_back(std::ranges::any_of(mesh->primitives, emits));
    lights_up.push_back(std::ranges::any_of(mesh->primitives, starts));
  }
  for (const Instance& instance : scene.instances) {
    if (lights_up[instance.mesh]) touched_.push_back(instance.id);
  }
}

void Glows::Change(const Instance* before, const Instance* after) {
  if (before != nullptr && mesh_emits_[before->mesh]) return touched_.push_back(before->id);
  if (after != nullptr && mesh_emits_[after->mesh]) touched_.push_back(after->id);
}

void Glows::Commit(const Scene& scene) {
  if (touched_.empty()) return;
  if (!std::ranges::is_sorted(touched_)) std::ranges::sort(touched_);
  touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
  ++version_;
  SwitchOffTouched();

  std::vector<Placed> fresh;
  fresh.reserve(touched_.size());
  for (const uint64_t id : touched_) {
    if (const Instance* instance = scene.instances.Find(id)) Place(scene, *instance, fresh);
  }
  // What has just changed may well change again, so it does not settle yet.
  std::vector<Placed> ready;
  if (state_->view.version == State::kFirstVersion) ready.swap(fresh);
  auto next = touched_.begin();
  for (const Placed& one : state_->edited.placed) {
    while (next != touched_.end() && *next < one.name.first) ++next;
    if (next == touched_.end() || *next != one.name.first) ready.push_back(one);
  }
  touched_.clear();
  if (IsDueToSettle(ready.size())) Settle(std::exchange(ready, {}));

  auto state = std::make_shared<State>();
  state->settled = settled_;
  state->edited.placed.reserve(ready.size() + fresh.size());
  std::ranges::merge(ready, fresh, std::back_inserter(state->edited.placed), {}, &Placed::name,
                     &Placed::name);
  Upload(state->edited);
  Arrange(settled_->view, state->edited.view, state->view);
  state->view.emitters = emitters_.Hold(state->holds);
  state->view.emitter_nodes = emitter_nodes_.Hold(state->holds);
  state->view.version = version_;
  state_ = std::move(state);
}

void Glows::SwitchOffTouched() {
  std::vector<Placed>& placed = settled_->placed;
  std::vector<uint32_t> off;
  for (const uint64_t id : touched_) {
    const auto id_of = [](const Placed& one) { return one.name.first; };
    auto one = std::ranges::lower_bound(placed, id, {}, id_of);
    for (; one != placed.end() && id_of(*one) == id; ++one) {
      if (one->glow.ends_at != 0) continue;
      one->glow.ends_at = version_;
      off.push_back(one - placed.begin());
      off_power_ += one->bounds.power;
    }
  }
  if (off.empty() || settled_->view.glows.data == nullptr) return;
  off_count_ += off.size();
  Holds holds;
  device_.Run(SwitchOff{uploader_.Upload(off, holds), sizeof(Glow) / sizeof(uint32_t), version_,
                        const_cast<uint32_t*>(&settled_->view.glows.data->ends_at)});
}

bool Glows::IsDueToSettle(size_t ready) const {
  const size_t waiting = ready + off_count_;
  return (waiting > kFewestToSettle && waiting * waiting > 2 * settled_->placed.size()) ||
         off_power_ > kMostPowerOff * settled_power_;
}

void Glows::Settle(const std::vector<Placed>& ready) {
  auto settled = std::make_shared<Set>();
  std::vector<Placed>& placed = settled->placed;
  placed.reserve(settled_->placed.size() - off_count_ + ready.size());
  placed.insert(placed.end(), ready.begin(), ready.end());
  for (const Placed& one : settled_->placed) {
    if (one.glow.ends_at == 0) placed.push_back(one);
  }
  std::ranges::inplace_merge(placed, placed.begin() + std::ssize(ready), {}, &Placed::name);
  settled_power_ = off_power_ = 0;
  off_count_ = 0;
  for (const Placed& one : placed) settled_power_ += one.bounds.power;
  Upload(*settled);
  settled_ = std::move(settled);
}

std::array<Emitters, 2> Glows::Compare(const State& before, const State& after, Holds& holds) {
  std::array views{before.view, after.view};
  if (&before == &after) return views;
  const bool share_settled = before.settled == after.settled;
  const std::vector<const Placed*> from = List(before, !share_settled);
  const std::vector<const Placed*> to = List(after, !share_settled);
  std::array<std::vector<const Placed*>, 2> sides;
  std::vector<LightBounds> bounds;
  for (auto a = from.begin(), b = to.begin(); a != from.end() || b != to.end();) {
    const bool in_before = a != from.end() && (b == to.end() || (*a)->name <= (*b)->name);
    const bool in_after = b != to.end() && (!in_before || (*a)->name == (*b)->name);
    LightBounds& united = bounds.emplace_back();
    if (in_before) united.Unite((*a)->bounds);
    if (in_after) united.Unite((*b)->bounds);
    sides[0].push_back(in_before ? *a++ : nullptr);
    sides[1].push_back(in_after ? *b++ : nullptr);
  }
  std::array<GlowSet, 2> sets;
  Upload(sides, bounds, sets, holds);
  for (int side = 0; side < 2; ++side) {
    Arrange(share_settled ? after.settled->view : GlowSet{}, sets[side], views[side]);
  }
  return views;
}

void Glows::Upload(Set& set) {
  std::vector<const Placed*> placed;
  std::vector<LightBounds> bounds;
  for (const Placed& one : set.placed) {
    placed.push_back(&one);
    bounds.push_back(one.bounds);
  }
  Upload({&placed, 1}, bounds, {&set.view, 1}, set.holds);
}

void Glows::Upload(std::span<const std::vector<const Placed*>> sides, std::span<LightBounds> bounds,
                   std::span<GlowSet> sets, Holds& holds) {
  for (uint32_t i = 0; i < bounds.size(); ++i) bounds[i].light = i;
  const std::vector<LightNode> nodes = BuildLightTree(bounds);
  const LightTree tree{uploader_.Upload(nodes, holds).data};
  for (size_t side = 0; side < sides.size(); ++side) {
    std::vector<Glow> glows(bounds.size());
    std::vector<GlowKey> keys;
    for (uint32_t i = 0; i < glows.size(); ++i) {
      const Placed* placed = sides[side][i];
      if (placed != nullptr) {
        glows[i] = placed->glow;
        keys.push_back(placed->key);
        keys.back().glow = i;
      }
      glows[i].ends_at = placed != nullptr ? 0 : 1;
    }
    LinkLeaves(nodes, glows);
    const auto order = [](const GlowKey& key) { return std::pair(key.instance, key.first_facet); };
    if (!std::ranges::is_sorted(keys, {}, order)) std::ranges::sort(keys, {}, order);
    sets[side] = {uploader_.Upload(glows, holds), uploader_.Upload(keys, holds), tree};
  }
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
                    .ends_at = 0,
                    .first_facet = first,
                    .first_emitter = source.first_emitter,
                    .first_node = source.first_node,
                    .leaf = 0,
                    .salt = is_merged ? 0 : SaltOfInstance(instance.id)};
    const double area_scale = std::sqrt(std::max(Stretch(Cofactors(linear), source.normals), 0.0));
    placed.push_back({{instance.id, i},
                      primitives[i].material,
                      glow,
                      {is_merged ? GlowKey::kMerged : instance.id, first, facets, 0},
                      {placement.BoxAround(dvec3(source.box.low) + half, half),
                       static_cast<float>(nits * source.power * area_scale), 0}});
  }
}

}  // namespace remora
