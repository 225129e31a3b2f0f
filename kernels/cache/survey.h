// The survey of a cell: where its surface is, and which walls its light must not pass.
//
// It depends on the key and the resting geometry alone, so a cell's value never depends on who
// asked for it. Lengths here are in cells, from the cell's centre. The filter lets a cell reach one
// cell from its centre; wherever that covers surface that the cell's own can't get to, it needs a
// wall.
//
// A survey casts hundreds of rays, so on a GPU a whole warp runs it. All lanes hold the same state,
// and part ways only within `tracer.Share(n, find, take)`: they share out find(0) to find(n - 1),
// and each then calls `take` with the results that are true, in order.
#pragma once

#include "kernels/cache/grid.h"
#include "kernels/cache/records.h"
#include "kernels/scene/lights.h"

namespace remora {

struct SurveyResult {
  CellPoint points[kPointsPerCell];
  uvec3 walls{0};
  uint8_t point_count = 0;
  bool has_next_part = false;
  bool is_for_movers = false;  // The points are in the air, although the key has a facing.
  bool is_finished = true;
};

template <typename Tracer>
class Survey {
 public:
  REMORA_FN Survey(const SurfaceView& surfaces, const Grid& grid, Tracer& tracer, Key key)
      : surfaces_(surfaces),
        tracer_(tracer),
        box_(grid, key),
        facing_(RemoraKeyFacing(SplitKey(key))),
        part_(RemoraKeyPart(SplitKey(key))),
        seed_(RemoraHash(RemoraKeyWithPart(SplitKey(key), 0))) {}

  // In each round a part takes the points that its walls enclose, and leaves the rest to the next.
  // It pauses after each, so that no tangled cell holds up a tick.
  //
  // `for_movers`, a cell with no surface is surveyed as air. That is unless a resting surface would
  // read it, which must not get a mover's light.
  REMORA_FN SurveyResult Run(SurveyProgress& progress, bool for_movers) {
    bool is_for_movers = false;
    for (int pass = 0; pass < 2; ++pass) {
      FindPoints();
      if (count_ > 0 || in_air() || !for_movers || HasSurfaceInReach()) break;
      facing_ = kRemoraAir;
      is_for_movers = true;
    }
    uint32_t left = ((1u << count_) - 1) & ~uint32_t{progress.taken};
    uint32_t taken = 0;
    SurveyResult result;
    while (true) {
      if (left == 0) return result;
      taken = TakePart(left);
      if (taken != 0 && progress.parts++ == part_) break;
      progress.taken = static_cast<uint16_t>(~left);
      result.is_finished = left == 0;
      if (!result.is_finished) return result;
    }
    result.walls = walls_;
    result.is_for_movers = is_for_movers;
    result.has_next_part = left != 0 && part_ + 1 < kRemoraParts;
    for (uint32_t i = 0; i < count_ && result.point_count < kPointsPerCell; ++i) {
      if ((taken >> i & 1) != 0) result.points[result.point_count++] = points_[i];
    }
    return result;
  }

 private:
  // How closely a cell is searched: the points kept, the surfaces that one line passes, and the
  // lines after which it stops if it has two points, and if it has none. Fewer miss slivers and
  // stacked surfaces; more cost rays and registers.
  static constexpr uint32_t kMaxPoints = 16;
  static constexpr int kMaxLayers = 4;
  static constexpr uint32_t kUsualLines = 32;
  static constexpr uint32_t kMaxLines = 64;
  // The lines along each side of the search for walls. Fewer let light through narrow places; more
  // cost rays.
  static constexpr int kWallLines = 7;
  // The same for the search for surfaces that would read a cell for movers, and how far it goes, in
  // cells. With less, a mover's light shows on them; with more, movers near them get coarser light.
  static constexpr int kReachLines = 5;
  static constexpr float kReadReach = 0.95f;

  // How far that search goes, in cells, and how much further along the facing. Shorter, a corner
  // pokes into the filter's reach unseen; longer, walls are spent where no light would go.
  static constexpr float kReach = 1.25f;
  static constexpr float kExtraDepth = 0.3f;
  // An air cell's search ends at three distances along each axis, as shares of kReach. A smaller
  // first step crowds the rays along the axes; a larger one leaves the axes unsearched.
  static constexpr float kFirstAirStep = 0.2f;
  static constexpr float kAirStep = (1 - kFirstAirStep) / 2;

