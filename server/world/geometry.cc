#include "server/world/geometry.h"

#include <algorithm>
#include <utility>

#include <tbb/parallel_for.h>

namespace remora {
namespace {

// A mesh with several instances is merged if it has no more triangles than the first number, while
// the copies of all such meshes stay within the second. Smaller slows the rays of furnished rooms;
// larger costs 140 bytes a triangle, and time at the start and when such an instance first moves.
constexpr uint32_t kMostTrianglesToRepeat = 1 << 13;
constexpr uint64_t kMostRepeatedTriangles = 1 << 19;

// The recent instances are folded when there are more than this, and more than the root of twice
// the folded ones, which is what costs least in the long run. Smaller folds more often; larger
// slows each change of resting geometry.
constexpr size_t kFewestToFold = 256;

// The most movers that one thread takes at a time. Fewer cost more to hand over than they save;
// more leave threads idle.
constexpr size_t kStepsPerTask = 512;

// Faces this close lie in one plane. Smaller lets an exporter's rounding part them; larger shows an
// emitter through its cover.
constexpr double kCoplanarM = 1e-4;
// Far from its own origin, a file's floats may have been rounded by this share of their size. That
// widens the gap, but only so far, as the distance may just as well be a node's translation.
constexpr double kFileRounding = 1.2e-7;
constexpr double kMostCoplanarM = 1e-3;

Facet MakeFacet(const Primitive& primitive, uvec3 vertices, dvec3 area, const Material& material) {
  Facet facet{length(area) > 0 ? vec3(normalize(area)) : vec3(0, 1, 0),
              static_cast<uint32_t>(primitive.material),
              {},
              {}};
  FillUvs(primitive, vertices, material.base_color_texture, facet.uv);
  for (int i = 0; i < 3; ++i) {
    const vec4 color = primitive.colors.empty() ? vec4(1) : primitive.colors[vertices[i]];
    facet.color[i] = glm::u16vec4(clamp(color, 0.0f, 1.0f) * 65535.0f + 0.5f);
  }
  return facet;
}

// The corners keep their order in a mirror too, so that they match the mesh's emitters.
void AppendTriangles(const Scene& scene, const DeviceMaterials& materials, int mesh,
                     const glm::dmat3& linear, dvec3 offset, Triangles& triangles) {
  const double handedness = determinant(linear) < 0 ? -1 : 1;
  for (const Primitive& primitive : scene.meshes[mesh]->primitives) {
    const Material& material = scene.materials[primitive.material];
    const uint32_t has_holes = materials.HadHoles(primitive.material) ? 1 : 0;
    ForEachTriangle(primitive, [&](uvec3 vertices) {
      const auto corner = [&](int i) -> vec3 {
        return clamp(linear * dvec3(primitive.positions[vertices[i]]) + offset, -1e12, 1e12);
      };
      const Triangle triangle{corner(0), 0, corner(1), has_holes, corner(2), 0};
      const dvec3 area =
          cross(dvec3(triangle.b) - dvec3(triangle.a), dvec3(triangle.c) - dvec3(triangle.a));
      triangles.corners.push_back(triangle);
      triangles.facets.push_back(MakeFacet(primitive, vertices, area * handedness, material));
    });
  }
}

// By mesh. The cheapest come first.
std::vector<bool> ChooseMerged(std::span<const MeshShape> shapes,
                               std::span<const uint32_t> copies) {
  std::vector<bool> is_merged(shapes.size());
  std::vector<std::pair<uint64_t, size_t>> repeated;
  for (size_t mesh = 0; mesh < shapes.size(); ++mesh) {
    const uint32_t triangles = shapes[mesh].triangles;
    is_merged[mesh] = copies[mesh] <= 1 || triangles == 0;
    if (!is_merged[mesh] && triangles <= kMostTrianglesToRepeat) {
      repeated.emplace_back(uint64_t{triangles} * copies[mesh], mesh);
    }
  }
  std::ranges::sort(repeated);
  uint64_t total = 0;
  for (const auto& [triangles, mesh] : repeated) {
    total += triangles;
    is_merged[mesh] = total <= kMostRepeatedTriangles;
  }
  return is_merged;
}

}  // namespace

absl::Status Geometry::Load(const Scene& scene) {
  shapes_.resize(scene.meshes.size());
  mesh_trees_.resize(scene.meshes.size());
  tbb::parallel_for(size_t{0}, shapes_.size(),
                    [&](size_t mesh) { shapes_[mesh] = MeasureMesh(*scene.meshes[mesh]); });
  std::vector<uint32_t> copies(shapes_.size());
  for (const Instance& instance : scene.instances) ++copies[instance.mesh];
  const std::vector<bool> is_merged = ChooseMerged(shapes_, copies);

  std::vector<int> instanced;
  size_t still = 0;
  for (int mesh = 0; mesh < std::ssize(shapes_); ++mesh) {
    if (is_merged[mesh]) continue;
    instanced.push_back(mesh);
    still += copies[mesh];
  }
  const auto trees = trees_.Add(1 + instanced.size(), [&](size_t i) {
    return i == 0 ? Merge(scene, is_merged) : TrianglesOf(scene, instanced[i - 1]);
  });
  if (!trees.ok()) return trees.status();
  for (size_t i = 0; i < instanced.size(); ++i) mesh_trees_[instanced[i]] = (*trees)[1 + i];
  LoadStill(scene, is_merged, still);
  return absl::OkStatus();
}

Triangles Geometry::Merge(const Scene& scene, const std::vector<bool>& is_merged) {
  size_t count = 0;
  for (const Instance& instance : scene.instances) {
    if (is_merged[instance.mesh]) count += shapes_[instance.mesh].triangles;
  }
  Triangles triangles;
  triangles.corners.reserve(count);
  triangles.facets.reserve(count);
  for (const Instance& instance : scene.instances) {
    if (!is_merged[instance.mesh] || shapes_[instance.mesh].triangles == 0) continue;
    entries_[instance.id] = {kNever, static_cast<uint32_t>(triangles.facets.size()), Tier::kMerged};
    AppendTriangles(scene, materials_, instance.mesh, glm::dmat3(instance.to_world),
                    dvec3(instance.to_world[3]) - origin_m_, triangles);
  }
  return triangles;
}

Triangles Geometry::TrianglesOf(const Scene& scene, int mesh) const {
  Triangles triangles;
  triangles.corners.reserve(shapes_[mesh].triangles);
  triangles.facets.reserve(shapes_[mesh].triangles);
  AppendTriangles(scene, materials_, mesh, glm::dmat3(1), -shapes_[mesh].middle, triangles);
  return triangles;
}

void Geometry::LoadStill(const Scene& scene, const std::vector<bool>& is_merged, size_t count) {
  std::vector<InstanceView> views;
  std::vector<TopLevelItem> items;
  views.reserve(count);
  items.reserve(count);
  for (const Instance& instance : scene.instances) {
    if (is_merged[instance.mesh]) continue;
    const std::optional<Member> member = MakeMember(instance, kNever);
    if (!member) continue;
    items.push_back({member->box, static_cast<uint32_t>(views.size())});
    views.push_back(member->view);
  }
  if (items.empty()) return;
  still_ = trees_.AddTopLevel(items, [&](uint32_t i) -> const InstanceView& { return views[i]; });

  std::vector<uint64_t> ids(items.size());
  for (size_t i = 0; i < items.size(); ++i) ids[i] = views[items[i].instance].id;
  views = std::vector<InstanceView>();  // Frees them before the entries take their memory.
  entries_.reserve(entries_.size() + ids.size());
  for (uint32_t i = 0; i < ids.size(); ++i) entries_[ids[i]] = {kNever, i, Tier::kStill};
}

bool Geometry::Note(std::span<const Change> changes, double now_s, std::vector<Aabb>& resting) {
  std::vector<uint8_t> is_step(changes.size());
  tbb::parallel_for(tbb::blocked_range<size_t>(0, changes.size(), kStepsPerTask),
                    [&](const tbb::blocked_range<size_t>& range) {
                      for (size_t i = range.begin(); i != range.end(); ++i) {
                        is_step[i] = Step(changes[i], now_s) ? 1 : 0;
                      }
                    });
  bool has_new_mover = false;
  for (size_t i = 0; i < changes.size(); ++i) {
    moving_.is_stale |= is_step[i] != 0;
    if (is_step[i] == 0) has_new_mover |= Relocate(changes[i], now_s, resting);
  }
  return has_new_mover;
}

bool Geometry::Step(const Change& change, double now_s) {
  if (change.after == nullptr || mesh_trees_[change.after->mesh].tree == kNone) return false;
  const auto entry = std::as_const(entries_).find(change.after->id);
  if (entry == entries_.cend() || entry->second.tier != Tier::kMoving) return false;
  const std::optional<Member> member = MakeMember(*change.after, now_s);
  if (member) moving_.members[entry->second.index] = *member;
  return member.has_value();
}

bool Geometry::Relocate(const Change& change, double now_s, std::vector<Aabb>& resting) {
  const auto [before, after] = change;
  const auto old = before == nullptr ? entries_.end() : entries_.find(before->id);
  const bool is_move = old != entries_.end() && after != nullptr;
  const bool is_mover =
      is_move && (old->second.tier == Tier::kMoving || now_s - old->second.moved_at_s < kRestS);
  const double moved_at_s = is_move ? now_s : kNever;
  const std::optional<Member> member =
      after == nullptr ? std::nullopt : MakeMember(*after, moved_at_s);

  if (old != entries_.end()) {
    const Entry entry = old->second;
    if (entry.tier != Tier::kMoving) resting.push_back(BoxOf(*before));
    entries_.erase(old);
    Leave(entry, before->mesh);
  }
  if (!member) return false;
  resting.push_back(member->box);
  const Tier tier = is_mover ? Tier::kMoving : Tier::kRecent;
  if (mesh_trees_[after->mesh].tree != kNone) {
    Join(*member, tier);
  } else {
    waiting_.push_back({*member, after->mesh, tier});
  }
  return is_mover;
}

void Geometry::Rest(double now_s, std::vector<Aabb>& resting) {
  if (!has_movers() || now_s - earliest_move_s_ < kRestS) return;
  for (size_t i = moving_.members.size(); i-- > 0;) {
    const Member member = moving_.members[i];
    if (now_s - member.moved_at_s < kRestS) continue;
    resting.push_back(member.box);
    Unlist(moving_, i);
    Join(member, Tier::kRecent);
  }
}

absl::Status Geometry::Commit(const Scene& scene) {
  if (absl::Status status = AdmitWaiting(scene); !status.ok()) return status;
  trees_.SwitchOff(left_triangles_, left_instances_);
  left_triangles_.clear();
  left_instances_.clear();

  const size_t recent = recent_.members.size();
  if (recent > kFewestToFold && recent * recent > 2 * folded_count_) Fold();
  if (folded_count_ == 0) folded_ = {};
  if (recent_.is_stale) Build(recent_);
  if (moving_.is_stale) Build(moving_);
  if (has_movers()) {
    earliest_move_s_ =
        std::ranges::min_element(moving_.members, {}, &Member::moved_at_s)->moved_at_s;
  }
  return absl::OkStatus();
}

absl::Status Geometry::AdmitWaiting(const Scene& scene) {
  if (waiting_.empty()) return absl::OkStatus();
  std::vector<int> meshes;
  meshes.reserve(waiting_.size());
  for (const Waiting& waiting : waiting_) meshes.push_back(waiting.mesh);
  std::ranges::sort(meshes);
  meshes.erase(std::unique(meshes.begin(), meshes.end()), meshes.end());
  const auto trees =
      trees_.Add(meshes.size(), [&](size_t i) { return TrianglesOf(scene, meshes[i]); });
  if (!trees.ok()) return trees.status();
  for (size_t i = 0; i < meshes.size(); ++i) mesh_trees_[meshes[i]] = (*trees)[i];
  for (auto& [member, mesh, tier] : std::exchange(waiting_, {})) {
    member.view.tree = mesh_trees_[mesh].tree;
    Join(member, tier);
  }
  return absl::OkStatus();
}

Aabb Geometry::BoxOf(const Instance& instance) const {
  const MeshShape& shape = shapes_[instance.mesh];
  return Placement(instance, shape, origin_m_).BoxAround(dvec3(0), shape.half_size);
}

std::optional<Geometry::Member> Geometry::MakeMember(const Instance& instance,
                                                     double moved_at_s) const {
  const MeshShape& shape = shapes_[instance.mesh];
  const Placement placement(instance, shape, origin_m_);
  std::optional<InstanceView> view = placement.View();
  if (!view || shape.triangles == 0) return std::nullopt;
  view->tree = mesh_trees_[instance.mesh].tree;
  view->is_solid = shape.is_solid ? 1 : 0;
  view->id = instance.id;
  return Member{*view, placement.BoxAround(dvec3(0), shape.half_size), moved_at_s};
}

void Geometry::Join(const Member& member, Tier tier) {
  Level& level = tier == Tier::kMoving ? moving_ : recent_;
  entries_[member.view.id] = {member.moved_at_s, static_cast<uint32_t>(level.members.size()), tier};
  level.members.push_back(member);
  level.is_stale = true;
}

void Geometry::Leave(const Entry& entry, int mesh) {
  switch (entry.tier) {
    case Tier::kMerged:
      return left_triangles_.push_back({entry.index, shapes_[mesh].triangles});
    case Tier::kStill:
      return left_instances_.push_back(still_->first_instance + entry.index);
    case Tier::kFolded:
      folded_.members[entry.index].view.ends_at = 1;
      --folded_count_;
      return left_instances_.push_back(folded_.top->first_instance + entry.index);
    case Tier::kRecent:
      return Unlist(recent_, entry.index);
    case Tier::kMoving:
      return Unlist(moving_, entry.index);
  }
}

void Geometry::Unlist(Level& level, uint32_t index) {
  if (index + 1 < level.members.size()) {
    level.members[index] = level.members.back();
    entries_[level.members[index].view.id].index = index;
  }
  level.members.pop_back();
  level.is_stale = true;
}

void Geometry::Fold() {
  Level all = std::exchange(recent_, {});
  for (const Member& member : folded_.members) {
    if (member.view.ends_at == 0) all.members.push_back(member);
  }
  folded_ = {};
  for (const TopLevelItem& item : Build(all)) {
    const Member& member = all.members[item.instance];
    entries_[member.view.id] = {member.moved_at_s, static_cast<uint32_t>(folded_.members.size()),
                                Tier::kFolded};
    folded_.members.push_back(member);
  }
  folded_.top = all.top;
  folded_count_ = folded_.members.size();
}

std::vector<TopLevelItem> Geometry::Build(Level& level) {
  level.top = nullptr;
  level.is_stale = false;
  std::vector<TopLevelItem> items;
  items.reserve(level.members.size());
  for (uint32_t i = 0; i < level.members.size(); ++i) items.push_back({level.members[i].box, i});
  if (items.empty()) return items;
  level.top = trees_.AddTopLevel(
      items, [&](uint32_t i) -> const InstanceView& { return level.members[i].view; });
  return items;
}

Geometry::Facets Geometry::FacetsOf(const Instance& instance) const {
  const auto entry = entries_.find(instance.id);
  if (entry == entries_.end()) return {false, kNone};
  if (entry->second.tier == Tier::kMerged) return {true, entry->second.index};
  return {false, mesh_trees_[instance.mesh].first_facet};
}

void Geometry::Fill(SceneView& view, Holds& holds) const {
  trees_.Fill(view, holds);
  view.surfaces.coplanar_m =
      static_cast<float>(std::clamp(kFileRounding * length(origin_m_), kCoplanarM, kMostCoplanarM));
  for (const std::shared_ptr<const TopLevel>& top :
       {still_, folded_.top, recent_.top, moving_.top}) {
    if (top == nullptr) continue;
    view.bvh.top_levels[view.bvh.top_level_count++] = top->root;
    holds.push_back(top);
  }
  if (!has_movers()) return;
  view.surfaces.first_mover = moving_.top->first_instance;
  view.surfaces.movers = moving_.members.size();
}

}  // namespace remora
