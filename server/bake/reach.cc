#include "server/bake/reach.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace remora {
namespace {

// Batches. Smaller ones leave a GPU idle; larger ones cost memory and are slower to stop.
constexpr size_t kOriginsPerCast = 8192;
constexpr size_t kSitesPerJoin = 1 << 16;

// The lines from the start, and the tries to join a site to the air. Fewer miss small objects far
// off, and surfaces in niches; more spend rays on sites that are sealed off.
constexpr int kSightsFromStart = 16384;
constexpr int kAttemptsPerSite = 16;

// A site looks for air this far before it, and this much wider with each try, in air cells. Less
// finds air cells within the wall; more finds air that is round a corner.
constexpr float kJoinHeightCells = 0.6f;
constexpr float kJoinSpreadCells = 0.25f;
// Its line starts this far off the surface, in the finest cells. Less hits that surface itself;
// more starts beyond another that lies close.
constexpr float kJoinLiftCells = 1.0f / 64;

// A line ends this far short of a surface, and leaves a point this much shorter still, in air
// cells. With less, rounding takes a point through the surface; with more, narrow gaps stay empty.
constexpr float kLineMarginCells = 0.02f;
constexpr float kPointMarginCells = 0.05f;

// Floods the air with one point for each cell, and then joins each surface site to such a point.
class Flood {
 public:
  Flood(World& world, const std::vector<Site>& fronts, const KeepGoing& keep_going)
      : world_(world),
        lattice_(world.lattice()),
        keep_going_(keep_going),
        level_(FinestAirLevel(lattice_)),
        size_m_(CellSizeM(lattice_, level_)),
        domain_(AirCells(fronts, lattice_, level_)) {}

  absl::Status FillAir(vec3 start_m) {
    Visit(start_m);
    for (int i = 0; i < kSightsFromStart; ++i) Look(start_m);
    size_t next = 0;
    do {
      for (const size_t end = std::min(next + kOriginsPerCast, air_.size()); next < end; ++next) {
        Spread(air_[next].position_m);
      }
      if (absl::Status status = Cast(); !status.ok()) return status;
      for (const Line& line : std::exchange(lines_, {})) {
        if (line.free_m > line.length_m) {
          Visit(line.from_m + line.direction * line.length_m);
        } else if (std::isfinite(line.free_m) && line.free_m > 2 * kPointMarginCells * size_m_) {
          Visit(line.from_m + line.direction * (line.free_m - kPointMarginCells * size_m_));
        }
      }
    } while (next < air_.size() && keep_going_());
    return absl::OkStatus();
  }

  // Adds those of the sites that see the flooded air to `reached`.
  absl::Status Join(std::vector<Site> sites, std::vector<Site>& reached) {
    for (int attempt = 0; attempt < kAttemptsPerSite && !sites.empty(); ++attempt) {
      std::vector<Site> tried;
      std::vector<Site> left;
      for (const Site& site : sites) {
        const vec3 from_m = site.position_m + site.normal * (kJoinLiftCells * lattice_.cell_size_m);
        const float spread = kJoinSpreadCells * static_cast<float>(attempt);
        const vec3 near_m =
            from_m + (kJoinHeightCells * site.normal + spread * (Random3() - 0.5f)) * size_m_;
        const auto point = points_.find(AirKeyAt(lattice_, near_m, level_));
        const bool ahead = point != points_.end() && dot(point->second - from_m, site.normal) > 0;
        if (ahead) Connect(from_m, point->second);
        (ahead ? tried : left).push_back(site);
      }
      if (absl::Status status = Cast(); !status.ok()) return status;
      for (size_t i = 0; i < tried.size(); ++i) {
        (lines_[i].free_m > lines_[i].length_m ? reached : left).push_back(tried[i]);
      }
      lines_.clear();
      sites = std::move(left);
    }
    return absl::OkStatus();
  }

  std::vector<Site> TakeAir() { return std::move(air_); }

 private:
  struct Line {
    vec3 from_m;
    vec3 direction;
    float length_m;
    float free_m = INFINITY;
  };

  vec3 Random3() {
    const auto next = [&] { return static_cast<float>(random_() >> 8) * 0x1p-24f; };
    return vec3{next(), next(), next()};
  }

  void Visit(vec3 position_m) {
    const Key key = AirKeyAt(lattice_, position_m, level_);
    if (domain_.contains(key) && points_.try_emplace(key, position_m).second) {
      air_.push_back({position_m, vec3(0)});
    }
  }

  void Connect(vec3 from_m, vec3 to_m) {
    lines_.push_back({from_m, normalize(to_m - from_m), glm::distance(from_m, to_m)});
  }

  // The flood keeps near surfaces. Long lines carry it across open space.
  void Look(vec3 from_m) { lines_.push_back({from_m, normalize(Random3() - 0.499f), INFINITY}); }

  void Spread(vec3 from_m) {
    Look(from_m);
    const ivec3 cell = CellAt(lattice_, from_m, level_);
    for (int i = 0; i < 27; ++i) {
      const ivec3 neighbour = cell + ivec3(i % 3, i / 3 % 3, i / 9) - 1;
      const Key key = JoinKey(RemoraKey(neighbour, level_, kRemoraAir));
      if (points_.contains(key) || !domain_.contains(key)) continue;
      Connect(from_m,
              (vec3(neighbour) + kPointMarginCells + (1 - 2 * kPointMarginCells) * Random3()) *
                  size_m_);
    }
  }

  absl::Status Cast() {
    if (lines_.empty()) return absl::OkStatus();
    std::vector<SubmittedRay> rays;
    for (const Line& line : lines_)
      rays.push_back({lattice_.origin_m + dvec3(line.from_m), line.direction});
    const auto landings = world_.Cast(rays);
    if (!landings.ok()) return landings.status();
    for (size_t i = 0; i < rays.size(); ++i) {
      if (const std::optional<Spot>& spot = (*landings)[i]) {
        lines_[i].free_m = static_cast<float>(glm::distance(spot->position_m, rays[i].origin_m)) -
                           kLineMarginCells * size_m_;
      }
    }
    return absl::OkStatus();
  }

  World& world_;
  Lattice lattice_;
  const KeepGoing& keep_going_;
  int level_;
  float size_m_;
  absl::flat_hash_set<Key> domain_;
  absl::flat_hash_map<Key, vec3> points_;
  std::vector<Site> air_;  // The same points, in the order that they were reached.
  std::vector<Line> lines_;
  std::mt19937 random_;
};

}  // namespace

absl::StatusOr<Reach> FindReach(World& world, const std::vector<Site>& fronts, dvec3 from_m,
                                const KeepGoing& keep_going) {
  Flood flood(world, fronts, keep_going);
  absl::Status status = flood.FillAir(from_m - world.lattice().origin_m);
  Reach reach;
  for (size_t at = 0; at < fronts.size() && status.ok() && keep_going(); at += kSitesPerJoin) {
    std::vector<Site> sides;
    for (size_t i = at; i < std::min(at + kSitesPerJoin, fronts.size()); ++i) {
      sides.insert(sides.end(), {fronts[i], {fronts[i].position_m, -fronts[i].normal}});
    }
    status = flood.Join(std::move(sides), reach.surface);
  }
  if (!status.ok()) return status;
  reach.air = flood.TakeAir();
  return reach;
}

}  // namespace remora