  // The rays that must all be stopped for a point to be buried: sideways and up, in cells. Shorter
  // keeps dark points inside thick solids; longer takes a narrow gap for a solid.
  static constexpr float kBuriedSide = 0.9f;
  static constexpr float kBuriedUp = 1.2f;
  // From a culled back, those are in units of this length if it is more than a cell. Shorter keeps
  // the inside of beams and walls; longer takes a small room with outward faces for a solid.
  static constexpr float kHollowM = 0.6f;
  // A wedge opens into a room if it has this angle, and goes on for this long. Smaller lights the
  // inside of solids; larger lets outside light into a sharp corner.
  static constexpr float kLeastWedgeSine = 0.05f;
  static constexpr float kWedgeDepthM = 1;
  // How far a detour swings out, in cells, and the height of those to the side, over a surface and
  // in the air. Smaller makes a wall of a chair's leg; larger finds a way round a real wall.
  static constexpr float kDetour = 0.9f;
  static constexpr float kDetourRise = 0.1f;
  static constexpr float kDetourRiseInAir = -0.6f;
  // A line this near to the normal has no "up" that rounding would not swing, and takes any.
  static constexpr float kLeastSquaredSine = 0.01f;
  // The filter reads a cell from up to this many cells behind its surface.
  static constexpr float kReadDepth = 2;
  // The space behind a single sheet is open if something in it, within this distance, faces the
  // sheet. Shorter misses large rooms; longer takes the void behind a set for one.
  static constexpr float kRoomM = 30;
  // A wall behind a surface keeps this many cells clear of it. Smaller cuts off points that a depth
  // buffer has rounded; larger lets light through thin walls.
  static constexpr float kRoomBehind = 0.05f;
  // A curved surface drops this many times as far within the filter's reach as within the cell.
  static constexpr float kSagAtReach = 4;
  // Two planes this close, in cells and by the cosine, are one wall. Stricter spends a second wall
  // on the rounding of the first; looser leaves a real one out.
  static constexpr float kSameWallDistance = 0.015f;
  static constexpr float kSameWallCosine = 0.99f;

  struct Crossing {
    vec3 position;
    vec3 normal;  // Towards the segment's start.
    bool found;
    bool is_front;
    bool is_culled = false;  // The back of a single-sided face, which a rasteriser never draws.

    REMORA_FN explicit operator bool() const { return found; }
  };

  struct Obstruction {
    enum Kind : uint32_t { kNothing, kBuried, kWall } kind;
    Receiver target;
    Crossing wall;
  };

  // One of the cell's own points, which the part's light may not reach.
  struct Hidden {
    uint32_t point;
    Obstruction by;

    REMORA_FN explicit operator bool() const { return by.kind != Obstruction::kNothing; }
  };

  struct Found {
    uint32_t count;

    REMORA_FN explicit operator bool() const { return count > 0; }
  };

  // What one line through the cell finds.
  template <typename T>
  struct Some {
    T items[kMaxLayers];
    uint32_t count = 0;

    REMORA_FN explicit operator bool() const { return count > 0; }
  };

  [[nodiscard]] REMORA_FN bool in_air() const { return facing_ == kRemoraAir; }

  [[nodiscard]] REMORA_FN vec3 Orient(vec2 across, float height) const {
    return OrientToFacing(facing_, across, height);
  }

  REMORA_FN Crossing Cross(vec3 from, vec3 to) {
    const float distance = length(to - from);
    if (distance < 1e-6f) return {};
    const vec3 direction = (to - from) / distance;
    const Hit hit = tracer_.Trace({box_.ToMetres(from), distance * box_.size, direction, false});
    if (!hit) return {};
    const vec3 normal = surfaces_.NormalOf(hit);
    const bool is_front = dot(normal, direction) < 0;
    return {from + direction * (hit.distance / box_.size), is_front ? normal : -normal, true,
            is_front,
            !is_front && !surfaces_.materials[surfaces_.FacetOf(hit).material].double_sided};
  }

