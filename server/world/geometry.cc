#include "server/world/geometry.h"

#include <algorithm>
#include <utility>

#include <tbb/parallel_for.h>

namespace remora {
namespace {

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

}  // namespace

void Geometry::Load(const Scene& scene, const std::vector<bool>& is_merged) {
  uint32_t next_facet = 0;
  size_t still = 0;
  for (const Instance& instance : scene.instances) {
    if (!is_merged[instance.mesh]) {
      ++still;
    } else if (const uint32_t triangles = meshes_.ShapeOf(instance.mesh).triangles; triangles > 0) {
      entries_[instance.id] = {kNever, next_facet, Tier::kMerged};
      next_facet += triangles;
    }
  }
  LoadStill(scene, is_merged, still);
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

bool Geometry::Note(std::span<const InstanceChange> changes, const DeviceMeshes::State& last,
                    double now_s, std::vector<Aabb>& resting) {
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
    if (is_step[i] == 0) has_new_mover |= Relocate(changes[i], last, now_s, resting);
  }
  return has_new_mover;
}

bool Geometry::Step(const InstanceChange& change, double now_s) {
  if (change.after == nullptr) return false;
  const auto entry = std::as_const(entries_).find(change.after->id);
  if (entry == entries_.cend() || entry->second.tier != Tier::kMoving) return false;
  const std::optional<Member> member = MakeMember(*change.after, now_s);
  if (member) moving_.members[entry->second.index] = *member;
  return member.has_value();
}

bool Geometry::Relocate(const InstanceChange& change, const DeviceMeshes::State& last, double now_s,
                        std::vector<Aabb>& resting) {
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
    const ShownMesh shown = last.ShownBy(*before);
    if (entry.tier != Tier::kMoving) {
      resting.push_back(shown.BoxAt(Placement(*before, shown.shape, origin_m_)));
    }
    entries_.erase(old);
    Leave(entry, shown.shape.triangles);
  }
  if (!member) return false;
  resting.push_back(member->box);
  Join(*member, is_mover ? Tier::kMoving : Tier::kRecent);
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

void Geometry::Commit() {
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
}

std::optional<Geometry::Member> Geometry::MakeMember(const Instance& instance,
                                                     double moved_at_s) const {
  const ShownMesh shown = meshes_.ShownBy(instance);
  const Placement placement(instance, shown.shape, origin_m_);
  std::optional<InstanceView> view = placement.View();
  if (!view || shown.tree == nullptr) return std::nullopt;
  view->tree = shown.tree->name;
  view->is_wide = shown.tree->is_wide ? 1 : 0;
  view->is_solid = shown.shape.is_solid ? 1 : 0;
  view->no_shadow = instance.no_shadow ? 1 : 0;
  view->id = instance.id;
  return Member{*view, shown.BoxAt(placement), moved_at_s};
}

void Geometry::Join(const Member& member, Tier tier) {
  Level& level = tier == Tier::kMoving ? moving_ : recent_;
  entries_[member.view.id] = {member.moved_at_s, static_cast<uint32_t>(level.members.size()), tier};
  level.members.push_back(member);
  level.is_stale = true;
}

void Geometry::Leave(const Entry& entry, uint32_t triangles) {
  switch (entry.tier) {
    case Tier::kMerged:
      return left_triangles_.push_back({entry.index, triangles});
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
  return {false, meshes_.ShownBy(instance).tree->first.facets};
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
