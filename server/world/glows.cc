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

Glows::Glows(Device& device, dvec3 origin_m, const DeviceMeshes& meshes, const Geometry& geometry,
             GlowSources& sources)
    : device_(device),
      origin_m_(origin_m),
      meshes_(meshes),
      geometry_(geometry),
      sources_(sources),
      uploader_(device),
      state_(std::make_shared<State>()) {}

void Glows::Load(const Scene& scene, const ContentChange& content) {
  FollowContent(scene, content);
  for (const Instance& instance : scene.instances) {
    if (mesh_emits_[instance.mesh]) touched_.push_back(instance.id);
  }
  Commit(scene);
}

void Glows::Update(const Scene& scene, const ContentChange& content,
                   std::span<const InstanceChange> changes) {
  const std::vector<bool> emitted = mesh_emits_;
  FollowContent(scene, content);
  for (const auto& [before, after] : changes) {
    if (before != nullptr && emitted[before->mesh]) {
      touched_.push_back(before->id);
    } else if (after != nullptr && mesh_emits_[after->mesh]) {
      touched_.push_back(after->id);
    }
  }
  if (!content.other_emitters.empty()) {
    for (const Instance& instance : scene.instances) {
      if (std::ranges::binary_search(content.other_emitters, instance.mesh)) {
        touched_.push_back(instance.id);
      }
    }
  }
  Commit(scene);
}

void Glows::FollowContent(const Scene& scene, const ContentChange& content) {
  sources_.Update(scene, content);
  if (content.has_other_bounces) {
    std::vector<float> last = std::exchange(nits_, {});
    for (const Material& material : scene.materials) {
      nits_.push_back(RemoraLuminance(material.emission_nits));
    }
    nits_.resize(std::max(nits_.size(), last.size()));
    last.resize(nits_.size());
    for (const Set* set : {state_->settled.get(), &state_->edited}) {
      for (const Placed& one : set->placed) {
        if (nits_[one.material] != last[one.material]) touched_.push_back(one.name.first);
      }
    }
  }
  mesh_emits_.resize(scene.meshes.size());
  const auto emits = [&](const Primitive& part) { return nits_[part.material] > 0; };
  for (const std::vector<int>* meshes : {&content.rebuilt, &content.other_emitters}) {
    for (const int mesh : *meshes) {
      if (mesh >= std::ssize(scene.meshes)) break;
      mesh_emits_[mesh] = std::ranges::any_of(scene.meshes[mesh]->primitives, emits);
    }
  }
}

void Glows::Commit(const Scene& scene) {
  if (touched_.empty()) return sources_.Commit();
  if (!std::ranges::is_sorted(touched_)) std::ranges::sort(touched_);
  touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
  ++version_;
  SwitchOffTouched();

  std::vector<Placed> fresh = PlaceTouched(scene);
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
  sources_.Fill(state->view, state->holds);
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

std::vector<Placed> Glows::PlaceTouched(const Scene& scene) {
  std::vector<Placed> placed;
  std::vector<const Instance*> instances;  // Of each of those.
  placed.reserve(touched_.size());
  for (const uint64_t id : touched_) {
    const Instance* instance = scene.instances.Find(id);
    if (instance != nullptr) Place(scene, *instance, placed);
    instances.resize(placed.size(), instance);
  }
  sources_.Commit();
  for (size_t i = 0; i < placed.size(); ++i) Measure(*instances[i], placed[i]);
  std::erase_if(placed, [](const Placed& one) { return !(one.source->summary.power > 0); });
  return placed;
}

void Glows::Place(const Scene& scene, const Instance& instance, std::vector<Placed>& placed) {
  const auto [is_merged, first_facet] = geometry_.FacetsOf(instance);
  const Placement placement(instance, meshes_.state().ShapeOf(instance.mesh), origin_m_);
  const std::optional<InstanceView> inverse = placement.View();
  if (first_facet == kNone || !inverse) return;
  const glm::dmat3& linear = placement.linear;
  const std::vector<Primitive>& primitives = scene.meshes[instance.mesh]->primitives;
  uint32_t next_facet = 0;
  for (uint32_t i = 0; i < primitives.size(); ++i) {
    const auto facets = static_cast<uint32_t>(primitives[i].indices.size() / 3);
    const uint32_t first = std::exchange(next_facet, next_facet + facets);
    if (nits_[primitives[i].material] <= 0) continue;
    std::shared_ptr<const GlowSource> source = sources_.Of(scene, instance, i, first);
    const Glow glow{.columns = {linear[0], linear[1], linear[2]},
                    .position = placement.position,
                    .scale = 1,
                    .skew = static_cast<float>(Skew(linear, *inverse)),
                    .handedness = determinant(linear) < 0 ? -1.0f : 1.0f,
                    .ends_at = 0,
                    .first_facet = first_facet + first,
                    .first_emitter = source->first_emitter,
                    .first_node = source->first_node,
                    .leaf = 0,
                    .salt = is_merged ? 0 : SaltOfInstance(instance.id),
                    .no_shadow = instance.no_shadow};
    placed.push_back({{instance.id, i},
                      primitives[i].material,
                      glow,
                      {is_merged ? GlowKey::kMerged : instance.id, glow.first_facet, facets, 0},
                      {},
                      std::move(source)});
  }
}

void Glows::Measure(const Instance& instance, Placed& placed) const {
  const auto& [box, power, normals] = placed.source->summary;
  if (!(power > 0)) return;
  const Placement placement(instance, meshes_.state().ShapeOf(instance.mesh), origin_m_);
  const glm::dmat3& linear = placement.linear;
  const dvec3 half = (dvec3(box.high) - dvec3(box.low)) / 2.0;
  const dvec3 sides(length(linear[0]), length(linear[1]), length(linear[2]));
  const double area_scale = std::sqrt(std::max(Stretch(Cofactors(linear), normals), 0.0));
  placed.glow.scale = static_cast<float>(length(sides * half) / length(half));
  placed.bounds = {placement.BoxAround(dvec3(box.low) + half, half),
                   static_cast<float>(nits_[placed.material] * power * area_scale), 0};
}

}  // namespace remora