  // Calls `visit` with each surface point of the cell's facing on a line along that facing.
  template <typename Visit>
  REMORA_FN void Drill(vec2 across, float half_height, Visit visit) {
    const vec3 up = Orient(vec2(0), 1);
    vec3 from = Orient(across, half_height);
    for (int layer = 0; layer < kMaxLayers && dot(from, up) > -half_height; ++layer) {
      const Crossing crossing = Cross(from, Orient(across, -half_height));
      if (!crossing.found) return;
      if (dot(RemoraFacingWeights(crossing.normal), abs(up)) > 0) {
        // A point closer than the lift to the last layer is in a crack where nobody looks.
        const bool has_room = layer == 0 || dot(from - crossing.position, up) > box_.lift();
        if (has_room)
          visit(crossing.position + up * box_.lift(), crossing.normal, crossing.is_culled);
      }
      from = crossing.position - up * box_.lift();
    }
  }

  // Inside a solid, such as the floor under a chair's leg: shut in closely, and by a back.
  // The tip of a wedge that opens into a room, such as the eaves of an attic, does not count.
  // A point on a culled back need not be shut in so closely. The hollows of trim would otherwise
  // take a cell's parts, and show as black specks wherever their walls have a gap.
  REMORA_FN bool IsBuried(vec3 point, vec3 normal, bool is_culled) {
    const float scale = is_culled ? fmaxf(kHollowM / box_.size, 1) : 1;
    const Basis basis(in_air() ? vec3(0, 0, 1) : normal);
    vec3 back(0);  // The normal of one.
    for (int i = 0; i < 4; ++i) {
      const vec3 ray(i < 2 ? kBuriedSide : -kBuriedSide, i % 2 == 0 ? kBuriedSide : -kBuriedSide,
                     in_air() && i % 3 == 0 ? -kBuriedUp : kBuriedUp);
      const Crossing crossing = Cross(point, point + basis.ToWorld(ray) * scale);
      if (!crossing.found) return false;
      if (!crossing.is_front) back = crossing.normal;
    }
    if (back == vec3(0)) return false;
    const vec3 opening = normal + back;
    if (in_air() || length(opening) < kLeastWedgeSine) return true;
    return Cross(point, point + normalize(opening) * (kWedgeDepthM / box_.size + kReach)).found;
  }

  // The points of one line through the cell, or of one place in the air.
  REMORA_FN Some<CellPoint> PointsAt(uint32_t i) {
    Some<CellPoint> found;
    const auto add = [&](vec3 position, vec3 normal, bool is_culled) {
      const CellPoint point(position, normal);  // Rounded first, as that may cross a wall.
      if (!IsBuried(point.position(), normal, is_culled)) found.items[found.count++] = point;
    };
    const vec2 across = Sobol(i, seed_) - 0.5f;
    if (in_air()) {
      constexpr float kGoldenStep = 0.618034f;
      const float height = fract(UnitFloat(seed_) + kGoldenStep * static_cast<float>(i)) - 0.5f;
      add(vec3(across, height), vec3(0, 0, 1), false);
    } else {
      Drill(across, 0.51f, add);  // A surface on the cell's face belongs to both cells.
    }
    return found;
  }

  // In stratified order, so any first few cover the cell. It goes on while little is found.
  REMORA_FN void FindPoints() {
    for (uint32_t first = 0;
         first < kMaxLines && count_ < (first < kUsualLines ? kPointsPerCell : 2);) {
      const uint32_t lines = first == 0 ? kPointsPerCell : kUsualLines - first % kUsualLines;
      tracer_.Share(
          lines,
          [&](uint32_t i) { return count_ < kMaxPoints ? PointsAt(first + i) : Some<CellPoint>(); },
          [&](const Some<CellPoint>& found) {
            for (uint32_t k = 0; k < found.count && count_ < kMaxPoints; ++k) {
              points_[count_++] = found.items[k];
            }
          });
      first += lines;
    }
  }

  // Whether a surface of the cell's facing lies where the filter would read the cell.
  REMORA_FN bool HasSurfaceInReach() {
    bool has_surface = false;
    tracer_.Share(
        kReachLines * kReachLines,
        [&](uint32_t i) {
          const vec2 across(Outwards(i % kReachLines), Outwards(i / kReachLines));
          uint32_t found = 0;
          Drill(across * (2 * kReadReach / (kReachLines - 1)), kReadReach,
                [&](vec3 /*position*/, vec3 /*normal*/, bool /*is_culled*/) { ++found; });
          return Found{found};
        },
        [&](Found /*found*/) { has_surface = true; });
    return has_surface;
  }

  // A way around tells an obstacle, which light gets past, from a wall.
  REMORA_FN bool HasDetour(const Receiver& anchor, vec3 target) {
    const Basis along(normalize(target - anchor.position));
    const vec3 lifted = anchor.normal - along.z * dot(anchor.normal, along.z);
    const vec3 up = dot(lifted, lifted) > kLeastSquaredSine ? normalize(lifted) : along.x;
    const vec3 side = cross(up, along.z);
    const float rise = in_air() ? kDetourRiseInAir : kDetourRise;
    for (int way = 0; way < 3; ++way) {
      const vec3 offset =
          way == 0 ? up * kDetour : up * rise + side * (way == 1 ? kDetour : -kDetour);
      const vec3 via = 0.5f * (anchor.position + target) + offset;
      if (!Cross(anchor.position, via).found && !Cross(via, target).found) return true;
    }
    return false;
  }

  // What keeps the part's light from a target, if anything does that its walls don't say already.
  REMORA_FN Obstruction Examine(const Receiver& anchor, const Receiver& target, bool is_culled) {
    if (RemoraReach(walls_, target.position, target.normal) == 0) return {};
    const Crossing wall = Cross(anchor.position, target.position);
    if (!wall.found) return {};
    if (IsBuried(target.position, target.normal, is_culled))
      return {Obstruction::kBuried, target, wall};
    if (HasDetour(anchor, target.position)) return {};
    return {Obstruction::kWall, target, wall};
  }

  // Adds a wall while there is room, unless one that came meanwhile serves.
  REMORA_FN void WallOff(const Obstruction& obstruction) {
    const auto& [kind, target, wall] = obstruction;
    if (kind != Obstruction::kWall || RemoraReach(walls_, target.position, target.normal) == 0)
      return;
    for (int i = 0; i < 3 && walls_[i] != 0; ++i) {  // The target may lie within a wall's rounding.
      if (fabsf(RemoraWallDistance(walls_[i], wall.position)) < kSameWallDistance &&
          dot(RemoraWallNormal(walls_[i]), wall.normal) > kSameWallCosine) {
        return;
      }
    }
    faces_a_back_ |= !wall.is_front;
    needs_more_walls_ = walls_.z != 0;
    if (needs_more_walls_) return;
    walls_[walls_.x == 0 ? 0 : (walls_.y == 0 ? 1 : 2)] =
        RemoraPackWall(wall.normal, wall.position);
  }

  [[nodiscard]] REMORA_FN Receiver PointAt(uint32_t i) const {
    return {points_[i].position(), in_air() ? vec3(0) : points_[i].normal()};
  }

  [[nodiscard]] REMORA_FN uint32_t MostCentral(uint32_t among) const {
    vec3 mean(0);
    for (uint32_t i = 0; i < count_; ++i) {
      if ((among >> i & 1) != 0)
        mean += points_[i].position() / static_cast<float>(CountBits(among));
    }
    uint32_t best = 0;
    float least = kFar;
    for (uint32_t i = 0; i < count_; ++i) {
      const float distance = length(points_[i].position() - mean);
      if ((among >> i & 1) != 0 && distance < least) {
        least = distance;
        best = i;
      }
    }
    return best;
  }

  // Tries a grid of lines, or 6 x 6 x 6 points in the air, from the inside outwards.
  REMORA_FN void WallOffSurroundings(const Receiver& anchor) {
    tracer_.Share(
        in_air() ? 6 * 6 * 6 : kWallLines * kWallLines,
        [&](uint32_t i) {
          Some<Obstruction> found;
          const auto examine = [&](vec3 position, vec3 normal, bool is_culled) {
            const Obstruction obstruction = Examine(anchor, {position, normal}, is_culled);
            if (obstruction.kind == Obstruction::kWall) found.items[found.count++] = obstruction;
          };
          if (in_air()) {
            const uvec3 octant = uvec3(i, i / 2, i / 4) % 2u;
            const vec3 steps(uvec3(i / 8, i / 24, i / 72) % 3u);
            examine((vec3(octant) * 2.0f - 1.0f) * (kFirstAirStep + kAirStep * steps) * kReach,
                    vec3(0), false);
          } else {
            const vec2 across(Outwards(i % kWallLines), Outwards(i / kWallLines));
            Drill(across * (2 * kReach / (kWallLines - 1)), kReach + kExtraDepth, examine);
          }
          return found;
        },
        [&](const Some<Obstruction>& found) {
          for (uint32_t k = 0; k < found.count; ++k) WallOff(found.items[k]);
        });
  }

  // Where open space begins behind the surface under a point. Not the inside of a solid, which
  // stays within reach for meshes that are drawn a little smaller.
  REMORA_FN Crossing FindOpenSpaceBehind(vec3 point, vec3 normal) {
    const Crossing own = Cross(point, point - normal * kReach);
    if (!own.found || !own.is_front) return own;
    // A back leads out of a solid. A front is there to be seen, so the space before it is open.
    const vec3 inside = own.position - normal * box_.lift();
    const Crossing next = Cross(inside, inside - normal * (kRoomM / box_.size + kReach));
    if (!next.found) return {};
    if (next.is_front) return own;
    return length(next.position - inside) <= kReadDepth ? next : Crossing{};
  }

  // A point in that space would read the surface's cell, if it faces the same way. Near an edge,
  // the line through the anchor may run along the inside of another wall, so eight round it help.
  REMORA_FN void WallOffBehind(const Receiver& anchor, uint32_t among) {
    if (in_air() || walls_.z != 0) return;
    const Basis basis(anchor.normal);
    Crossing wall{};
    tracer_.Share(
        9,
        [&](uint32_t i) {
          if (wall.found) return Crossing{};
          const vec3 aside = basis.ToWorld(vec3(Outwards(i % 3), Outwards(i / 3), 0) * kReach);
          const Crossing found = FindOpenSpaceBehind(anchor.position + aside, anchor.normal);
          return i == 0 || dot(found.normal, anchor.normal) > kSameWallCosine ? found : Crossing{};
        },
        [&](const Crossing& found) {
          if (!wall.found) wall = found;
        });
    if (!wall.found) return;
    // The part's surface must stay in front of it, also where that curves away beyond the cell.
    float sag = 0;
    for (uint32_t i = 0; i < count_; ++i) {
      const float drop = dot(anchor.position - points_[i].position(), wall.normal);
      if ((among >> i & 1) != 0) sag = fmaxf(sag, drop);
    }
    const float depth = kRoomBehind + kSagAtReach * sag;
    if (depth > kReadDepth / 2) return;
    wall.position -=
        wall.normal * fmaxf(depth - dot(anchor.position - wall.position, wall.normal), 0);
    const vec3 beyond = wall.position - wall.normal * kRoomBehind;
    WallOff(
        {Obstruction::kWall, {beyond, anchor.normal}, {wall.position, wall.normal, true, true}});
  }

  // 0, -1, 1, -2, 2 and so on.
  REMORA_FN static int Outwards(uint32_t n) {
    return static_cast<int>(n + 1) / 2 * (n % 2 == 0 ? 1 : -1);
  }

  // Returns the points of the next part, and removes them from `left`.
  REMORA_FN uint32_t TakePart(uint32_t& left) {
    const uint32_t central = MostCentral(left);
    const Receiver anchor = PointAt(central);
    walls_ = uvec3(0);
    faces_a_back_ = needs_more_walls_ = false;
    uint32_t taken = left;
    tracer_.Share(
        count_,
        [&](uint32_t i) {
          return Hidden{i, Examine(anchor, PointAt(i), false)};
        },
        [&](const Hidden& hidden) {
          taken &= ~(1u << hidden.point);
          WallOff(hidden.by);
        });
    WallOffSurroundings(anchor);
    WallOffBehind(anchor, taken);
    for (uint32_t i = 0; i < count_; ++i) {
      const Receiver point = PointAt(i);
      if (RemoraReach(walls_, point.position, point.normal) == 0) taken &= ~(1u << i);
    }
    taken |= 1u << central;
    left &= ~taken;
    // A hollow that three walls can't seal off, such as the gap in a partition, is left unlit.
    return needs_more_walls_ && faces_a_back_ ? 0 : taken;
  }

  const SurfaceView& surfaces_;
  Tracer& tracer_;
  CellBox box_;
  int facing_;
  int part_;
  uint32_t seed_;
  CellPoint points_[kMaxPoints];
  uint32_t count_ = 0;
  uvec3 walls_{0};  // Of the part being taken, like the two below.
  bool needs_more_walls_ = false;
  bool faces_a_back_ = false;
};

}  // namespace remora
